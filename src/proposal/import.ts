import {
  closeSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { together } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { existing, ifPresent, removeTree } from "../base/files.ts";
import { type Git, unlessInterrupted } from "../git/git.ts";
import { objectsInPack, removeEmptyObjects } from "../git/loose-objects.ts";
import { top } from "../git/paths.ts";
import { durable, type RefUpdates, readRefs, updateRefs } from "../git/refs.ts";
import { storeOf } from "../git/repository.ts";
import { normalGit, stateOf } from "../workspace/private-git.ts";
import type { Baseline, RunRecord, Submodule } from "../workspace/record.ts";
import type { Slot } from "../workspace/slot.ts";
import { syncPaths } from "./apply-write.ts";

/** A repository of the user's that commits go to: the top one, or a submodule. */
export type Recipient = Omit<Submodule, "pinned"> & { pinned: string | null };

/** Copies the contents that Git LFS's clean filter stored in the slot, which the commits' pointers name. */
async function importLfsObjects(slot: Slot, { path, commonDir }: Recipient, store: Git): Promise<void> {
  const from = join(stateOf(slot, path, "lfs"), "objects");
  const names = ifPresent(() => readdirSync(from, { recursive: true, encoding: "utf8" })) ?? [];
  const objects = names.filter((name) => /[0-9a-f]{64}$/.test(name));
  if (objects.length === 0) return;
  const storage = await store.text(["config", "--default=lfs", "lfs.storage"]);
  for (const name of objects) {
    const to = resolve(commonDir, storage, "objects", name);
    if (existsSync(to)) continue;
    mkdirSync(dirname(to), { recursive: true });
    try {
      copyFileSync(join(from, name), `${to}.${process.pid}`);
      renameSync(`${to}.${process.pid}`, to);
    } finally {
      rmSync(`${to}.${process.pid}`, { force: true });
    }
  }
}

interface Pack {
  file: string;
  hash: string;
  oids: string[];
}

/** Many or large objects stay in their pack, as after a fetch: unpacking would compress and sync each one. */
const isWorthKeeping = ({ file, oids }: Pack): boolean => oids.length >= 200 || statSync(file).size >= 32 * 1024 * 1024;

/** Packs what `revisions` select into the slot's `import` folder, in place of any earlier pack there. */
async function writePack(slot: Slot, to: Recipient, revisions: readonly string[]): Promise<Pack> {
  removeTree(slot.path("import"));
  mkdirSync(slot.path("import"));
  const base = slot.path("import", "pack");
  const command = ["-c", "core.fsync=none", "pack-objects", "-q", "--revs", "--window=0", "--compression=1", base];
  const hash = await normalGit(slot, to.path).text(command, `${revisions.join("\n")}\n`);
  return { file: `${base}-${hash}.pack`, hash, oids: objectsInPack(`${base}-${hash}.idx`, hash.length / 2) };
}

async function takePack(slot: Slot, to: Recipient, store: Git, pack: Pack): Promise<void> {
  const objects = join(to.commonDir, "objects");
  removeEmptyObjects(objects, pack.oids);
  // With a name of our own, a pack that was written in part can be told from that of the user's `git fetch`.
  const partial = join(objects, "pack", `tmp_proffer_${basename(slot.folder)}`);
  const removePartial = (): void => {
    for (const ending of ["idx", "pack"]) rmSync(`${partial}.${ending}`, { force: true });
  };
  const keep = isWorthKeeping(pack);
  const command = keep
    ? ["-c", "pack.writeReverseIndex=false", "index-pack", "--stdin", `${partial}.pack`]
    : ["unpack-objects", "-q"];
  const take = async (...flags: string[]): Promise<void> => {
    removePartial();
    const fd = openSync(pack.file, "r");
    await store.bytes([...durable, ...command, ...flags], fd).finally(() => closeSync(fd));
  };
  try {
    if (keep) mkdirSync(dirname(partial), { recursive: true });
    // --strict requires every blob that a tree names, which a partial clone lacks on purpose. Unlike `git commit`, it
    // also validates .gitmodules and .gitattributes, and an error in those is no reason to lose the work.
    await (to.partialClone ? take() : take("--strict")).catch((error) =>
      /git(modules|attributes)[A-Z]/.test(messageOf(error)) ? take() : Promise.reject(error),
    );
    for (const ending of keep ? ["pack", "idx"] : []) {
      renameSync(`${partial}.${ending}`, join(objects, "pack", `pack-${pack.hash}.${ending}`));
    }
  } finally {
    removePartial();
  }
}

/** Lists trees that refs keep from being pruned: those of the latest proposals and branches. */
async function reachableTrees(store: Git): Promise<string[]> {
  const listing = [
    "for-each-ref",
    "--sort=-committerdate",
    "--count=100",
    "--format=%(tree)",
    "refs/proffer",
    "refs/heads",
  ];
  return [...new Set((await store.text(listing)).match(/\w+/g))];
}

async function importObjects(slot: Slot, to: Recipient, store: Git, commits: readonly string[]): Promise<void> {
  const range = [...commits, ...(to.pinned ? [`^${to.pinned}`] : [])];
  const take = (pack: Pack): Promise<void> => takePack(slot, to, store, pack);
  try {
    const whole = await writePack(slot, to, range);
    // Unpacking skips the objects that the repository has. A pack that is kept must leave them out itself.
    const known = (isWorthKeeping(whole) && (await reachableTrees(store).catch(unlessInterrupted))) || [];
    if (known.length === 0) await take(whole);
    else {
      await writePack(slot, to, [...range, ...known.map((tree) => `^${tree}`)])
        .then(take)
        // One of the objects that were left out may be damaged or gone.
        .catch(async (error) => unlessInterrupted(error) ?? take(await writePack(slot, to, range)));
    }
  } finally {
    removeTree(slot.path("import"));
  }
  await importLfsObjects(slot, to, store);
}

/** Lists a run's repositories. The top one is last, so that its ref never names a commit that a submodule lacks. */
export function recipientsOf({ commonDir, partialClone }: RunRecord, baseline: Baseline): [...Recipient[], Recipient] {
  return [...baseline.submodules, { ...baseline, path: top, commonDir, partialClone }];
}

/** Copies the commits into the user's repository, changes the refs all at once, and reads them back. */
export async function importCommits(slot: Slot, to: Recipient, refs: RefUpdates): Promise<void> {
  if (refs.size === 0) return;
  const store = storeOf(to.commonDir, slot.env);
  const commits = [...refs.values()].filter((commit) => commit !== null);
  if (commits.length > 0) await importObjects(slot, to, store, commits);
  await updateRefs(store, refs);
  // Git syncs a ref's file, but not the rename that gives it its name.
  const folders = [...refs.keys()].map((ref) => dirname(join(to.commonDir, ref)));
  const [found] = await together([
    readRefs(store, [...refs.keys()]),
    syncPaths(existing([...folders, join(to.commonDir, "reftable")])),
  ]);
  if ([...refs].some(([ref, commit]) => (found.get(ref) ?? null) !== commit)) {
    throw new Error("The refs do not hold what was written to them.");
  }
}
