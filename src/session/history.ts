import { type CompactionState, Conversation, uncompacted } from "../agent/conversation.ts";
import { ProfferError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { oneLine } from "../base/text.ts";
import { branchTo, messagesIn, readRecords } from "../sessions/reader.ts";
import type { SessionRecord } from "../sessions/records.ts";
import type { Redactor } from "../sessions/redact.ts";
import {
  belongsTo,
  findSession,
  latestSession,
  type Project,
  type SessionInfo,
  sessionFile,
} from "../sessions/store.ts";
import { SessionWriter } from "../sessions/writer.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";

/** Which session to work in. */
export type Origin = { kind: "new" } | { kind: "continue" } | { kind: "resume" | "fork"; id: string };

function sourceOf(origin: Origin, data: string, project: Project): SessionInfo | undefined {
  if (origin.kind === "new") return undefined;
  const source = origin.kind === "continue" ? latestSession(data, project) : findSession(data, origin.id);
  if (!source) {
    throw new ProfferError("usage", `There are no sessions for project ${project.project}.`, "Leave out --continue.");
  }
  if (belongsTo(source, project)) return source;
  const message = `Session ${source.id} belongs to another project, ${source.common_dir ?? source.project}.`;
  throw new ProfferError("usage", message, "Change to that repository and run the command again.");
}

/** A session as it is stored, opened for writing. */
export class History {
  readonly id: string;
  /** The session whose messages it starts with. */
  readonly source: SessionInfo | undefined;
  readonly writer: SessionWriter;
  readonly #data: string;

  constructor(
    private readonly context: Context,
    private readonly project: Project,
    origin: Origin,
    private readonly redactor: Redactor,
  ) {
    this.#data = ensureDataFolder(context.folders);
    this.source = sourceOf(origin, this.#data, project);
    this.id = (origin.kind !== "fork" && this.source?.id) || newId();
    this.writer = new SessionWriter(redactor);
  }

  async open(title: string): Promise<void> {
    const { id, source, writer, project, context } = this;
    const stored = !context.settings.noSession;
    if (stored && source?.id === id) await writer.open(source.path, context.env);
    const inherited = source && writer.records.length === 0 ? branchTo(await readRecords(source.path)).slice(1) : [];
    if (stored && source?.id !== id) await writer.open(sessionFile(this.#data, project.project, id), context.env);
    if (writer.records.length > 0) return;
    const header = writer.append({
      type: "session",
      session_id: id,
      project: project.project,
      common_dir: project.commonDir,
      title: oneLine(this.redactor.text(title || (source?.title ?? "")), 72),
      forked_from: source && source.id !== id ? source.id : null,
    });
    writer.adopt(inherited.map((record, at) => (at === 0 ? { ...record, parent: header.id } : record)));
  }

  get branch(): SessionRecord[] {
    return branchTo(this.writer.records);
  }

  /** The present branch, fit to go on with even if the last writer was killed in the middle of a call. */
  conversation(): Conversation {
    const { writer, branch } = this;
    const { blankBefore, from, summary, clipFirst }: CompactionState =
      branch.findLast((record) => record.type === "context") ?? uncompacted;
    const conversation = new Conversation(
      {
        message: (message) => writer.append({ type: "message", message }),
        compaction: (compaction) => writer.append({ type: "context", ...compaction }),
      },
      messagesIn(branch),
      { blankBefore, from, summary, clipFirst },
    );
    conversation.closeOpenCalls(
      "This call was interrupted: proffer was killed. It may have run in part, or not at all.",
    );
    return conversation;
  }
}
