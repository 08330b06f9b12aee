import { existsSync } from "node:fs";
import { join } from "node:path";
import { attempt, existing, namesIn } from "../base/files.ts";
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
/** Other agents' log-ins, and the files with the variables and headers of their MCP servers. */
const ofAgents = [
  { usual: "", variable: "CLAUDE_CONFIG_DIR", names: [".claude.json", ".claude.json.backup"] },
  { usual: ".claude", variable: "CLAUDE_CONFIG_DIR", names: [".credentials.json", "backups"] },
  { usual: ".claude", variable: "CLAUDE_SECURESTORAGE_CONFIG_DIR", names: [".credentials.json"] },
  { usual: ".codex", variable: "CODEX_HOME", names: ["auth.json", ".credentials.json", "config.toml"] },
  {
    usual: "",
    variable: "GEMINI_CLI_HOME",
    names: ["oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json", ".env"].map(
      (name) => `.gemini/${name}`,
    ),
  },
  { usual: ".local/share", variable: "XDG_DATA_HOME", names: ["opencode/auth.json", "opencode/mcp-auth.json"] },
];
const namedBy = ["GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG", "GH_CONFIG_DIR"];

const browsersInConfig = [
  ...["google-chrome", "google-chrome-beta", "chromium", "microsoft-edge", "BraveSoftware/Brave-Browser", "vivaldi"],
  "mozilla/firefox",
];
const browsersInHome = [
  ...[".mozilla/firefox", "snap/firefox/common/.mozilla/firefox", "snap/chromium/common/chromium"],
  ...[
    "org.mozilla.firefox/.mozilla/firefox",
    "com.google.Chrome/config/google-chrome",
    "org.chromium.Chromium/config/chromium",
  ].map((path) => `.var/app/${path}`),
  ...["Google/Chrome", "Chromium", "Microsoft Edge", "BraveSoftware/Brave-Browser", "Vivaldi", "Firefox/Profiles"].map(
    (path) => `Library/Application Support/${path}`,
  ),
];
const profileName = /^(Default|Profile \d+|\w{8}\.(?!ini$|json$).+)$/;

/**
 * A browser's profiles hold its cookies and history, and with them the way into the dashboard. The folder around them
 * stays open, since a browser that a test starts keeps its crash reports there.
 */
function browserProfiles(home: string, configFolders: readonly string[]): string[] {
  const folders = [
    ...browsersInHome.map((path) => join(home, path)),
    ...configFolders.flatMap((folder) => browsersInConfig.map((path) => join(folder, path))),
  ];
  return folders
    .filter((folder) => existsSync(folder))
    .flatMap((folder) =>
      (attempt(() => namesIn(folder)) ?? []).flatMap((name) => (profileName.test(name) ? join(folder, name) : [])),
    );
}

/** Where the usual SSH, cloud, forge and registry credentials are kept, whether or not this user has them. */
export function credentialStores(home: string, env: Env): string[] {
  const configFolders = [join(home, ".config"), ...(env.XDG_CONFIG_HOME ? [env.XDG_CONFIG_HOME] : [])];
  return [
    ...inHome.map((path) => join(home, path)),
    ...configFolders.flatMap((folder) => inConfig.map((path) => join(folder, path))),
    ...browserProfiles(home, configFolders),
    ...ofAgents.flatMap(({ usual, variable, names }) =>
      [join(home, usual), env[variable]].flatMap((folder) => (folder ? names.map((name) => join(folder, name)) : [])),
    ),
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
    // Through the sockets in /run/WSL, WSL2 starts Windows programs, which no Linux sandbox confines.
    ...["docker.sock", "containerd", "podman", "dbus", "systemd/private", "WSL"].map((name) => join("/run", name)),
    ...(runtime ? inRuntimeFolder.map((name) => join(runtime, name)) : []),
  ]);
}
