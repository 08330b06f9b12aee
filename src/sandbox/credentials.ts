import { join } from "node:path";
import { existing } from "../base/files.ts";
import type { Env } from "../base/programs.ts";

const secretName =
  /(^|_)(KEYS?|PASS|PW|PWD(?<!^PWD)|PAT|AUTH|AUTHORIZATION|DSN|COOKIES?|JWT|BEARER|CREDS|HEADERS|WEBHOOK)(_|$)|TOKEN(?!IZER|S)|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)KEY|CONNECTION_?STRING/i;
const passwordInUrl = /:\/\/[^/\s@]*:[^/\s@]+@/;

/** Whether a variable holds a credential, by its name or because its value is a URL with a password. */
export function holdsCredential(name: string, value: string): boolean {
  return secretName.test(name) || passwordInUrl.test(value);
}

const inHome = [
  ".ssh",
  ".gnupg",
  ".netrc",
  ".git-credentials",
  // Git writes the new store under this name, and then renames it.
  ".git-credentials.lock",
  ".password-store",
  ".aws",
  ".azure",
  ".kube",
  ".oci",
  ".docker/config.json",
  ".vault-token",
  ".terraform.d/credentials.tfrc.json",
  ".pgpass",
  ".pypirc",
  ".gem/credentials",
  ".cargo/credentials",
  ".cargo/credentials.toml",
  ".claude/.credentials.json",
  ".codex/auth.json",
  ".cli-proxy-api",
  ".local/share/keyrings",
  "Library/Keychains",
];
const inConfig = [
  "gh",
  "hub",
  "glab-cli",
  "gcloud",
  "doctl",
  "op",
  "rclone",
  "anthropic",
  "git/credentials",
  "git/credentials.lock",
];
const namedBy = ["GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG", "GH_CONFIG_DIR"];

/** Where the usual SSH, cloud, forge and registry credentials are kept, whether or not this user has them. */
export function credentialStores(home: string, env: Env): string[] {
  const configFolders = [join(home, ".config"), ...(env.XDG_CONFIG_HOME ? [env.XDG_CONFIG_HOME] : [])];
  return [
    ...inHome.map((path) => join(home, path)),
    ...configFolders.flatMap((folder) => inConfig.map((path) => join(folder, path))),
    // KUBECONFIG may be a list.
    ...namedBy.flatMap((name) => (name === "KUBECONFIG" ? env[name]?.split(":") : env[name]) ?? []).filter(Boolean),
  ];
}

const inRuntimeFolder = ["bus", "systemd", "gnupg", "keyring", "docker.sock", "podman"];

/** Lists sockets whose servers sign or run things for any client. Landlock cannot block them before ABI 9. */
export function serviceSockets(env: Env): string[] {
  const runtime = env.XDG_RUNTIME_DIR;
  return existing([
    env.SSH_AUTH_SOCK,
    ...["docker.sock", "containerd", "podman", "dbus", "systemd/private"].map((name) => join("/run", name)),
    ...(runtime ? inRuntimeFolder.map((name) => join(runtime, name)) : []),
  ]);
}
