import { join } from "node:path";
import { type CompactionState, Conversation, uncompacted } from "../agent/conversation.ts";
import { ProfferError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { oneLine } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { note } from "../model/messages.ts";
import type { Version } from "../proposal/ledger.ts";
import { checkpointFor, checkpointName } from "../sessions/checkpoints.ts";
import { type Labels, readLabels, writeLabels } from "../sessions/labels.ts";
import { branchTo, messagesIn, readRecords } from "../sessions/reader.ts";
import {
  type Choices,
  type Entry,
  type SessionRecord,
  type SubagentNote,
  subagentNotesOf,
} from "../sessions/records.ts";
import type { Redactor } from "../sessions/redact.ts";
import {
  belongsTo,
  findSession,
  latestSession,
  type Project,
  type SessionInfo,
  sessionFile,
  subagentsFolder,
} from "../sessions/store.ts";
import { SessionWriter } from "../sessions/writer.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";

/** The outputs of commands that proffer runs itself are numbered from here, above those of the model's calls. */
export const firstOwnOutputNumber = 1_000_000;

/** Which session to work in. */

export type Origin = { kind: "new" } | { kind: "continue" } | { kind: "resume" | "fork"; id: string };

type Source = SessionInfo & { otherCheckout?: string };
type Checkout = Project & { root: string };

/** Finds the stored session that `origin` names, and throws if it belongs to another project. */
export function sourceOf(origin: Origin, { folders }: Context, project: Checkout): Source | undefined {
  if (origin.kind === "new") return undefined;
  const data = ensureDataFolder(folders);
  const source = origin.kind === "continue" ? latestSession(data, project) : findSession(data, origin.id);
  if (!source) {
    throw new ProfferError("usage", `There are no sessions for project ${project.project}.`, "Leave out --continue.");
  }
  if (belongsTo(source, project)) return source;
  const message = `Session ${source.id} belongs to another project, ${source.common_dir ?? source.project}.`;
  throw new ProfferError("usage", message, "Change to that repository and run the command again.");
}

/** What to tell the user when `--continue` takes the session of another linked worktree. */
export function otherCheckoutNotices(source: Source | undefined): string[] {
  if (!source?.otherCheckout) return [];
  return [`This checkout has no session of its own, so --continue takes ${source.id} from ${source.otherCheckout}.`];
}

/** A session as it is stored, opened for writing. */
export class History {
  readonly writer: SessionWriter;
  /** Is called when a steering message has reached the conversation. */
  onSteered: () => void = () => {};
  #labels: Labels | undefined;
  /** Undefined with `--no-session`. */
  readonly #path: string | undefined;
  #renamedTo: string | undefined;
  readonly #subagentNotes: SubagentNote[] = [];
  /** What the user has picked since the session was opened, and whether a record has it yet. */
  #switched: { choices: Choices; isStored: boolean } | undefined;

  /** `source` is the session whose messages it starts with. */
  private constructor(
    readonly id: string,
    readonly source: Source | undefined,
    path: string,
    private readonly context: Context,
    readonly project: Checkout,
    private readonly redactor: Redactor,
  ) {
    this.#path = context.settings.noSession ? undefined : path;
    this.writer = new SessionWriter(redactor);
  }

  static of(origin: Origin, context: Context, project: Checkout, redactor: Redactor): History {
    const source = sourceOf(origin, context, project);
    const id = (origin.kind !== "fork" && source?.id) || newId();
    const path = source?.id === id ? source.path : sessionFile(ensureDataFolder(context.folders), project.project, id);
    return new History(id, source, path, context, project, redactor);
  }

  /** A subagent's conversation is stored beside its parent's session, as a record that nobody can resume. */
  ofSubagent(runId: string): History {
    const path = join(subagentsFolder(this.#path ?? ""), `${runId}.jsonl`);
    return new History(runId, undefined, path, this.context, this.project, this.redactor);
  }

  async open(title: string, signal?: AbortSignal): Promise<void> {
    const { id, source, writer, project, context } = this;
    const isResumed = this.#path !== undefined && source?.id === id;
    // A fork's source is read first, so that a damaged one leaves no new file behind.
    const inherited = source && !isResumed ? branchTo(await readRecords(source.path)).slice(1) : [];
    const askHolder = async (): Promise<void> => context.askToHandOver?.(ensureDataFolder(context.folders), id, signal);
    if (this.#path) await writer.open(this.#path, context.env, context.askToHandOver && askHolder);
    if (writer.records.length > 0) return;
    const header = writer.append({
      type: "session",
      session_id: id,
      project: project.project,
      common_dir: project.commonDir,
      root: project.root,
      title: oneLine(this.redactor.text(title || (source?.title ?? "")), 72),
      forked_from: source && source.id !== id ? source.id : null,
    });
    writer.adopt(inherited.map((record, at) => (at === 0 ? { ...record, parent: header.id } : record)));
    if (source && this.#path && this.labels.size > 0) writeLabels(this.#path, this.labels);
  }

  /** The labels of prompts, by the ids of their records. A fork starts with those of its source. */
  get labels(): Labels {
    this.#labels ??= this.source ? readLabels(this.source.path) : new Map();
    return this.#labels;
  }

  /** An empty text removes the label. */
  label(recordId: string, text: string): void {
    const label = oneLine(this.redactor.text(text), 40);
    if (label) this.labels.set(recordId, label);
    else this.labels.delete(recordId);
    if (this.#path) writeLabels(this.#path, this.labels);
  }

  get title(): string {
    const [header] = this.records;
    const first = header?.type === "session" ? header.title : "";
    return this.#renamedTo ?? (this.source?.id === this.id ? this.source.title : first);
  }

  rename(title: string): void {
    this.#renamedTo = title;
    this.writer.rename(title);
  }

  /** All records, including those that a rewind left behind. */
  get records(): readonly SessionRecord[] {
    return this.writer.records;
  }

  get branch(): SessionRecord[] {
    return branchTo(this.records);
  }

  /** Continues from the last record, or branches off at `parent`. */
  append(entry: Entry, parent?: string): void {
    const subagents = entry.type === "message" || entry.type === "checkpoint" ? this.#subagentNotes.splice(0) : [];
    this.writer.append({ ...this.#withSwitch(entry), ...(subagents.length > 0 && { subagents }) }, parent);
    if (entry.type === "message" && entry.message.role === "user" && entry.message.steers) this.onSteered();
  }

  /** The note is stored as a field of the next message or checkpoint, which earlier releases ignore. */
  noteSubagent(subagent: SubagentNote): void {
    this.#subagentNotes.push(subagent);
  }

  /** The choices are stored as a field of the next message, and take the place of those of every later run. */
  noteSwitch(choices: Choices): void {
    this.#switched = { choices, isStored: false };
  }

  /** The number for the stored output of a command that proffer runs itself. */
  get ownOutputNumber(): number {
    return firstOwnOutputNumber + this.records.length;
  }

  /** The name under `refs/proffer/checkpoint/` for the next save. A session that is not stored needs none. */
  get nextCheckpointName(): string | undefined {
    return this.#path && checkpointName(this.id, this.records);
  }

  /** Records a proposal that a rescue made, so that a rewind can return to it. */
  async keepCheckpoint(git: Git, version: Version | null): Promise<void> {
    const entry = version && (await checkpointFor(git, version, this.records, this.nextCheckpointName));
    if (entry) this.append(entry);
  }

  /** Rebuilds the conversation of the present branch, and closes any calls that a killed process left open. */
  conversation(): Conversation {
    const { branch } = this;
    const { blankBefore, from, summary, clipFirst }: CompactionState =
      branch.findLast((record) => record.type === "context") ?? uncompacted;
    const conversation = new Conversation(
      {
        message: (message) => this.append({ type: "message", message }),
        compaction: (compaction) => this.append({ type: "context", ...compaction }),
      },
      messagesIn(branch),
      { blankBefore, from, summary, clipFirst },
    );
    conversation.closeOpenCalls(
      "This call was interrupted: proffer was killed. It may have run in part, or not at all.",
    );
    this.#tellOfLostSubagents(conversation);
    return conversation;
  }

  #withSwitch(entry: Entry): Entry {
    const switched = this.#switched;
    if (switched && entry.type === "run") return { ...entry, ...switched.choices };
    if (!switched || switched.isStored || entry.type !== "message") return entry;
    switched.isStored = true;
    return { ...entry, switched: switched.choices };
  }

  /** Tells the model of background subagents that died, so that it does not count on their changes. */
  #tellOfLostSubagents(conversation: Conversation): void {
    const notes = [...this.branch.flatMap(subagentNotesOf), ...this.#subagentNotes];
    const reported = new Set(notes.flatMap(({ id, state }) => (state === "reported" ? id : [])));
    const lost = notes.filter(({ id }) => !reported.has(id));
    if (lost.length === 0) return;
    for (const { id } of lost) this.noteSubagent({ id, state: "reported" });
    const heading =
      "These subagents were interrupted and will not report. Do not count on their changes being in your files:";
    conversation.add(note([heading, ...lost.map(({ agent, task }) => `- ${task} (${agent})`)].join("\n")));
  }
}
