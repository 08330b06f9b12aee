/**
 * Emits `changes` events while a prompt runs. After each call that may have changed a file, it takes a "look", which
 * reads the worktree into a git tree. That overlaps with the model's next reply, and only the next call waits for it.
 */
import { textOf } from "../git/paths.ts";
import { diffTrees } from "../git/trees.ts";
import { patchBetween, type Size, sizeBetween } from "../proposal/diff.ts";
import { verbNamed } from "../tools/verb-table.ts";
import { peekAtFiles } from "../workspace/mark.ts";
import { rawGit } from "../workspace/private-git.ts";
import type { Workspace } from "./backends/workspace.ts";
import type { RunEvent } from "./events.ts";
import type { Reporter } from "./reporter.ts";

/** How the agent's files differ from the baseline, as the exact bytes. */
export interface Unsaved {
  size: Size;
  paths: string[];
  /** It is null if the patch is over `limit` bytes. */
  patch(limit: number): Promise<Buffer | null>;
  /** The same, from the files as the running prompt found them. */
  patchOfPrompt(limit: number): Promise<Buffer | null>;
}

/** Edits that follow each other within this time share one look. */
const settleMs = 20;
const maxDiffBytes = 64 * 1024;
const maxPaths = 20;
/** The effects of verbs that are not in the verb table, such as another agent's `edit`. */
const otherVerbs: Record<string, "reads" | "edits"> = { edit: "edits", fetch: "reads", tasks: "reads", ask: "reads" };

/** The tree that a look has found, or nothing if it could not be taken. */
type Seen = Promise<string | undefined>;

/** An instance follows one prompt, or one command of the user's. */
export class WorkInProgress {
  /** The files when the prompt or command began. */
  readonly atStart: Seen;
  #latest: Seen;
  /** The files as the front end knows them. */
  #known: string | undefined;
  /** Whether files may have changed since the last look. */
  #isStale = false;
  /** Whether a subagent has ended since the last call did. */
  #hasMerged = false;
  #hasEnded = false;
  #timer: NodeJS.Timeout | undefined;
  #reports: Promise<unknown>;
  /** The running calls that may change files. Each one that is not an edit maps to the files from before it. */
  readonly #calls = new Map<string, Seen | undefined>();
  /** A `replace` that is the only change since the last look. Its diff has the whole lines, which its arguments lack. */
  #loneReplace: { id: string; before: Seen } | undefined;

  constructor(
    private readonly workspace: Workspace,
    private readonly reporter: Reporter,
  ) {
    const first = (): Seen => {
      if (!this.#hasEnded) workspace.tools.start();
      return this.#peek();
    };
    this.atStart = this.#latest = workspace.ready.then(first).catch(() => undefined);
    this.#reports = this.atStart.then((tree) => {
      this.#known = tree;
    });
  }

  hear(event: RunEvent): void {
    // A subagent's work is merged between two calls.
    if (event.type === "subagent" && event.state === "finished") [this.#isStale, this.#hasMerged] = [true, true];
    if (event.type === "tool_finish" && this.#hasMerged) {
      // The merge has stopped the tools, and a look needs them.
      this.#hasMerged = false;
      this.workspace.tools.start();
    }
    if (event.type === "tool_finish") this.after(event.id);
    if (event.type !== "tool_start") return;
    const verb = Array.isArray(event.args) ? String(event.args[0]) : "";
    const effect = verbNamed(verb)?.effect ?? otherVerbs[verb];
    if (effect === "reads") return;
    const isAlone = verb === "replace" && !this.#isStale && this.#calls.size === 0;
    this.before(event.id, effect === "edits");
    this.#loneReplace = isAlone ? { id: event.id, before: this.#latest } : undefined;
  }

  /** Call it just before a call starts. */
  before(id: string, isEdit = false): void {
    clearTimeout(this.#timer);
    if (this.#isStale && !isEdit) this.#look();
    this.#calls.set(id, isEdit ? undefined : this.#latest);
  }

  after(id: string): void {
    const before = this.#calls.get(id);
    if (!this.#calls.delete(id)) return;
    this.#isStale = true;
    clearTimeout(this.#timer);
    if (before) this.#look({ id, before });
    else this.#timer = setTimeout(() => this.#look(), settleMs);
  }

  /** Looks at the files now. Where the tools cannot be paused, it gives them as they were last seen. */
  async now(): Promise<Unsaved | null> {
    await this.atStart;
    const tree = (await this.#peek()) ?? this.#known;
    return tree ? this.#unsaved(tree) : null;
  }

  /** Resolves once every event is out. */
  async end(): Promise<void> {
    this.#hasEnded = true;
    clearTimeout(this.#timer);
    // A prompt that is cancelled while its worktree fills does not wait for that here.
    if (this.workspace.filled) await this.#reports;
  }

  /** It never rejects: the save at the end of the prompt is what reports a worktree that cannot be read. */
  async #peek(): Seen {
    const { tools, slot, snapshot, filled } = this.workspace;
    if (this.#hasEnded || !filled) return undefined;
    return tools.glance(() => peekAtFiles(slot, snapshot.baseline)).catch(() => undefined);
  }

  #look(call = this.#loneReplace): void {
    const seen = this.#peek();
    [this.#latest, this.#isStale, this.#loneReplace] = [seen, false, undefined];
    const report = async (): Promise<void> => {
      const tree = await seen;
      if (tree) await this.#report(tree, call?.id, await call?.before);
      else this.#isStale = true;
    };
    this.#reports = this.#reports.then(report).catch(() => {});
  }

  async #report(tree: string, id: string | undefined, before: string | undefined): Promise<void> {
    const changedByCall = before !== undefined && before !== tree;
    if (tree === this.#known && !changedByCall) return;
    this.#known = tree;
    const git = rawGit(this.workspace.slot);
    const [{ size, paths }, own, diff] = await Promise.all([
      this.#unsaved(tree),
      changedByCall && sizeBetween(git, before, tree),
      changedByCall && patchBetween(git, before, tree, maxDiffBytes),
    ]);
    const call = id && own ? { id, size: own, diff: diff ? diff.toString() : null } : undefined;
    this.reporter.emit({ type: "changes", size, paths: paths.slice(0, maxPaths), call });
  }

  async #unsaved(tree: string): Promise<Unsaved> {
    const git = rawGit(this.workspace.slot);
    const { rawTree } = this.workspace.snapshot.baseline;
    const [size, changes] = await Promise.all([sizeBetween(git, rawTree, tree), diffTrees(git, rawTree, tree)]);
    return {
      size,
      paths: changes.map(({ path }) => textOf(path)),
      patch: (limit) => patchBetween(git, rawTree, tree, limit),
      patchOfPrompt: async (limit) => patchBetween(git, (await this.atStart) ?? rawTree, tree, limit),
    };
  }
}
