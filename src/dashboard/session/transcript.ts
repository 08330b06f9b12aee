/**
 * Joins a session's records and its host's events into one list of entries. The records are the truth. An event adds
 * what they lack, or a draft that stands in for a record until that is stored. The caller gives both in the order in
 * which they happened.
 */

import { attempt } from "../../base/files.ts";
import type { HostEvent } from "../../control/protocol.ts";
import { parseTasks } from "../../customising/tasks.ts";
import { type AssistantMessage, inputTokens, type ToolMessage } from "../../model/messages.ts";
import { looseDiff } from "../../presentation/short-diff.ts";
import type { JobEvent } from "../../session/session-jobs.ts";
import { type SessionRecord, subagentNotesOf } from "../../sessions/records.ts";
import { repaired } from "../../tools/repair.ts";
import { callEntry, entriesOf } from "./entries.ts";
import type { CallEntry, Entry, EntryBody, Job, Task } from "./shapes.ts";

type Call = CallEntry & { key: string };

export class Transcript {
  readonly entries: Entry[] = [];
  readonly subagents = new Map<string, Job>();
  tasks: Task[] = [];
  model = "";
  cost: number | null = null;
  tokens = 0;
  proposal: { run: string; commit: string } | null = null;
  #changedFrom = 0;
  /** The latest call with each id. */
  readonly #calls = new Map<string, Call>();
  readonly #drafts = new Set<Entry>();
  #streaming: Extract<Entry, { kind: "answer" | "thinking" }> | undefined;
  #lastKey = 0;

  /** The number of the first entry that has changed since the last call. It is infinite if none has. */
  takeChange(): number {
    const from = this.#changedFrom;
    this.#changedFrom = Number.POSITIVE_INFINITY;
    return from;
  }

  store(record: SessionRecord): void {
    for (const { id, state, agent = "subagent", task = "" } of subagentNotesOf(record)) {
      const job = { job_id: id, kind: "subagent", name: agent, text: task, step: "", started_at: record.time } as const;
      this.subagents.set(id, {
        ...job,
        ...this.subagents.get(id),
        state: state === "started" ? "stopped" : "finished",
      });
    }
    if (record.type === "run") this.model = record.model || (record.engine ?? "");
    if (record.type === "context") this.#spend(record);
    if (record.type === "checkpoint")
      this.proposal = record.commit ? { run: record.run_id, commit: record.commit } : null;
    if (record.type === "message" && record.message.role === "assistant") this.#storeReply(record.id, record.message);
    if (record.type === "message" && record.message.role === "tool") this.#storeResult(record.id, record.message);
    for (const [at, body] of entriesOf(record).entries()) {
      if (body.kind === "prompt") this.#takeDrafts(({ kind }) => kind === "prompt");
      // A prompt that changed nothing more saves the same commit again.
      if (body.kind === "proposal" && this.#lastProposal?.commit === body.commit) continue;
      this.#add(body, `${record.id}.${at}`);
    }
  }

  hear(event: HostEvent | JobEvent): void {
    switch (event.type) {
      case "prompt_start":
        this.#drafts.add(this.#add({ kind: "prompt", text: event.text, source: event.source }));
        break;
      case "said":
        this.#add({ kind: "prompt", text: event.text, source: "parent" });
        break;
      case "text":
      case "thinking":
        this.#stream(event.type === "text" ? "answer" : "thinking", event.text);
        break;
      case "retry":
        this.#takeDrafts(({ kind }) => kind === "answer" || kind === "thinking");
        break;
      case "turn_complete":
        this.#endStream();
        break;
      case "tool_start":
        if (this.#calls.get(event.id)?.state === "waiting") this.#updateCall(event.id, { state: "running" });
        else this.#drafts.add(this.#addCall(event.id, callEntry(event.args, "running")));
        break;
      case "tool_output":
        if (this.#calls.get(event.id)?.state === "running") this.#updateCall(event.id, { output: event.text });
        break;
      case "tool_finish":
        if (this.#calls.get(event.id)?.state === "running") this.#finishCall(event.id, event.failed, event.preview);
        this.#updateCall(event.id, { elapsedMs: event.elapsed_ms });
        break;
      case "changes":
        if (event.call?.diff) this.#updateCall(event.call.id, { diff: looseDiff(event.call.diff) });
        break;
      case "verify_start":
        this.#addCall("verify", callEntry(["verify", event.command], "running"));
        break;
      case "verify_finish":
        this.#finishCall("verify", !event.passed, event.output);
        break;
      case "tasks":
        this.tasks = event.tasks;
        break;
      case "notice":
        this.#add({ kind: "notice", tone: "warning", text: event.message });
        break;
      case "error":
        this.#add({ kind: "notice", tone: "danger", text: event.message, hint: event.hint });
        break;
      case "result":
      case "attempt_finish":
        this.settle();
        if (this.#lastProposal?.commit === event.commit)
          this.#change(this.#lastProposal, { stat: event.stat?.trim().split("\n").at(-1)?.trim() });
        if (event.status === "cancelled") {
          const text = `Interrupted.${event.commit ? " The work so far is in the proposal." : ""}`;
          this.#add({ kind: "notice", tone: "warning", text });
        }
    }
  }

  /** Makes the remaining drafts final, since no record will replace them. An interrupted reply is such a draft. */
  settle(): void {
    this.#endStream();
    this.#drafts.clear();
  }

  get #lastProposal(): Extract<Entry, { kind: "proposal" }> | undefined {
    return this.entries.findLast((entry) => entry.kind === "proposal");
  }

  #storeReply(id: string, message: AssistantMessage): void {
    this.#spend(message);
    this.model = message.model || this.model;
    const drafts = this.#takeDrafts(({ kind }) => kind !== "prompt");
    for (const [at, part] of message.content.entries()) {
      const key = `${id}.${at}`;
      if (part.type === "text" && part.text.trim()) this.#add({ kind: "answer", text: part.text }, key);
      if (part.type === "thinking" && part.thinking.trim()) this.#add({ kind: "thinking", text: part.thinking }, key);
      if (part.type === "call") this.#addCall(part.id, callEntry(repaired(part).input.args, "waiting"), key);
    }
    // Another agent's calls are stored as they end, so others may still be running.
    for (const draft of drafts) {
      if (draft.kind !== "call" || ![...this.#calls.values()].includes(draft)) continue;
      this.#drafts.add(draft);
      this.#touch(this.entries.push(draft) - 1);
    }
  }

  #storeResult(id: string, { callId, failed, text, image }: ToolMessage): void {
    this.#finishCall(callId, failed, text);
    if (image) this.#updateCall(callId, { images: [`${id}.0`] });
    const call = this.#calls.get(callId);
    if (call?.verb === "tasks" && !failed) this.tasks = attempt(() => parseTasks([call.input ?? ""])) ?? this.tasks;
  }

  #spend({ usage, cost }: Partial<Pick<AssistantMessage, "usage" | "cost">>): void {
    if (usage) this.tokens += inputTokens(usage) + usage.output;
    if (cost !== undefined) this.cost = (this.cost ?? 0) + cost;
  }

  #stream(kind: "answer" | "thinking", text: string): void {
    if (this.#streaming?.kind === kind) this.#change(this.#streaming, { text: this.#streaming.text + text });
    else if (text.trim()) {
      this.#endStream();
      this.#streaming = this.#add({ kind, text, streams: true });
      this.#drafts.add(this.#streaming);
    }
  }

  #endStream(): void {
    if (this.#streaming) this.#change(this.#streaming, { streams: false });
    this.#streaming = undefined;
  }

  #takeDrafts(isWanted: (draft: Entry) => boolean): Entry[] {
    const taken = [...this.#drafts].filter(isWanted);
    for (const draft of taken) {
      const at = this.entries.lastIndexOf(draft);
      this.entries.splice(at, 1);
      this.#touch(at);
      this.#drafts.delete(draft);
      if (draft === this.#streaming) this.#streaming = undefined;
    }
    return taken;
  }

  #addCall(id: string, body: CallEntry, key?: string): Call {
    const call = this.#add(body, key);
    this.#calls.set(id, call);
    return call;
  }

  #finishCall(id: string, failed: boolean, output: string): void {
    this.#updateCall(id, { state: failed ? "failed" : "done", output });
  }

  #updateCall(id: string, news: Partial<CallEntry>): void {
    const call = this.#calls.get(id);
    if (call) this.#change<Call>(call, news);
  }

  #add<T extends EntryBody>(body: T, key = `live-${++this.#lastKey}`): T & { key: string } {
    const entry = { ...body, key };
    this.#touch(this.entries.push(entry) - 1);
    return entry;
  }

  #change<T extends Entry>(entry: T, news: Partial<T>): void {
    Object.assign(entry, news);
    this.#touch(this.entries.lastIndexOf(entry));
  }

  #touch(at: number): void {
    this.#changedFrom = Math.min(this.#changedFrom, at);
  }
}
