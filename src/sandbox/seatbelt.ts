import { dirname, join } from "node:path";
import { isWithin } from "../base/files.ts";
import { packageFile } from "../base/installation.ts";
import type { Env } from "../base/programs.ts";
import type { Policy } from "./policy.ts";

export const seatbeltProgram = "/usr/bin/sandbox-exec";

/** These also block loopback, where a proxy on the host may listen, and DNS look-ups, which can carry data. */
const closedNetwork = `(deny network-outbound (remote ip))
(deny network-inbound (local ip))
(deny mach-lookup (global-name "com.apple.dnssd.service"))
(deny network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))`;

/** The security server is open only because TLS needs it. */
const noTls = '(deny mach-lookup (global-name "com.apple.SecurityServer"))';

function networkRules({ noNetwork, network }: Policy): string[] {
  if (!network) return noNetwork ? [closedNetwork, noTls] : [];
  return [
    closedNetwork,
    ...network.openPorts.map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`),
    ...network.ownPorts.map((port) => `(allow network-inbound (local ip "localhost:${port}"))`),
  ];
}

const foldersAbove = (path: string): string[] => (path === "/" ? [] : [dirname(path), ...foldersAbove(dirname(path))]);

/** Builds the arguments for sandbox-exec. Paths are passed as parameters, so none can be parsed as profile code. */
export function seatbeltArguments(baseProfile: string, policy: Policy): string[] {
  const { writable, hidden } = policy;
  const paths: string[] = [];
  const parameter = (path: string): string => {
    if (!paths.includes(path)) paths.push(path);
    return `(param "PATH_${paths.indexOf(path)}")`;
  };
  const below = (path: string): string => `(subpath ${parameter(path)})`;
  // Rules go by name. A writable folder must not be replaced by a link that the host would follow, and a hidden path
  // must not get another name through the renaming of a folder above it.
  const aboveHidden = hidden.flatMap(foldersAbove).filter((path) => writable.some((folder) => isWithin(path, folder)));
  const rules = [
    ...writable
      .map(below)
      .map((to) => `(allow file-write* ${to})\n(allow network-outbound (remote unix-socket ${to}))`),
    ...[...new Set([...writable, ...aboveHidden])].map(
      (path) => `(deny file-write-unlink (literal ${parameter(path)}))`,
    ),
    ...hidden.map(below).map((to) => `(deny file-read-data file-write* ${to})`),
    // Another agent's own store lies in a hidden folder. The last rule that matches decides.
    ...writable
      .filter((path) => hidden.some((folder) => path !== folder && isWithin(path, folder)))
      .map(
        (path) =>
          `(allow file-read-data file-write* ${below(path)})\n(deny file-write-unlink (literal ${parameter(path)}))`,
      ),
    ...networkRules(policy),
  ];
  const definitions = paths.flatMap((path, index) => ["-D", `PATH_${index}=${path}`]);
  return ["-p", [baseProfile, ...rules].join("\n"), ...definitions];
}

/**
 * Apple's tools ignore TMPDIR and write below /var/folders. That stays closed, because the user's own programs trust what
 * is there, so each tool is pointed at the run's temporary folder.
 */
export function seatbeltEnvironment(env: Env): Env {
  const { PATH = "/usr/bin:/bin", TMPDIR = "/tmp" } = env;
  // A `mktemp` that the user has put ahead of Apple's stays ahead.
  const standIns = packageFile("native-sandbox", "macos");
  const folders = PATH.split(":").flatMap((folder) => (folder === "/usr/bin" ? [standIns, folder] : folder));
  return {
    ...env,
    PATH: folders.join(":"),
    // /usr/bin/git, cc, make and python3 all start through xcrun.
    xcrun_db: join(TMPDIR, "xcrun_db"),
    CLANG_MODULE_CACHE_PATH: join(TMPDIR, "clang-modules"),
  };
}
