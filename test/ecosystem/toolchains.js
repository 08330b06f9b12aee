// The environment in which a user runs the programs that `.ci/toolchains` installs.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const installed = ["/opt/proffer-toolchains/bin", join(homedir(), ".cache/proffer-toolchains/bin")];
/** How this machine reaches its registries. */
const networkSettings =
  /^(SSL_CERT_|NODE_EXTRA_CA_CERTS$|REQUESTS_CA_BUNDLE$|(https?|no)_proxy$|GOPROXY$|(PIP|UV)_INDEX_URL$)/i;
/** No tool may reach a host other than its registry, so telemetry and checks for updates are off. */
const quiet = {
  DO_NOT_TRACK: "1",
  npm_config_update_notifier: "false",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  YARN_ENABLE_TELEMETRY: "0",
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
  DOTNET_GENERATE_ASPNET_CERTIFICATE: "false",
  DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: "true",
  DOTNET_SDK_VULNERABILITY_CHECK_DISABLE: "true",
  NUGET_CERT_REVOCATION_MODE: "offline",
  MISE_OFFLINE: "1",
};

export const toolchainEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => networkSettings.test(name))),
  ...quiet,
  PATH: [...installed.filter(existsSync), process.env.PATH].join(":"),
  LANG: "C.UTF-8",
};

/** Java takes the home folder from the user database, and not from HOME. This stands in for the user's entry there. */
export const javaHomeFolder = (home) => ({ JAVA_TOOL_OPTIONS: `-Duser.home=${home}` });
