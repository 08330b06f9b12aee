import { existing, isWithin } from "../base/files.ts";
import type { Entrance } from "../network/run-network.ts";
import type { Mount, Policy } from "./policy.ts";

/** Returns real paths, since the launcher follows no links and /dev/ptmx is a link in Docker and bubblewrap. */
function devices(): string[] {
  const names = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"];
  return existing(names.map((name) => `/dev/${name}`));
}

const holdsAny = (folder: string, paths: readonly string[]): boolean => paths.some((path) => isWithin(path, folder));
const each = (flag: string, paths: readonly string[]): string[] => paths.flatMap((path) => [flag, path]);

export function landlockArguments({ writable, needed, hidden }: Policy): string[] {
  // A checkout that lies in /dev/shm must not become writable with it.
  const safeDevices = devices().filter((device) => !holdsAny(device, [...needed, ...hidden]));
  const readable = needed.filter((path) => !holdsAny(path, hidden));
  return [
    "--landlock",
    ...each("--write", [...writable, ...safeDevices]),
    ...each("--read", readable),
    ...each("--hide", hidden),
  ];
}

/** Outer mounts come first, so that none covers another. */
function mountsFor({ writable, needed, hidden, view }: Policy): Mount[] {
  const { mounts = [], kept = [], readOnly = [] } = view ?? {};
  const replaced = view ? ["/dev/shm/", "/tmp/"] : ["/dev/shm/"];
  const lost = [...new Set([...needed, ...kept])].filter((path) => replaced.some((folder) => path.startsWith(folder)));
  const settled = [...writable, ...hidden, ...mounts.map(({ target }) => target)];
  const outermost = lost.filter(
    (path) => ![...settled, ...lost.filter((other) => other !== path)].some((folder) => isWithin(path, folder)),
  );
  // Inside an overlay these would be writable, and might not show what the host writes to them meanwhile.
  const overlaid = mounts.filter(({ kind }) => kind === "overlay").map(({ target }) => target);
  const bound = [...writable, ...mounts.map(({ target }) => target).filter((path) => !overlaid.includes(path))];
  const inOverlay = [...new Set([...needed, ...readOnly])].filter(
    (path) => !overlaid.includes(path) && overlaid.some((folder) => isWithin(path, folder)),
  );
  const guarded = inOverlay.filter(
    (path) => ![...bound, ...inOverlay.filter((other) => other !== path)].some((folder) => isWithin(path, folder)),
  );
  const all: Mount[] = [
    ...(view ? [{ kind: "bind" as const, source: view.tmp, target: "/tmp" }] : []),
    ...[...outermost, ...guarded].map((path): Mount => ({ kind: "ro-bind", source: path, target: path })),
    ...writable.map((path): Mount => ({ kind: "bind", source: path, target: path })),
    ...mounts,
  ];
  return all.sort((one, other) => one.target.length - other.target.length);
}

/** `sharedFd` is the launcher's descriptor for the namespace to join, if there is one. */
export function networkArguments({ fd, listen }: Entrance, sharedFd: number): string[] {
  const places = listen.map(({ host, port }) => `${port}@${host}`);
  return ["--network", fd === undefined ? "new" : String(sharedFd), ...each("--listen", places)];
}

export function namespaceArguments(policy: Policy): string[] {
  const mounts = mountsFor(policy);
  const overlaid = mounts.filter(({ kind }) => kind === "overlay").map(({ target }) => target);
  // The launcher leaves hidden paths out of a read-only bind. Elsewhere, only Landlock keeps a replaced one unreadable.
  const bound = mounts.filter(({ kind }) => kind === "ro-bind").map(({ target }) => target);
  const unbound = policy.hidden.filter((path) => !bound.some((folder) => isWithin(path, folder)));
  const readable = policy.needed.filter((path) => !holdsAny(path, unbound));
  return [
    "--namespaces",
    ...(policy.noNetwork ? ["--no-network"] : []),
    ...mounts.flatMap(({ kind, source, target }) => [`--${kind}`, source, target]),
    "--landlock",
    ...each("--write", [...policy.writable, ...overlaid, ...devices()]),
    ...each("--read", readable),
    ...each("--hide", policy.hidden),
  ];
}
