/** What tools may write, may not read and find in their environment, in a worktree and in a folder of the user's alike. */
import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { existing, isWithin } from "../../base/files.ts";
import { packageFile } from "../../base/installation.ts";
import type { Env } from "../../base/programs.ts";
import { objectFolders, type Repository } from "../../git/repository.ts";
import type { RunNetwork } from "../../network/run-network.ts";
import { serviceSockets } from "../../sandbox/credentials.ts";
import { type EnvironmentOptions, emptiedVariables, toolEnvironment } from "../../sandbox/environment.ts";
import { hiddenPaths, privateFolders } from "../../sandbox/hidden.ts";
import type { Mount } from "../../sandbox/policy.ts";
import { shortPathTo } from "../../sandbox/short-path.ts";
import type { Confinement } from "../../sandbox/spawn.ts";
import type { Tier } from "../../sandbox/tiers.ts";
import type { Context } from "../../settings/context.ts";
import { ensureDataFolder, ensurePrivateFolder } from "../../settings/folders.ts";
import type { PrivateHome } from "./private-home.ts";

interface Layout extends Omit<EnvironmentOptions, "passed"> {
  repository?: Repository;
  env: Env;
  /** The files to work on, as the host sees them. */
  files: string;
  /** The host's folder for this run. */
  own: string;
  /** The writable folders other than the files and the scratch folder. */
  writable: string[];
  mounts: Mount[];
  /** What permission rules add to the hidden paths. */
  denied: string[];
  home: PrivateHome;
  network?: RunNetwork;
}

/** The C library resolves names through these sockets, so a look-up could carry data out of a closed network. */
const resolverSockets = ["/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve", "/run/avahi-daemon/socket"];

/** Credential stores, what proffer knows of other sessions, and the sockets that the tier can cover. */
function hiddenFromTools({ env, folders, settings }: Context, data: string, tier: Tier): string[] {
  // Only what exists can be covered by a mount or be allowed by Landlock, and another run may create these later.
  const own = [...privateFolders(data), join(data, "index")];
  if (env.XDG_RUNTIME_DIR && existsSync(env.XDG_RUNTIME_DIR)) own.push(join(env.XDG_RUNTIME_DIR, "proffer"));
  for (const folder of own) {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    } catch (error) {
      // After `su`, the runtime folder is another user's.
      if (isWithin(folder, data)) throw error;
    }
  }
  const unpassed = Object.fromEntries(Object.entries(env).filter(([name]) => !settings.passEnv.includes(name)));
  return [
    ...hiddenPaths(folders, { ...unpassed, XDG_RUNTIME_DIR: env.XDG_RUNTIME_DIR }),
    ...(tier.name === "namespace" ? serviceSockets(unpassed) : []),
    ...(tier.name === "namespace" && (settings.noNetwork || settings.allowHosts) ? existing(resolverSockets) : []),
  ];
}

/** Proffer's own files with those of its dependencies, which an installer may have put beside them. */
export function installation(): string {
  const folder = packageFile();
  return /^.*?\/node_modules(?=\/)/.exec(folder)?.[0] ?? folder;
}

/** The paths in variables. A toolchain's `bin` is of no use without the folders beside it. */
function pathsNamedIn({ GIT_CEILING_DIRECTORIES: _, ...env }: Env): string[] {
  const paths = Object.values(env).flatMap((value) => value?.split(":") ?? []);
  const inTmp = paths.filter((path) => /^\/(tmp|dev\/shm)\/./.test(path));
  return existing([...inTmp, ...inTmp.filter((path) => basename(path) === "bin").map(dirname)]);
}

const prepareLinks = (): string => ensurePrivateFolder(`/tmp/proffer-links-${process.getuid?.()}`);

export function confinementFor(context: Context, tier: Tier, layout: Layout): Omit<Confinement, "lockFd"> {
  const { folders, settings } = context;
  const { repository, files, scratch, home } = layout;
  const data = ensureDataFolder(folders);
  const seenScratch = tier.name === "namespace" ? "/tmp" : shortPathTo(scratch, prepareLinks);
  const env = toolEnvironment(home.environment(layout.env), {
    ...layout,
    scratch: seenScratch,
    passed: settings.passEnv,
  });
  const hidden = [...new Set([...hiddenFromTools(context, data, tier), ...layout.denied])];
  const borrowed = repository ? objectFolders(repository).filter((path) => !isWithin(path, repository.commonDir)) : [];
  // A launcher that was compiled on this machine is in `bin`, and `proffer exec` runs it inside the sandbox too.
  const own = [folders.home, join(data, "index"), join(data, "bin")];
  // Node's own folder counts as if it were on PATH, since some builds of Node need the libraries beside it.
  const kept = [...existing(own), ...borrowed, ...pathsNamedIn({ ...env, nodeFolder: dirname(process.execPath) })];
  const policy = {
    writable: [...(settings.readOnly ? [] : [files]), scratch, ...layout.writable, ...home.writable],
    needed: existing([layout.own, repository?.root ?? files, repository?.commonDir, installation(), process.execPath]),
    hidden,
    noNetwork: settings.noNetwork,
    network: layout.network,
    view: { tmp: scratch, kept, readOnly: home.readOnly, mounts: [...home.mounts, ...layout.mounts] },
  };
  const emptied = emptiedVariables(layout.network?.environment(layout.env) ?? layout.env, settings.passEnv);
  return { tier, policy, env, emptied, home: { named: home.named, mirror: home.mirror && { ...home.mirror, hidden } } };
}
