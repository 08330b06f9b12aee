/** The tool process of a session that has no worktree. */
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inBackground } from "../../base/concurrency.ts";
import { ProfferError } from "../../base/errors.ts";
import { entriesIn, existing, ifPresent, isWithin, removeTree } from "../../base/files.ts";
import { newId } from "../../base/ids.ts";
import { Lock } from "../../base/lock.ts";
import type { Env } from "../../base/programs.ts";
import { indexLocation } from "../../code-index/store/location.ts";
import { formatConfig, pick } from "../../git/config.ts";
import { projectKey, type Repository } from "../../git/repository.ts";
import type { Tier } from "../../sandbox/tiers.ts";
import { accessOf, type Context } from "../../settings/context.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import { withoutKeys } from "../../settings/gateways.ts";
import { ToolProcess } from "../../tools/tool-process.ts";
import { emptyFolders, isNearlyFull } from "../../workspace/room.ts";
import { inPlaceFolder } from "../../workspace/slot.ts";
import { deniedInPlace } from "../confinement/denied-paths.ts";
import { networkFor } from "../confinement/network.ts";
import { confinementFor } from "../confinement/policy.ts";
import { privateHomeFor } from "../confinement/private-home.ts";
import { selfCheck } from "../confinement/self-check.ts";

interface InPlaceTools {
  tools: ToolProcess;
  /** Settles when the self-check has. */
  ready: Promise<void>;
  /** Ends every process, and removes what lay outside the folder. */
  close(): Promise<void>;
}

/** The folder that the tools may write, and the project that it belongs to. */
export interface Site extends Pick<Repository, "project" | "commonDir"> {
  folder: string;
  repository?: Repository;
}

const settlingMs = 60_000;

/** Removes the scratch folders of hosts that were killed. A new one may not be locked yet. */
async function sweep(parent: string, env: Env): Promise<void> {
  for (const path of entriesIn(parent)) {
    if (Date.now() - (ifPresent(() => statSync(path).mtimeMs) ?? Date.now()) < settlingMs) continue;
    const lock = await Lock.take(path, env).catch(() => null);
    if (lock) removeTree(path);
    lock?.release();
  }
}

/** The sandbox cannot hide or protect anything that lies inside a writable folder. */
function refuseWideFolder(folder: string, { folders }: Context, data: string): void {
  const held = existing([folders.home, folders.config, data]).find((path) => isWithin(path, folder));
  if (!held) return;
  const message = `proffer cannot be confined to ${folder}, since ${held} with its credentials or settings is inside.`;
  throw new ProfferError("usage", message, "Open a project's own folder.");
}

export async function startInPlaceTools(
  context: Context,
  tier: Tier,
  site: Site,
  notify: (message: string) => void,
): Promise<InPlaceTools> {
  const { folders, settings } = context;
  const { folder, repository } = site;
  const env = withoutKeys(context.env, settings);
  const data = ensureDataFolder(folders);
  const network = await networkFor(context, tier);
  if (tier.name !== "off" && !settings.readOnly) refuseWideFolder(folder, context, data);
  await sweep(inPlaceFolder(data), env);

  const runId = newId();
  const own = join(inPlaceFolder(data), runId);
  const path = (...names: string[]): string => join(own, ...names);
  const [scratch, outputs, gitConfig] = [path("scratch"), path("outputs"), path("gitconfig")];
  for (const made of [scratch, outputs]) mkdirSync(made, { recursive: true, mode: 0o700 });
  // A commit made here is in the user's own repository, so it gets their identity.
  writeFileSync(gitConfig, formatConfig(repository ? pick(repository.config, ["user.name", "user.email"]) : {}));
  const project = projectKey(repository ?? { ...site, objectFormat: "sha1" });
  const home = await privateHomeFor(context, tier, { checkout: folder, project, sessionId: runId });
  const denied = await deniedInPlace(context, tier, site);
  denied.notices.forEach(notify);
  const confined = confinementFor(context, tier, {
    ...{ runId, repository, worktree: repository?.root ?? folder, gitConfig, own, scratch },
    ...{ files: folder, writable: [outputs], env, home, network, mounts: denied.mounts, denied: denied.hidden },
  });
  const lock = await Lock.take(own, env, 10_000);
  if (!lock) throw new Error(`Cannot lock ${own}.`);
  const confinement = { ...confined, lockFd: lock.fd };
  // Nothing is built ahead here: the verbs use what the project's index has, and parse the rest.
  const index = repository && { location: indexLocation(data, repository), built: async (): Promise<void> => {} };
  const tools = new ToolProcess({
    confinement,
    index,
    root: folder,
    checkout: folder,
    guard: { rules: settings.rules, top: folder },
    outputs,
    access: accessOf(settings),
    commandTimeoutSecs: settings.commandTimeoutSecs,
    limits: settings,
    room: { isFull: () => isNearlyFull(own), free: () => emptyFolders([scratch, outputs]) },
    notify,
  });
  // As for a read-only run, the probe goes to the scratch folder, and so leaves no trace among the user's files.
  const ready =
    tier.name === "off" || settings.skipSelfcheck
      ? Promise.resolve()
      : inBackground(selfCheck(tools, { tree: folder, scratch, path }, true, new AbortController().signal));
  const close = async (): Promise<void> => {
    await Promise.allSettled([ready]);
    await tools.stop();
    network?.close();
    removeTree(own);
    lock.release();
  };
  return { tools, ready, close };
}
