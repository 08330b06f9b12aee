/** The variables that a server in the sandbox gets beside those that its entry names. */
import type { Env } from "../base/programs.ts";
import type { Context } from "../settings/context.ts";

/** Without these, a program does not start, or `npx` and `uvx` do not reach their registries. */
const needed = [
  /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|LANG|LANGUAGE|TMP|TEMP|TMPDIR|NETRC)$|^(LC|XDG|GIT)_/,
  /^(https?|all|no)_proxy$|^SSL_CERT_(FILE|DIR)$|^NODE_EXTRA_CA_CERTS$|^(REQUESTS|CURL)_CA_BUNDLE$/i,
  /^(npm_config|PIP|UV|ASDF|MISE|NVM|PYENV|VOLTA)_|^(JAVA_HOME|DOTNET_ROOT|RUSTUP_HOME|LD_LIBRARY_PATH)$/i,
];

/** Even for a package that they have, `npx` and `uvx` would ask the registry, and try again for over a minute. */
const offline = { npm_config_offline: "true", UV_OFFLINE: "1" };

/** Of the commands' variables, it keeps those that are needed, that the sandbox has set, or that `passEnv` names. */
export function basicVariables(ofCommands: Env, { env: users, settings }: Context): Env {
  const isKept = (name: string, value: string): boolean =>
    value !== users[name] || settings.passEnv.includes(name) || needed.some((pattern) => pattern.test(name));
  const kept = Object.entries(ofCommands).filter(([name, value]) => value && isKept(name, value));
  return { ...Object.fromEntries(kept), ...(settings.noNetwork && offline) };
}
