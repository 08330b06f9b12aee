import type { Policy } from "./policy.ts";

export const seatbeltProgram = "/usr/bin/sandbox-exec";

/** These also block loopback, where a proxy on the host may listen, and DNS look-ups, which can carry data. */
const noNetworkRules = `(deny network-outbound (remote ip))
(deny network-inbound (local ip))
(deny network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))`;

/** Builds the arguments for sandbox-exec. Paths are passed as parameters, so none can be parsed as profile code. */
export function seatbeltArguments(baseProfile: string, { writable, hidden, noNetwork }: Policy): string[] {
  const definitions: string[] = [];
  const below = (path: string): string => {
    const name = `PATH_${definitions.length}`;
    definitions.push(`${name}=${path}`);
    return `(subpath (param "${name}"))`;
  };
  const rules = [
    ...writable
      .map(below)
      .map((to) => `(allow file-write* ${to})\n(allow network-outbound (remote unix-socket ${to}))`),
    ...hidden.map(below).map((to) => `(deny file-read-data file-write* ${to})`),
    ...(noNetwork ? [noNetworkRules] : []),
  ];
  return ["-p", [baseProfile, ...rules].join("\n"), ...definitions.flatMap((definition) => ["-D", definition])];
}
