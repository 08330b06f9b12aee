/** Works out the commits of `apply --commit`: each holds its proposal's change, and none of the user's uncommitted work. */
import { closeSync, mkdtempSync, openSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { together } from "../base/concurrency.ts";
import { messageOf, ProfferError } from "../base/errors.ts";
import { entryAt, removeTree } from "../base/files.ts";
import { someOf } from "../base/text.ts";
import { isOff } from "../git/config.ts";
import { ancestorsOf, type GitPath, liesBelow, onDisk, showPath, textOf } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import {
  type Change,
  diffIndex,
  type Entry,
  emptyTree,
  gitlinkMode,
  indexEntries,
  isRegular,
  sameEntry,
} from "../git/trees.ts";
import type { Planning, Step } from "./apply-step.ts";
import { checkoutOf } from "./destination.ts";
import { descriptionOf, verdictOf } from "./message.ts";
import { mergeInto } from "./three-way.ts";

export interface PlannedCommit {
  message: string;
  /** The changes to HEAD, as git stores them. There are none if HEAD has the proposal already. */
  changes: Change[];
  /** The changes to the index that leave the user's own staged changes as they were. */
  staged: Change[];
}

type Entries = Map<GitPath, Entry>;

/** The subject, the body and one trailer. The model's verdict and the other trailers stay with the proposal. */
function messageFor({ proposal }: Step): string {
  const [subject = "", ...body] = descriptionOf(proposal.message).trim().split(/\r?\n/);
  const text = [subject, ...body.filter((line) => !verdictOf(line))]
    .join("\n")
    .replace(/[ \t]+$/gm, "")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
  const endsInTrailers = /\n(\n[A-Z]\w*(-\w+)+: .*)+$/.test(text);
  return `${text}\n${endsInTrailers ? "" : "\n"}Proffer-Run: ${proposal.runId}\n`;
}

function update(entries: Entries, changes: readonly Change[]): void {
  for (const { path, after } of changes) {
    if (after) entries.set(path, after);
    else entries.delete(path);
  }
}

/** Has the user's git store a file's bytes, with its filters and conversions. */
async function storeAs({ git }: Repository, path: GitPath, oid: string, content?: Buffer): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "proffer-store-"));
  const file = join(folder, "content");
  const fd = openSync(file, "w");
  try {
    if (content) writeFileSync(fd, content);
    else await git.bytes(["cat-file", "blob", oid], undefined, fd);
    return await git.text(["hash-object", "-w", `--path=${textOf(path)}`, file]).catch((cause) => {
      const message = `Nothing was applied: git cannot store ${showPath(path)}: ${messageOf(cause)}`;
      throw new ProfferError("refused", message, "Check that `git add` works for it, then try again.", { cause });
    });
  } finally {
    closeSync(fd);
    removeTree(folder);
  }
}

export class CommitPlanner {
  /** The folders of HEAD and of the index. */
  readonly #folders = new Set<string>();

  private constructor(
    private readonly planning: Planning,
    /** HEAD and the index, as the commits so far leave them. */
    private readonly head: Entries,
    private readonly index: Entries,
  ) {
    for (const path of [...head.keys(), ...index.keys()]) {
      for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) {
        if (this.#folders.has(path.slice(0, end))) break;
        this.#folders.add(path.slice(0, end));
      }
    }
  }

  static async open(planning: Planning, head: string | null): Promise<CommitPlanner> {
    const { git } = planning.repository;
    const [index, staged] = await together([indexEntries(git), diffIndex(git, head ?? (await emptyTree(git)))]);
    const committed = new Map(index);
    update(
      committed,
      staged.map((change) => ({ ...change, after: change.before })),
    );
    // This removes the unmerged paths, which have no single entry to build on.
    update(index, staged);
    return new CommitPlanner(planning, committed, index);
  }

  /** Turns bytes on disk into what git stores. Most files need no git process for that. */
  async #stored(path: GitPath, entry: Entry | null): Promise<Entry | null> {
    const { repository, contents, traits } = this.planning;
    const committed = this.head.get(path);
    const convertsAll = !isOff(repository.config.get("core.autocrlf") ?? "false");
    const conversion = traits.conversionOf(path) ?? (convertsAll ? "line-ends" : undefined);
    if (!isRegular(entry) || !conversion || entry.oid === committed?.oid) return entry;
    const [content, inHead] = await contents.load(
      conversion === "line-ends" && committed ? [entry, committed] : [entry],
    );
    // Git leaves the line ends of a file alone once it has been committed with CRLF.
    if (conversion === "line-ends" && (content?.includes("\r\n") === false || inHead?.includes("\r\n"))) return entry;
    return { mode: entry.mode, oid: await storeAs(repository, path, entry.oid, content) };
  }

  async #storedChange({ path, ...raw }: Change): Promise<Change> {
    const [before, after] = [await this.#stored(path, raw.before), await this.#stored(path, raw.after)];
    const committed = this.head.get(path);
    if (checkoutOf(this.planning.repository).execBitCounts || !isRegular(committed) || !isRegular(before)) {
      return { path, before, after };
    }
    const { mode } = committed;
    return { path, before: { ...before, mode }, after: after?.mode === before.mode ? { ...after, mode } : after };
  }

  /** The file as the earlier steps leave it. Planning the step has looked at it. */
  #onDisk(path: GitPath): Entry | null {
    const { repository, contents, seen } = this.planning;
    const entry = seen.get(path)?.entry ?? null;
    if (isRegular(entry) && entryAt(onDisk(repository.root, path))?.isFile())
      contents.addFile(repository.root, path, entry);
    return entry;
  }

  /** Whether adding `path` would push out a file or a folder that only the user has removed. */
  #displaces(entries: Entries, path: GitPath, changes: readonly Change[]): boolean {
    const below = this.#folders.has(path) ? [...entries.keys()].filter((other) => liesBelow(other, path)) : [];
    return [...ancestorsOf(path), ...below].some(
      (other) => entries.has(other) && !changes.some((change) => change.path === other && !change.after),
    );
  }

  /** Plans the next commit. It throws a refusal, and remembers nothing, if there can be none. */
  async add(step: Step): Promise<PlannedCommit> {
    const { contents, traits } = this.planning;
    const { toCommit, takenEarlier, writes, proposal } = step;
    const refusal = (why: string, first: string): ProfferError =>
      new ProfferError(
        "refused",
        `Nothing was applied: ${why}.`,
        `${first}, or leave out --commit: \`proffer apply ${proposal.runId}\`.`,
      );
    const isSubmodule = (folder: GitPath): boolean => this.index.get(folder)?.mode === gitlinkMode;
    const submodule = toCommit.flatMap(({ path }) => ancestorsOf(path)).find(isSubmodule);
    if (submodule) {
      const why = `--commit cannot commit in the submodule ${showPath(submodule)}, which is another repository`;
      throw refusal(why, "Pass that folder to --except");
    }

    const [earlier, own] = [takenEarlier, toCommit].map((all) => new Map(all.map((change) => [change.path, change])));
    const paths = new Set([...toCommit, ...takenEarlier].map(({ path }) => path));
    await traits.load([...paths]);
    const planned: PlannedCommit = { message: messageFor(step), changes: [], staged: [] };
    const entangled: GitPath[] = [];
    for (const path of paths) {
      // A union would take the user's neighbouring lines along.
      const style = traits.styleOf(path) === "text" ? "text" : "additions";
      const [before, staged] = [this.head.get(path) ?? null, this.index.get(path) ?? null];
      let after: Entry | null | undefined = before;
      const isPending = earlier?.has(path) && !sameEntry(before, await this.#stored(path, this.#onDisk(path)));
      for (const raw of [isPending ? earlier?.get(path) : undefined, own?.get(path)]) {
        if (raw && after !== undefined) after = await mergeInto(contents, after, await this.#storedChange(raw), style);
      }
      if (after !== undefined && sameEntry(before, after)) continue;
      const nowStaged = after === undefined ? after : await mergeInto(contents, staged, { before, after }, style);
      const displaces = !before && [this.head, this.index].some((entries) => this.#displaces(entries, path, toCommit));
      if (after === undefined || nowStaged === undefined || displaces) entangled.push(path);
      else {
        planned.changes.push({ path, before, after });
        planned.staged.push({ path, before: staged, after: nowStaged });
      }
    }
    // The new files may hold what the proposal moved out of a file that was never committed.
    if (planned.changes.some(({ before }) => !before)) {
      entangled.push(
        ...writes.flatMap(({ path, after }) => (after || this.head.has(path) || earlier?.has(path) ? [] : path)),
      );
    }
    if (entangled.length > 0) {
      const why = `the change cannot be told apart from your uncommitted work in ${someOf(entangled.map(showPath))}`;
      throw refusal(why, "Commit that work first");
    }
    update(this.head, planned.changes);
    update(this.index, planned.staged);
    return planned;
  }
}
