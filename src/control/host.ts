import { exactLine, firstBytes, jsonLine, oneLine } from "../base/text.ts";
import { wordsOf } from "../model/messages.ts";
import type { RunEvent, RunResult, SessionEvent } from "../session/events.ts";
import type { Queued, QueueEvent } from "../session/prompt-queue.ts";
import type { Session } from "../session/session.ts";
import type { Redactor } from "../sessions/redact.ts";
import type { Controls } from "./controls.ts";
import { EventLog } from "./event-log.ts";
import type { Outbox } from "./outbox.ts";
import { type HostEvent, protocolVersion, type Status } from "./protocol.ts";
import { StreamedSpans } from "./streamed-spans.ts";

interface HostOptions {
  /** A private folder. */
  logFolder: string;
  redactor(): Redactor;
  controls: Controls;
  listener?(event: HostEvent): void;
}

const excerptBytes = 200;
/** Streamed text comes in small pieces, and a write to every client for each of them would slow the run. */
const gatherMs = 10;

/** Returns the `step` of the status after this event, or undefined if it stays the same. */
function stepAfter(event: RunEvent): string | undefined {
  if (event.type === "tool_start") return event.summary;
  if (event.type === "verify_start") return `verify ${exactLine(event.command, 160)}`;
  if (event.type === "retry") return `retry: ${oneLine(event.reason, 160)}`;
  if (event.type === "text") return "writing";
  return event.type === "tool_finish" || event.type === "verify_finish" ? "thinking" : undefined;
}

/** Keeps a session's events and status for its clients. `serve`, `rpc`, `-p` and the UI differ only in their controls. */
export class Host {
  readonly log: EventLog;
  readonly spans = new StreamedSpans();
  readonly controls: Controls;
  readonly outboxes = new Set<Outbox>();
  #onClosed!: () => void;
  /** Resolves once `closed` has been sent. */
  readonly closed = new Promise<void>((resolve) => {
    this.#onClosed = resolve;
  });
  phase: "open" | "closing" | "closed" = "open";
  /** The front end sets this before it lets a client connect. Events may arrive earlier. */
  session!: Session;
  /** With `--attempts`, the sessions of the other attempts. */
  readonly others: Session[] = [];
  lastResult: RunResult | null = null;
  /** The latest run of each session. With `--attempts`, a host hears of several sessions. */
  readonly #runs = new Map<string, SessionEvent & { attempt_number?: number }>();
  #keptWorktree: string | null = null;
  #prompts = 0;
  #step = "thinking";
  #since = new Date();

  #flushTimer: NodeJS.Timeout | undefined;

  constructor(private readonly options: HostOptions) {
    this.log = new EventLog(options.logFolder);
    this.controls = options.controls;
  }

  get status(): Status {
    const { id, model, meter, proposalRef, questions, history, worker } = this.session;
    const { frontEnd, running, waiting, busy } = this.controls;
    const run = this.#runs.get(id) as SessionEvent;
    const excerpt = (prompt: Queued): Queued => {
      const clean = this.#redacted(prompt);
      return { ...clean, text: firstBytes(clean.text, excerptBytes) };
    };
    return {
      protocol: protocolVersion,
      session_id: id,
      front_end: frontEnd,
      state: this.phase === "open" ? (busy ? "busy" : "idle") : this.phase,
      title: oneLine(this.options.redactor().text(history.title || (running?.text ?? "")), 72),
      step: running ? this.#step : "",
      since: this.#since.toISOString(),
      common_dir: history.project.commonDir,
      running: running && excerpt(running),
      queue: waiting.map(excerpt),
      steering: (worker.steering ?? []).map((message) =>
        firstBytes(this.options.redactor().text(wordsOf(message)), excerptBytes),
      ),
      questions: this.options.redactor().data(questions.open),
      prompts: this.#prompts,
      stored: history.records.length,
      model,
      sandbox: run.sandbox,
      run_id: run.run_id,
      worktree: this.phase === "closed" ? this.#keptWorktree : run.worktree,
      proposal_ref: proposalRef ?? (busy ? (this.lastResult?.proposal_ref ?? null) : null),
      kept: this.session.keptFromBackground(),
      usage: meter.usage,
      cost: meter.cost,
      last_result: this.lastResult,
      resume_arguments: this.session.followUpArguments,
      attached: [...this.outboxes].filter(({ attached }) => attached).length,
      pid: process.pid,
    };
  }

  /** Whether a client is following the events. */
  get isWatched(): boolean {
    return [...this.outboxes].some(({ attached }) => attached);
  }

  get canAsk(): boolean {
    return !!this.controls.holdsQuestions || [...this.outboxes].some(({ answersQuestions }) => answersQuestions);
  }

  /** Notes that a client can no longer answer. If it was the last one that could, open questions are answered no. */
  stopAsking(outbox: Outbox): void {
    if (!outbox.answersQuestions) return;
    outbox.answersQuestions = false;
    const { questions } = this.session;
    if (!this.canAsk) for (const { question_id } of questions.open) questions.answer(question_id, { yes: false });
  }

  /** Takes an event that the session's reporter has already redacted. */
  onRunEvent(event: RunEvent): void {
    if (event.type === "session") this.#runs.set(event.session_id, event);
    this.#step = stepAfter(event) ?? this.#step;
    if (event.type === "result") {
      this.#since = new Date();
      this.#prompts++;
      this.lastResult = { ...event, patch: null };
    }
    this.#publish({ ...event, prompt_id: this.controls.running?.prompt_id });
  }

  onQueueEvent(event: QueueEvent): void {
    if (event.type === "prompt_start") {
      this.#step = "thinking";
      this.#since = new Date();
    }
    this.#publish({ type: event.type, ...this.#redacted(event) });
  }

  /** Sends `closed`, the last event of all. */
  close(reason: string, keptWorktree: string | null = null): void {
    this.phase = "closed";
    this.#keptWorktree = keptWorktree;
    this.#publish({ type: "closed", reason, proposal_ref: this.session.proposalRef });
    this.#onClosed();
  }

  #redacted({ prompt_id, source, text }: Queued): Queued {
    return { prompt_id, ...this.options.redactor().data({ source, text }) };
  }

  /** The session that an event is about. There is none for the events that come while it is being opened. */
  #sessionOf(event: HostEvent): Session | undefined {
    const attempt = "attempt_number" in event ? event.attempt_number : undefined;
    const session: Session | undefined = this.session;
    if (!session || attempt === undefined) return session;
    return [session, ...this.others].find(({ id }) => this.#runs.get(id)?.attempt_number === attempt);
  }

  #publish(event: HostEvent): void {
    const stored = this.#sessionOf(event)?.history.records.length;
    const start = this.log.size;
    this.log.append(jsonLine({ jsonrpc: "2.0", method: "event", params: { ...event, stored } }));
    this.spans.note(event, { start, end: this.log.size }, stored);
    this.options.listener?.(event);
    if (this.outboxes.size === 0) return;
    this.#flushTimer ??= setTimeout(() => {
      this.#flushTimer = undefined;
      for (const outbox of this.outboxes) outbox.flush();
    }, gatherMs);
  }
}
