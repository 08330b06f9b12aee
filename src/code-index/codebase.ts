/** The source files or the documents of a folder as they are now, each with its record. */
import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Collection } from "./collections.ts";
import type { Flaw } from "./facts.ts";
import type { Language } from "./languages.ts";
import { isThirdParty, type Listing } from "./listing.ts";
import type { ParseInput, Parsers } from "./parse/parsers.ts";
import { sourceText } from "./parse/source-text.ts";
import { SourceFile } from "./source-file.ts";
import { settledTime, statOf } from "./stat.ts";
import { type IndexStore, recordKey } from "./store/index-store.ts";
import { FileRecord, skipped } from "./store/record.ts";

export interface Progress {
  stage: "parsing" | "embedding";
  done: number;
  total: number;
}

interface FileEntry {
  path: string;
  absolute: string;
  language: Language;
  /** The file's ctime, size and inode when it was read. A NaN ctime forces it to be read again. */
  ctime: number;
  size: number;
  inode: number;
  file?: SourceFile;
}

/** Matches the manifests, which are the files that configure how imports are resolved. */
const manifestPath = /(^|\/)(package\.json|[tj]sconfig\.json|go\.mod|Cargo\.toml)$/;

export class Codebase {
  /** Sorted by path. The array is replaced whenever a source file or a manifest changes. */
  files: SourceFile[] = [];
  manifests = new Set<string>();
  /** How many files have each flaw. */
  flaws: Partial<Record<Flaw, number>> = {};
  /** How many files and bytes had to be parsed because they were not in the index. */
  readonly parsed = { files: 0, bytes: 0 };
  #entries = new Map<string, FileEntry>();
  /** The ctime of each manifest that has been read since the last change, by its absolute path. */
  readonly #manifestTimes = new Map<string, number | undefined>();
  /** Every listed path, whether or not it is in the collection. */
  paths: string[] = [];
  /** How many files the collection had no room for. */
  leftOut = 0;
  #changed = false;

  constructor(
    readonly root: string,
    readonly store: IndexStore,
    private readonly listing: Pick<Listing, "current">,
    private readonly collection: Collection,
    private readonly parsers: Parsers,
  ) {}

  file(path: string): SourceFile | undefined {
    return this.#entries.get(path)?.file;
  }

  text(path: string): string {
    const bytes = this.#read(`${this.root}/${path}`);
    return typeof bytes === "string" ? "" : sourceText(bytes);
  }

  /** Reads a manifest and watches it for changes. It can be any file, since a tsconfig.json can extend any file. */
  manifestText(path: string): string {
    const absolute = `${this.root}/${path}`;
    const stats = statOf(absolute);
    if (!this.#manifestTimes.has(absolute)) this.#manifestTimes.set(absolute, stats && settledTime(stats, Date.now()));
    return this.text(path);
  }

  /** Checks every file, since a command or a background job may have changed any, and reads those that changed. */
  async refresh(report: (progress: Progress) => void): Promise<void> {
    const stale = new Set<FileEntry>();
    for (const entry of this.#entries.values()) {
      const stats = statOf(entry.absolute);
      if (stats?.ctimeMs !== entry.ctime || stats.size !== entry.size || stats.ino !== entry.inode) stale.add(entry);
    }
    for (const [path, ctime] of this.#manifestTimes) this.#changed ||= statOf(path)?.ctimeMs !== ctime;
    const paths = await this.listing.current();
    if (paths !== this.paths) this.#relist(paths, stale);

    let done = 0;
    const advance = (): void => report({ stage: "parsing", done: ++done, total: stale.size });
    await this.parsers.parse(
      this.#unindexedAmong(stale, advance),
      ({ entry, ctime, key, bytes }, record, cacheable) => {
        this.#set(entry, key, cacheable ? this.store[this.collection.packs].add(key, record) : record);
        entry.ctime = ctime;
        this.parsed.files++;
        this.parsed.bytes += bytes.length;
        advance();
      },
    );
    if (!this.#changed) return;
    this.#changed = false;
    this.#manifestTimes.clear();
    this.files = [...this.#entries.values()].flatMap(({ file }) => file ?? []);
    this.flaws = {};
    for (const { record } of this.files) if (record.flaw) this.flaws[record.flaw] = (this.flaws[record.flaw] ?? 0) + 1;
    if (this.store.writable) this.store[this.collection.packs].save(new Set(this.files.map(({ key }) => key)));
  }

  #relist(paths: string[], stale: Set<FileEntry>): void {
    const before = this.#entries;
    this.#entries = new Map();
    const { chosen, leftOut } = this.collection.among(paths);
    this.leftOut = leftOut;
    for (const [path, language] of chosen) {
      const entry = before.get(path) ?? {
        path,
        absolute: `${this.root}/${path}`,
        language,
        ctime: Number.NaN,
        size: 0,
        inode: 0,
      };
      if (!before.delete(path)) stale.add(entry);
      this.#entries.set(path, entry);
    }
    for (const gone of before.values()) stale.delete(gone);
    const manifests = paths.filter((path) => manifestPath.test(path) && !isThirdParty(path));
    this.#changed ||= before.size > 0 || manifests.join("\0") !== [...this.manifests].join("\0");
    this.manifests = new Set(manifests);
    this.paths = paths;
  }

  async *#unindexedAmong(
    stale: Set<FileEntry>,
    advance: () => void,
  ): AsyncGenerator<ParseInput & { entry: FileEntry; ctime: number }> {
    let count = 0;
    for (const entry of stale) {
      // Lets the process notice that its parent is gone.
      if (++count % 500 === 0) await nextTurn();
      const { language } = entry;
      const bytes = this.#read(entry.absolute, entry);
      if (typeof bytes === "string") this.#set(entry, bytes, skipped(bytes));
      else {
        const key = recordKey(this.#blobId(bytes), language);
        const record = this.store[this.collection.packs].get(key);
        if (!record) {
          // Parsing can fail, so the entry stays stale until it has succeeded.
          const { ctime } = entry;
          entry.ctime = Number.NaN;
          yield { entry, ctime, key, language, bytes };
          continue;
        }
        this.#set(entry, key, record);
      }
      advance();
    }
  }

  #blobId(bytes: Buffer): string {
    return createHash(this.store.location.objectFormat).update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
  }

  #set(entry: FileEntry, key: string, record: Uint8Array): void {
    if (entry.file?.key === key) return;
    entry.file = new SourceFile(entry.path, entry.language, key, new FileRecord(record));
    this.#changed = true;
  }

  /** Reads a file. If a link or a FIFO has replaced it since it was listed, this neither follows it nor blocks. */
  #read(path: string, entry?: FileEntry): Buffer | Flaw {
    let fd: number | undefined;
    try {
      fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      const stats = fstatSync(fd);
      if (entry) Object.assign(entry, { ctime: settledTime(stats, Date.now()), size: stats.size, inode: stats.ino });
      return !stats.isFile() ? "unreadable" : stats.size > this.collection.maxBytes ? "too large" : readFileSync(fd);
    } catch {
      return "unreadable";
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }
}
