/** Reads commits that the agent made, through the host's own git directories. Their files may be damaged or forged. */

import { copyFileSync, linkSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDiskFull } from "../base/errors.ts";
import { entryAt, removeTree } from "../base/files.ts";
import { hasFilter, withAttributes } from "../git/attributes.ts";
import { sizesOf } from "../git/blobs.ts";
import { asLines, type Git, unlessInterrupted } from "../git/git.ts";
import { storeFiles } from "../git/index-file.ts";
import { type GitPath, textOf } from "../git/paths.ts";
import { storeOf } from "../git/repository.ts";
import { diffTrees, type Entry, indexEntries, setEntries } from "../git/trees.ts";
import { type AgentRefs, regularFiles } from "../workspace/agent-refs.ts";
import { normalGit, rawGit, withScratchIndex } from "../workspace/private-git.ts";
import type { Baseline } from "../workspace/record.ts";
import type { Slot } from "../workspace/slot.ts";
import type { Recipient } from "./import.ts";

const maxBytes = 1024 * 1024 * 1024;
const limits = { GIT_ALLOC_LIMIT: String(maxBytes) };

/** A `catch` handler for reading the agent's objects. It rethrows if the disk is full or git was killed. */
export function unlessTemporary(error: unknown): undefined {
  if (isDiskFull(error)) throw error;
  return unlessInterrupted(error);
}

/** The agent's objects, in a folder of the host's. It has none of the agent's alternates, indexes or special files. */
export class AgentObjects {
  /** Sees the agent's objects beside the slot's. What it reads is not verified. */
  readonly git: Git;
  readonly #trusted: Git;
  readonly #folder: string;

  constructor(
    private readonly slot: Slot,
    private readonly to: Recipient,
  ) {
    this.#folder = slot.path("agent-objects");
    this.#trusted = normalGit(slot, to.path).with(limits);
    // A relative path cannot hold the colon that separates the entries of this variable.
    this.git = this.#trusted
      .over(slot.folder, slot.path("none.index"))
      .with({ GIT_ALTERNATE_OBJECT_DIRECTORIES: "agent-objects" });
  }

  /** Links the object files, and returns the ids that they claim to hold. */
  async open({ gitDir }: AgentRefs): Promise<Set<string>> {
    this.close();
    mkdirSync(this.#folder);
    const alone = this.#trusted.with({ GIT_OBJECT_DIRECTORY: this.#folder });
    for (const name of regularFiles(join(gitDir, "objects"), ".", 2)) {
      const [from, to] = [join(gitDir, "objects", name), join(this.#folder, name)];
      if (!/^\.\/([0-9a-f]{2}\/[0-9a-f]+|pack\/[\w-]+\.pack)$/.test(name)) continue;
      if ((entryAt(from)?.size ?? 0) > maxBytes) continue;
      mkdirSync(dirname(to), { recursive: true });
      try {
        linkSync(from, to);
      } catch {
        copyFileSync(from, to);
      }
      if (!name.endsWith(".pack")) continue;
      await alone.bytes(["index-pack", to]).catch((error) => unlessTemporary(error) ?? rmSync(to));
    }
    const listing = await alone.text(["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"]);
    return new Set(listing.match(/^\w+/gm));
  }

  close(): void {
    removeTree(this.#folder);
  }

  /** Returns the newest commit before `tip` that the agent did not make: the baseline, or one of the user's. */
  async startOf(tip: string, own: ReadonlySet<string>): Promise<string | undefined> {
    const history = (await this.git.text(["rev-list", "--first-parent", "--max-count=10000", tip])).split("\n");
    // After `git repack -a`, the agent's objects include the user's.
    const users = await sizesOf(
      storeOf(this.to.commonDir, this.slot.env),
      history.filter((oid) => own.has(oid)).slice(1),
    );
    return history.find((oid) => oid === this.to.commit || !own.has(oid) || users.has(oid));
  }

  /** Copies a commit and its history since `start` into the slot. Git hashes and checks each object on the way. */
  async adopt(tip: string, start: string | undefined): Promise<void> {
    const list = ["rev-list", "--objects", "--no-object-names", tip, ...(start ? [`^${start}`] : [])];
    const oids = (await this.git.text(list)).split("\n");
    const bytes = [...(await sizesOf(this.git, oids)).values()].reduce((sum, size) => sum + size, 0);
    if (bytes > maxBytes) throw new Error("it is over 1 GB");
    const pack = await this.git.bytes(["pack-objects", "-q", "--window=0", "--stdout"], asLines(oids));
    await this.#trusted.bytes(["index-pack", "--stdin", "--fsck-objects"], pack);
    // An object that was stored under another's id is missing now, and this fails.
    await this.#trusted.bytes([...list, "--quiet"]);
  }
}

/**
 * Turns entries as git stores them into the bytes that checking them out gives. It leaves out names that git refuses,
 * and files that need a filter, since the host runs none on the agent's objects.
 */
export async function asOnDisk(
  slot: Slot,
  baseline: Baseline,
  to: Recipient,
  entries: ReadonlyArray<[GitPath, Entry]>,
): Promise<Map<GitPath, Entry>> {
  const folder = slot.path("agent-files");
  const git = withScratchIndex(normalGit(slot, to.path), slot, to.path);
  await setEntries(git, entries);
  const found = await indexEntries(git);
  const [filtered] = await withAttributes(git, [...found.keys()], [hasFilter]);
  const paths = [...found.keys()].filter((path) => !filtered.has(path));
  try {
    removeTree(folder);
    mkdirSync(folder);
    await git.bytes(["checkout-index", "--force", "--all", `--prefix=${folder}/`]);
    const raw = withScratchIndex(rawGit(slot), slot, to.path);
    const stored = await storeFiles(raw.over(folder, raw.env.GIT_INDEX_FILE as string), paths);
    // For a file of the baseline the exact bytes are known, whatever a checkout would make of it.
    for (const { path, before, after } of await diffTrees(raw, to.tree, `${baseline.rawTree}:${textOf(to.path)}`)) {
      if (after && before?.oid === found.get(path)?.oid && before?.mode === found.get(path)?.mode && before)
        stored.set(path, after);
    }
    return stored;
  } finally {
    removeTree(folder);
  }
}
