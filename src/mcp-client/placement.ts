import { mkdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { attempt, existing, isWithin } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { replacer } from "../lending/repoint.ts";
import { holdsCredential } from "../sandbox/credentials.ts";
import { insideRunVariable } from "../sandbox/environment.ts";
import type { Mount, Policy } from "../sandbox/policy.ts";
import type { Confinement } from "../sandbox/spawn.ts";
import type { Context } from "../settings/context.ts";
import { withoutKeys } from "../settings/gateways.ts";
import type { ServerSetup } from "../tools/protocol.ts";
import type { ToolProcess } from "../tools/tool-process.ts";
import type { StdioLaunch } from "./server.ts";
import { basicVariables } from "./variables.ts";

/** The run that a server works for. */
export interface Site {
  context: Context;
  tools: ToolProcess;
  /** The top of the user's checkout. */
  checkout: string;
  /** Where the host finds the run's worktree, if it has one. */
  worktree?: string;
  /** Tells the user. */
  notify(message: string): void;
}

export interface Placement {
  confinement: Confinement;
  setup: ServerSetup;
  /** The run's files, as the server sees them. */
  root: string;
}

/** Two overlays cannot share an upper layer, so what a server writes under HOME goes to a layer of its own. */
function withOwnLayer(mount: Mount, name: string): Mount {
  if (mount.kind !== "overlay") return mount;
  const source = join(mount.source, `server-${sha256(name).slice(0, 16)}`);
  mkdirSync(source, { recursive: true });
  return { ...mount, source };
}

/**
 * The `namespace` tier gives a run a `/tmp` of its own, so a server that is installed there has to be brought along. For
 * each of its paths this gives the outermost folder below `/tmp` that holds nothing which the policy has placed.
 */
function foldersInTmp({ command, args, cwd }: ServerSetup, { needed, hidden, view }: Policy): string[] {
  const placed = [...needed, ...hidden, ...(view?.mounts.map(({ target }) => target) ?? [])];
  const files = [command, ...args].filter((word) => word.startsWith("/") && attempt(() => statSync(word).isFile()));
  const paths = [...files, cwd];
  const folders = [...paths, ...existing(paths)].flatMap((path) => {
    const names = path.startsWith("/tmp/") ? path.split("/").slice(2) : [];
    const above = names.map((_, at) => join("/tmp", ...names.slice(0, at + 1)));
    return above.find((folder) => !placed.some((one) => isWithin(one, folder))) ?? [];
  });
  return existing(folders);
}

/** It gets the commands' policy in a sandbox of its own, because processes of one sandbox can read each other's variables. */
function confined(name: string, launch: StdioLaunch, { tools, checkout, worktree, context }: Site): Placement {
  const { confinement, root, variables } = tools.sandbox;
  const { policy } = confinement;
  const env = basicVariables(confinement.env, context);
  // A path into the checkout means the same file in the worktree, unless all of HOME lies there.
  const moves = worktree !== undefined && root !== checkout && !isWithin(context.folders.home, checkout);
  const moved = moves ? replacer([[checkout, root]]) : (text: string): string => text;
  const own = Object.fromEntries(Object.entries(launch.env).map(([variable, value]) => [variable, moved(value)]));
  // The run's port is for its commands.
  const { PORT: _, ...shared } = variables ?? {};
  const setup: ServerSetup = {
    command: moved(launch.command),
    args: launch.args.map(moved),
    cwd: resolve(root, moved(launch.cwd ?? "")),
    variables: { NODE_OPTIONS: env.NODE_OPTIONS, ...shared, CLAUDE_PROJECT_DIR: root, ...own },
    home: confinement.home,
  };
  const view = policy.view && {
    ...policy.view,
    kept: [...policy.view.kept, ...foldersInTmp(setup, policy)],
    mounts: policy.view.mounts.map((one) => withOwnLayer(one, name)),
  };
  return { confinement: { ...confinement, env, policy: { ...policy, view } }, setup, root };
}

/** It starts in HOME: in the worktree, a program such as `npx` would run what the model has put there. */
function unconfined({ command, args, cwd = "", env: own }: StdioLaunch, site: Site): Placement {
  const { confinement, root } = site.tools.sandbox;
  const { settings, folders } = site.context;
  const kept = Object.entries(withoutKeys(site.context.env, settings)).filter(
    ([name, value = ""]) => settings.passEnv.includes(name) || !holdsCredential(name, value),
  );
  const env = { ...Object.fromEntries(kept), [insideRunVariable]: confinement.env[insideRunVariable] };
  const launcher = "launcher" in confinement.tier ? confinement.tier.launcher : null;
  const variables = { NODE_OPTIONS: site.context.env.NODE_OPTIONS, ...own };
  return {
    confinement: { ...confinement, env, tier: { name: "off", launcher } },
    setup: { command, args, cwd: resolve(folders.home, cwd), variables },
    root: site.worktree ?? root,
  };
}

export function placementOf(name: string, launch: StdioLaunch, site: Site): Placement {
  return launch.confined ? confined(name, launch, site) : unconfined(launch, site);
}
