import {
  closeSync,
  copyFileSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { messageOf } from "../base/errors.ts";
import { ifPresent } from "../base/files.ts";
import type { Git } from "../git/git.ts";
import { durable, type RefUpdates, readRefs, updateRefs } from "../git/refs.ts";
import { storeOf } from "../git/repository.ts";
import { normalGit, stateOf } from "../workspace/private-git.ts";
import type { Submodule } from "../workspace/record.ts";
import type { Slot } from "../workspace/slot.ts";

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
    copyFileSync(join(from, name), `${to}.${process.pid}`);
    renameSync(`${to}.${process.pid}`, to);
  }
}

/** Many or large objects stay in their pack, as after a fetch: unpacking would compress and sync each one. */
function isWorthKeeping(pack: string): boolean {
  const fd = openSync(pack, "r");
  try {
    const header = Buffer.alloc(12);
    readSync(fd, header);
    return header.readUInt32BE(8) >= 200 || fstatSync(fd).size >= 32 * 1024 * 1024;
  } finally {
    closeSync(fd);
  }
}

async function importObjects(slot: Slot, to: Recipient, store: Git, commits: readonly string[]): Promise<void> {
  const range = `${[...commits, ...(to.pinned ? [`^${to.pinned}`] : [])].join("\n")}\n`;
  const pack = slot.path("import.pack");
  const withPack = async (mode: string, use: (fd: number) => Promise<unknown>): Promise<void> => {
    const fd = openSync(pack, mode);
    await use(fd).finally(() => closeSync(fd));
  };
  try {
    const packObjects = ["pack-objects", "-q", "--revs", "--window=0", "--compression=1", "--stdout"];
    await withPack("w", (fd) => normalGit(slot, to.path).bytes(packObjects, range, fd));
    const command = isWorthKeeping(pack) ? ["index-pack", "--stdin"] : ["unpack-objects", "-q"];
    const take = (...flags: string[]): Promise<void> =>
      withPack("r", (fd) => store.bytes([...durable, ...command, ...flags], fd));
    // --strict requires every blob that a tree names, which a partial clone lacks on purpose. Unlike `git commit`, it
    // also validates .gitmodules and .gitattributes, and an error in those is no reason to lose the work.
    await (to.partialClone ? take() : take("--strict")).catch((error) =>
      /git(modules|attributes)[A-Z]/.test(messageOf(error)) ? take() : Promise.reject(error),
    );
  } finally {
    rmSync(pack, { force: true });
  }
  await importLfsObjects(slot, to, store);
}

/** Copies the commits into the user's repository, changes the refs all at once, and reads them back. */
export async function importCommits(slot: Slot, to: Recipient, refs: RefUpdates): Promise<void> {
  if (refs.size === 0) return;
  const store = storeOf(to.commonDir, slot.env);
  const commits = [...refs.values()].filter((commit) => commit !== null);
  if (commits.length > 0) await importObjects(slot, to, store, commits);
  await updateRefs(store, refs);
  const found = await readRefs(store, [...refs.keys()]);
  if ([...refs].some(([ref, commit]) => (found.get(ref) ?? null) !== commit)) {
    throw new Error("The refs do not hold what was written to them.");
  }
}
