/**
 * Without mounts, a run's HOME is a mirror of the user's: real folders, which take new files, with copies of small files
 * and links to all else. Only the first levels of each tool's folder are mirrored, so the size of HOME does not matter.
 *
 * This runs in the confined tool process. So it cannot copy a hidden file, and no link that a run has left in the
 * mirror can make it write outside.
 */
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt, isWithin } from "../base/files.ts";

export interface Mirror {
  /** The user's HOME. */
  home: string;
  /** The user's folders and their mirrors. A folder comes after those that hold it. */
  roots: ReadonlyArray<{ from: string; to: string }>;
  /** Folders in which each subfolder is another tool's, such as `~/.cache`. */
  shared: readonly string[];
  /** Folders that a tool writes to at any depth. A small one is copied, and a large one starts empty. */
  stores: readonly string[];
  /** Paths that are never more than a link, such as the checkout. */
  linked: readonly string[];
  hidden: readonly string[];
  /** The file that records what was mirrored. */
  record: string;
  /** When another session takes the mirror over, what runs have changed of the user's files is put back. */
  sessionId: string;
}

/** For each mirrored folder and copied file, by the user's path: the stamps of the original and of the mirror's. */
type Stamps = Record<string, [theirs: string, ours: string]>;

/** One tool's folder, or one level of a shared folder. It is mirrored again as a whole when any of it has changed. */
interface Part {
  stamps: Stamps;
  /** The parts that lie in a shared folder. */
  parts: string[];
}

interface MirrorRecord {
  version: 1;
  sessionId: string;
  /** The paths that were treated specially. */
  rules: string;
  parts: Record<string, Part>;
}

/** Each folder and copy costs a `stat` at every start. These are shared out among the parts. */
const stampsInAll = 1500;
const stampsPerPart = { least: 8, most: 200 };
/** A link costs nothing after the first start. */
const linksPerPart = 5000;
const maxFolderEntries = 20_000;
const maxCopyBytes = 1024 * 1024;
/** A folder with more files than this holds data, and not settings. */
const copiesPerFolder = 24;
const smallStore = { entries: 300, bytes: 8 * 1024 * 1024 };

/** The user's own files, and folders for which macOS asks the user's consent as soon as they are listed. */
const personal =
  /^(Desktop|Documents|Downloads|Movies|Music|Pictures|Public|Videos|Dropbox|OneDrive|\.Trash|AddressBook|CallHistory.*|CloudDocs|FileProvider|Knowledge|MobileSync|com\.apple\..*)$/;

// The user's files change meanwhile, and other runs work on the same mirror. So a step that fails leaves out one entry.
const statOf = (path: string): fs.Stats | undefined => attempt(() => fs.statSync(path, { throwIfNoEntry: false }));
const ownStatOf = (path: string): fs.Stats | undefined => attempt(() => fs.lstatSync(path, { throwIfNoEntry: false }));
const stampOf = (stats: fs.Stats | undefined): string => (stats ? `${stats.ino}:${stats.ctimeMs}` : "none");
const remove = (path: string): void => attempt(() => fs.rmSync(path, { recursive: true, force: true }));

/** Lists a folder, unless it cannot be read or has more than `most` entries. */
function listing(folder: string, most: number): fs.Dirent[] | undefined {
  return attempt(() => {
    const open = fs.opendirSync(folder, { bufferSize: 256 });
    try {
      const entries: fs.Dirent[] = [];
      for (let entry = open.readSync(); entry; entry = open.readSync()) {
        if (entries.push(entry) > most) return undefined;
      }
      return entries.sort((one, other) => (one.name < other.name ? -1 : 1));
    } finally {
      open.closeSync();
    }
  });
}

/** Whether the subfolders are named after the start of a hash, so that a tool writes to all of them. */
function isSharded(entries: readonly fs.Dirent[]): boolean {
  const shards = entries.filter((entry) => entry.isDirectory() && /^[0-9a-f]{1,2}$/.test(entry.name));
  return shards.length >= 12 && shards.length > entries.length * 0.8 && shards.some(({ name }) => /[a-f]/.test(name));
}

function isSmall(store: string): boolean {
  let { entries, bytes } = smallStore;
  const folders = [store];
  for (const folder of folders) {
    const found = listing(folder, entries);
    if (!found) return false;
    entries -= found.length;
    for (const entry of found) {
      if (entry.isDirectory()) folders.push(join(folder, entry.name));
      else bytes -= ownStatOf(join(folder, entry.name))?.size ?? 0;
    }
  }
  return bytes >= 0;
}

/** Programs find their files by their real path, and a file that only its owner may read may hold a token. */
function isWorthCopying({ size, mode }: fs.Stats): boolean {
  return size === 0 || (size <= maxCopyBytes && (mode & 0o111) === 0 && (mode & 0o044) !== 0);
}

function copyOver(from: string, to: string): void {
  const temporary = join(dirname(to), `.proffer-${process.pid}`);
  try {
    fs.copyFileSync(from, temporary, fs.constants.COPYFILE_FICLONE);
    const { atime, mtime } = fs.statSync(from);
    fs.utimesSync(temporary, atime, mtime);
    fs.renameSync(temporary, to);
  } catch (error) {
    remove(temporary);
    throw error;
  }
}

/** The mirror's path for one of the user's. */
export function mirrored({ roots }: Pick<Mirror, "roots">, path: string): string {
  const root = roots.findLast(({ from }) => isWithin(path, from));
  return root ? root.to + path.slice(root.from.length) : path;
}

/** Brings one part up to date, level by level, until its share is used up. */
class PartUpdate {
  readonly part: Part = { stamps: {}, parts: [] };
  readonly #queue: Array<{ folder: string; inStore: boolean }> = [];
  #links = linksPerPart;

  constructor(
    private readonly mirror: Mirror,
    private readonly before: Stamps,
    private readonly putsBack: boolean,
    private share: number,
  ) {}

  run(top: string): Part {
    this.#queue.push({ folder: top, inStore: false });
    for (const { folder, inStore } of this.#queue)
      if (!this.#folder(folder, inStore, folder === top)) this.#link(folder);
    for (const [path, [, ours]] of Object.entries(this.part.stamps)) {
      // A folder counts as unchanged only if all that runs did to it has just been undone.
      if (ours === "folder") this.#note(path, undefined, this.putsBack ? this.#ourStamp(path) : "");
    }
    forget(this.mirror, this.before, (path) => !(path in this.part.stamps));
    return this.part;
  }

  #ourStamp(path: string): string {
    return stampOf(ownStatOf(mirrored(this.mirror, path)));
  }

  #note(path: string, theirs: string | undefined, ours: string): void {
    this.part.stamps[path] = [theirs ?? this.part.stamps[path]?.[0] ?? "", ours];
  }

  /** Returns false if the folder is to be a link. */
  #folder(folder: string, inStore: boolean, isTop: boolean): boolean {
    const { mirror } = this;
    const to = mirrored(mirror, folder);
    const isOpen = ownStatOf(to)?.isDirectory();
    const isShared = mirror.shared.includes(folder);
    const leadsToStore = mirror.stores.some((store) => isWithin(store, folder));
    const isNeeded = isOpen || inStore || isShared || leadsToStore;
    if (!isNeeded && this.share <= 0) return false;

    const stats = statOf(folder);
    const entries = listing(folder, isNeeded || isTop ? maxFolderEntries : this.#links);
    const isStore = !inStore && (mirror.stores.includes(folder) || isSharded(entries ?? []));
    const has = (name: string): boolean => Boolean(entries?.some((entry) => entry.name === name));
    const isRepository = (has("HEAD") && has("objects")) || (has(".git") && !this.#isTools(folder));
    if (!isNeeded && (!entries || isRepository)) return false;
    if (!isOpen && !this.#makeFolder(folder, stats)) return true;
    if (isStore && !isSmall(folder)) return true;

    this.#note(folder, stampOf(stats), "folder");
    if (!inStore && !isStore) this.share--;
    this.#links = Math.max(0, this.#links - (entries?.length ?? 0));
    this.#fill(folder, entries ?? [], inStore || isStore);
    return true;
  }

  /** Whether a path belongs to a tool. Nothing is copied from the other folders of HOME, which hold the user's work. */
  #isTools(path: string): boolean {
    const { home } = this.mirror;
    return !isWithin(path, home) || /^\/(\.|Library\/)/.test(path.slice(home.length));
  }

  #makeFolder(folder: string, stats: fs.Stats | undefined): boolean {
    const to = mirrored(this.mirror, folder);
    if (ownStatOf(to) && (this.putsBack || this.#isOurLink(folder))) remove(to);
    attempt(() => fs.mkdirSync(to, ((stats?.mode ?? 0) & 0o777) | 0o700));
    return Boolean(ownStatOf(to)?.isDirectory());
  }

  #fill(folder: string, all: readonly fs.Dirent[], inStore: boolean): void {
    const { mirror } = this;
    const real = attempt(() => fs.realpathSync.native(folder)) ?? folder;
    const entries = all.filter(({ name }) => !mirror.hidden.includes(join(real, name)));
    const names = new Set(entries.map(({ name }) => name));
    for (const name of attempt(() => fs.readdirSync(mirrored(mirror, folder))) ?? []) {
      if (!names.has(name) && this.#isOurLink(join(folder, name))) remove(mirrored(mirror, join(folder, name)));
    }
    const isShared = mirror.shared.includes(folder);
    const hasFewFiles = entries.filter((entry) => !entry.isDirectory()).length <= copiesPerFolder;
    for (const entry of entries) {
      const path = join(folder, entry.name);
      // Dotfile managers link settings into place. Deeper links, such as `current`, may lead in circles.
      const follows = entry.isSymbolicLink() && (isShared || mirror.stores.some((store) => isWithin(store, path)));
      const target = follows ? attempt(() => fs.realpathSync.native(path)) : join(real, entry.name);
      const kind = follows ? statOf(path) : entry;
      if (target && mirror.hidden.some((one) => isWithin(target, one))) continue;
      if (!target || mirror.linked.includes(target) || mirror.linked.includes(path)) this.#link(path, true);
      else if (kind?.isDirectory()) this.#subfolder(path, isShared, inStore);
      else if (!kind?.isFile() || !this.#copy(path, inStore, hasFewFiles || /^\.|lo?ck$/.test(entry.name)))
        this.#link(path);
    }
  }

  #subfolder(path: string, inShared: boolean, inStore: boolean): void {
    const { mirror } = this;
    const parent = dirname(path);
    const isApart =
      basename(parent) === "node_modules" ||
      (inShared && personal.test(basename(path))) ||
      (parent === join(mirror.home, "Library") && !/^(Python|pnpm|Logs)$/.test(basename(path)));
    const isWanted = inStore || mirror.shared.includes(path) || ownStatOf(mirrored(mirror, path))?.isDirectory();
    if (isApart && !isWanted) this.#link(path);
    else if (inShared || mirror.shared.includes(path)) this.part.parts.push(path);
    else this.#queue.push({ folder: path, inStore });
  }

  /** Returns false if the file is to be a link. */
  #copy(path: string, inStore: boolean, mayBeSetting: boolean): boolean {
    const to = mirrored(this.mirror, path);
    const ours = ownStatOf(to);
    const isCandidate = mayBeSetting && this.share > 0 && this.#isTools(path);
    const theirs = ours?.isFile() || inStore || isCandidate ? statOf(path) : undefined;
    if (!theirs || !(ours?.isFile() || inStore || isWorthCopying(theirs))) return false;

    const [theirsBefore = stampOf(theirs), oursBefore = ""] = this.before[path] ?? [];
    const isStale = theirsBefore !== stampOf(theirs) || (this.putsBack && oursBefore !== stampOf(ours));
    const copies = !ours || isStale || this.#isOurLink(path);
    if (copies) {
      if (ours?.isDirectory()) remove(to);
      if (!attempt(() => copyOver(path, to) ?? true)) return false;
    }
    this.#note(path, stampOf(theirs), copies ? this.#ourStamp(path) : oursBefore);
    if (!inStore) this.share--;
    return true;
  }

  #isOurLink(path: string): boolean {
    return attempt(() => fs.readlinkSync(mirrored(this.mirror, path))) === path;
  }

  #link(path: string, replaces = this.putsBack): void {
    const to = mirrored(this.mirror, path);
    if (ownStatOf(to)) {
      if (!replaces || this.#isOurLink(path)) return;
      remove(to);
    }
    attempt(() => fs.symlinkSync(path, to));
  }
}

/** Removes what was mirrored of the chosen paths. What runs have added or changed stays, unless it is now hidden. */
function forget(mirror: Mirror, stamps: Stamps, chosen: (path: string) => boolean): void {
  for (const path of Object.keys(stamps).filter(chosen).sort().reverse()) {
    const to = mirrored(mirror, path);
    const ours = to === path ? undefined : ownStatOf(to);
    if (ours?.isDirectory()) {
      for (const name of attempt(() => fs.readdirSync(to)) ?? []) {
        if (attempt(() => fs.readlinkSync(join(to, name))) === join(path, name)) remove(join(to, name));
      }
      attempt(() => fs.rmdirSync(to));
    } else if (ours?.isFile()) {
      const real = attempt(() => fs.realpathSync.native(path)) ?? path;
      if (stampOf(ours) === stamps[path]?.[1] || mirror.hidden.some((one) => isWithin(real, one))) remove(to);
    }
  }
}

function readRecord(file: string): MirrorRecord | undefined {
  const record: MirrorRecord | undefined = attempt(() => JSON.parse(fs.readFileSync(file, "utf8")));
  const isWhole = attempt(() => Object.values(record?.parts ?? 0).every((part) => part.stamps && part.parts.map));
  return record?.version === 1 && record.parts && isWhole ? record : undefined;
}

/** Brings the mirror up to date with the user's folders. */
function refreshMirror(mirror: Mirror): void {
  const { roots, shared, stores, linked, hidden, sessionId } = mirror;
  const before = readRecord(mirror.record);
  const rules = JSON.stringify([roots, shared, stores, linked, hidden]);
  const record: MirrorRecord = { version: 1, sessionId, rules, parts: {} };
  const putsBack = before?.sessionId !== sessionId;
  const isCurrent = (top: string, { stamps }: Part): boolean =>
    before?.rules === rules &&
    (top in stamps || Boolean(ownStatOf(mirrored(mirror, top)))) &&
    Object.entries(stamps).every(
      ([path, [theirs, ours]]) =>
        theirs === stampOf(statOf(path)) && (!putsBack || ours === stampOf(ownStatOf(mirrored(mirror, path)))),
    );

  let changed = putsBack;
  const update = (top: string, share: number): string[] => {
    const earlier = before?.parts[top];
    const part =
      earlier && attempt(() => isCurrent(top, earlier))
        ? earlier
        : new PartUpdate(mirror, earlier?.stamps ?? {}, putsBack, share).run(top);
    changed ||= part !== earlier;
    record.parts[top] = part;
    return part.parts;
  };
  // The shared folders come first, since they tell how many parts there are.
  const tops = roots.map(({ from }) => from);
  for (const top of tops) if (shared.includes(top)) tops.push(...update(top, stampsPerPart.most));
  const share = Math.min(stampsPerPart.most, Math.max(stampsPerPart.least, stampsInAll / tops.length));
  for (const top of tops) if (!shared.includes(top)) tops.push(...update(top, share));

  const gone = Object.entries(before?.parts ?? {}).filter(([top]) => !(top in record.parts));
  for (const [, { stamps }] of gone.reverse()) forget(mirror, stamps, () => true);
  if (!changed) return;
  attempt(() => {
    fs.writeFileSync(`${mirror.record}.${process.pid}`, JSON.stringify(record));
    fs.renameSync(`${mirror.record}.${process.pid}`, mirror.record);
  });
}

/** What the tool process does for HOME before its first call. */
export interface HomeSetup {
  /** The folders that the run's variables name. */
  named: readonly string[];
  mirror?: Mirror;
}

export function prepareHome({ named, mirror }: HomeSetup): void {
  if (mirror) refreshMirror(mirror);
  for (const folder of named) if (!statOf(folder)) attempt(() => fs.mkdirSync(folder, { recursive: true }));
}
