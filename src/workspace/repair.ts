/** Makes the host's state in a dead run's slot usable again, after a kill, a power cut or a move of any folder. */
import { createHash } from "node:crypto";
import { appendFileSync, createReadStream, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { bytesOf, entriesIn, entryAt, removeTree } from "../base/files.ts";
import { parseConfig } from "../git/config.ts";
import { removeIndex } from "../git/index-file.ts";
import { type GitPath, isIgnoreFile, joinRecords, onDisk, textOf, top } from "../git/paths.ts";
import { objectFolders, type Repository, storeOf } from "../git/repository.ts";
import { noteDenied } from "./denied-files.ts";
import { noteHidden } from "./hidden-files.ts";
import { rawGit, stateOf, worktreeGit, writeGitDir } from "./private-git.ts";
import type { Baseline, RunRecord } from "./record.ts";
import type { Slot } from "./slot.ts";

const isBlank = (file: string): boolean => !/\w/.test(bytesOf(file).toString("latin1"));

/** Opens a repository of the run without its checkout, which may have been removed. */
async function reopen(slot: Slot, record: RunRecord, at: GitPath, commonDir: string): Promise<Repository> {
  const git = storeOf(commonDir, slot.env);
  const config = parseConfig(await git.bytes(["config", "--list", "-z"]));
  const root = join(record.root, textOf(at));
  return { ...record, git, root, subfolder: "", gitDir: commonDir, commonDir, head: null, config };
}

/** Writes the host's git directories and alternates again, for the places where everything is now. */
async function rewriteGitDirs(slot: Slot, record: RunRecord, { submodules }: Baseline): Promise<boolean> {
  let damaged = false;
  const stores: string[] = [];
  for (const { path, commonDir } of [{ path: top, commonDir: record.commonDir }, ...submodules]) {
    const repository = await reopen(slot, record, path, commonDir);
    stores.push(...objectFolders(repository));
    for (const kind of path === top ? (["raw", "normal"] as const) : (["normal"] as const)) {
      const gitDir = stateOf(slot, path, `${kind}.git`);
      const excludes = join(gitDir, "info", "exclude");
      const [rules, wasLost] = [bytesOf(excludes), ["HEAD", "config"].some((name) => isBlank(join(gitDir, name)))];
      damaged ||= wasLost;
      writeGitDir(gitDir, repository, kind);
      // The rules that the run began with still hold. They are never empty unless they were lost.
      if (rules.length > 0 && !rules.includes(0) && !slot.wasRemounted()) writeFileSync(excludes, rules);
      else if (!record.excluded) appendFileSync(excludes, Buffer.concat([Buffer.from("\n"), rules]));
    }
  }
  for (const name of ["info", "pack"]) mkdirSync(slot.path("objects", name), { recursive: true });
  writeFileSync(slot.path("objects", "info", "alternates"), stores.map((store) => `${store}\n`).join(""));
  return damaged;
}

async function isWholeObject(file: string, { objectFormat }: RunRecord): Promise<boolean> {
  const [{ pipeline }, { createInflate }] = await Promise.all([import("node:stream/promises"), import("node:zlib")]);
  const hash = createHash(objectFormat);
  const read = pipeline(createReadStream(file), createInflate(), hash);
  return read.then(
    () => hash.digest("hex") === basename(dirname(file)) + basename(file),
    (error) => (/^Z_/.test(error.code) ? false : Promise.reject(error)),
  );
}

/** Removes damaged objects, since git would take them for the real ones and never write those. */
async function removeDamagedObjects(slot: Slot, record: RunRecord): Promise<boolean> {
  const damaged: string[] = [];
  for (const file of entriesIn(slot.path("objects")).flatMap(entriesIn)) {
    if (basename(file).startsWith("tmp_")) removeTree(file);
    else if (/\/[0-9a-f]{2}\/[0-9a-f]+$/.test(file)) {
      if (!(await isWholeObject(file, record))) damaged.push(file);
    } else if (file.endsWith(".idx") && (await rawGit(slot).attempt(["verify-pack", file])).status !== 0) {
      damaged.push(file, file.replace(/idx$/, "pack"));
    }
  }
  for (const file of damaged) rmSync(file, { force: true });
  return damaged.length > 0;
}

/** Repairs what needs no baseline, and returns whether it found signs of a power cut. */
export async function repairSlot(slot: Slot, record: RunRecord, baseline: Baseline): Promise<boolean> {
  const states = [slot.folder, ...entriesIn(slot.path("submodules"))].flatMap(entriesIn);
  const leftovers = [
    ...states.filter((file) => /\.(lock|pack)$/.test(file)),
    ...entriesIn(slot.path("objects", "pack")),
  ];
  for (const file of leftovers) if (!/\/pack-\w+\.(pack|idx|rev)$/.test(file)) removeTree(file);
  if (record.hidden) noteHidden(slot, record.hidden);
  noteDenied(slot, record.denied ?? "");
  const lostGitDir = await rewriteGitDirs(slot, record, baseline);
  const lostObjects = await removeDamagedObjects(slot, record);
  const lostIndex = (await worktreeGit(slot).attempt(["ls-files", "--unmerged"])).status !== 0;
  const isEmpty = (file: string): boolean => entryAt(file)?.isFile() === true && entryAt(file)?.size === 0;
  const lostFile = ["uses", "gitconfig", "tree/.git/HEAD"].some((name) => isEmpty(slot.path(name)));
  return lostGitDir || lostObjects || lostIndex || lostFile || !existsSync(slot.path("tree.index"));
}

/** Whether every object of these commits and trees can be read. Those of the pinned commit are the user's. */
export async function hasObjects(
  slot: Slot,
  { pinned }: Pick<Baseline, "pinned">,
  oids: readonly string[],
): Promise<boolean> {
  const known = pinned ? [`^${pinned}`, `^${pinned}^{tree}`] : [];
  return (await rawGit(slot).attempt(["rev-list", "--objects", "--quiet", ...oids, ...known])).status === 0;
}

/** Makes the worktree's index and the copy of its ignore rules again from the baseline. It trusts no stat data. */
export async function rebuildIndex(slot: Slot, { rawTree, submodules }: Baseline): Promise<void> {
  const git = worktreeGit(slot);
  removeIndex(slot.path("tree.index"));
  await git.bytes(["read-tree", rawTree]);
  await git.attempt(["update-index", "-q", "--ignore-submodules", "--refresh"]);
  for (const { path } of [{ path: top }, ...submodules])
    mkdirSync(onDisk(slot.path("rules"), path), { recursive: true });
  const rules = (await git.records(["ls-files", "-z"])).filter(isIgnoreFile);
  await git.bytes(
    ["checkout-index", "--force", "-z", "--stdin", `--prefix=${slot.path("rules")}/`],
    joinRecords(rules),
  );
}
