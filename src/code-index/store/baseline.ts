import type { Git } from "../../git/git.ts";
import { symlinkMode } from "../../git/trees.ts";
import { documents, sources } from "../collections.ts";
import type { Language } from "../languages.ts";
import { type ParseInput, Parsers } from "../parse/parsers.ts";
import { type IndexStore, recordKey } from "./index-store.ts";

interface Blob {
  id: string;
  size: number;
  language: Language;
}

const batchBytes = 2 * 1024 * 1024;

/** Indexes a tree from git's objects. It never reads a worktree, so nothing that a run writes reaches the shared index. */
export async function indexTree(git: Git, tree: string, store: IndexStore, maxThreads?: number): Promise<void> {
  const files = new Map<string, Omit<Blob, "language">>();
  for (const entry of await git.records(["ls-tree", "-r", "-l", "-z", tree])) {
    const [, mode, id, size, path = ""] = /^(\d+) blob (\w+) +(\d+)\t(.*)$/s.exec(entry) ?? [];
    if (id && mode !== symlinkMode) files.set(path, { id, size: Number(size) });
  }
  const parsers = new Parsers(maxThreads);
  for (const collection of [sources, documents]) {
    const blobs = new Map<string, Blob>();
    for (const [path, language] of collection.among([...files.keys()].sort()).chosen) {
      const file = files.get(path);
      if (file && file.size <= collection.maxBytes) blobs.set(recordKey(file.id, language), { ...file, language });
    }
    const packs = store[collection.packs];
    const missing = [...blobs].flatMap(([key, blob]) => (packs.get(key) ? [] : [blob]));
    await parsers.parse(read(git, missing), ({ key }, record, cacheable) => {
      if (cacheable) packs.add(key, record);
    });
    packs.save(new Set(blobs.keys()));
  }
  store.complete();
}

async function* read(git: Git, blobs: Blob[]): AsyncGenerator<ParseInput> {
  while (blobs.length > 0) {
    let bytes = 0;
    const full = blobs.findIndex(({ size }) => {
      bytes += size;
      return bytes > batchBytes;
    });
    const batch = blobs.splice(0, full < 0 ? blobs.length : full + 1);
    const output = await git.bytes(["cat-file", "--batch="], batch.map(({ id }) => `${id}\n`).join(""));
    // Each blob follows an empty header line and ends with a line feed.
    if (output.length !== batch.reduce((sum, { size }) => sum + size + 2, 0))
      throw new Error("git lacks a blob of the baseline.");
    let at = 1;
    for (const { id, size, language } of batch) {
      yield { key: recordKey(id, language), language, bytes: output.subarray(at, at + size) };
      at += size + 2;
    }
  }
}
