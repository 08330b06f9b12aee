import { inBackground } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { firstBytes, jsonLine } from "../base/text.ts";
import type { RunEvent, RunResult, SessionEvent } from "../session/events.ts";
import { PromptQueue, type Queued, type Request } from "../session/prompt-queue.ts";
import { Reporter } from "../session/reporter.ts";
import { Session, type SessionOptions } from "../session/session.ts";
import { EventLog } from "./event-log.ts";
import type { Outbox } from "./outbox.ts";
import { type HostEvent, type Interrupted, protocolVersion, type Sent, type Status } from "./protocol.ts";

interface HostOptions extends Omit<SessionOptions, "mode"> {
  /** A private folder. */
  logFolder: string;
  listener(event: HostEvent): void;
}

const excerptBytes = 200;
/** Streamed text comes in crumbs, and a write to every client for each would slow the run. */
const gatherMs = 10;

/** One session with its queue, and the clients that watch it. */
export class Host {
  readonly log: EventLog;
  readonly outboxes = new Set<Outbox>();
  /** Resolves when the session is closed. */
  readonly closed: Promise<void>;
  /** Is called while the session is still this host's alone, so that it cannot undo what the next host does. */
  beforeRelease: () => void = () => {};
  readonly #reporter: Reporter;
  #queue!: PromptQueue;
  #session!: Session;
  #run!: SessionEvent;
  #phase: "open" | "closing" | "closed" = "open";
  #close!: (reason: string) => void;
  #kept: string | null = null;
  #prompts = 0;
  #lastResult: RunResult | null = null;
  #flushTimer: NodeJS.Timeout | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  private constructor(private readonly options: HostOptions) {
    this.log = new EventLog(options.logFolder);
    this.#reporter = new Reporter(options, (event) => this.#hear(event));
    this.closed = new Promise<string>((resolve) => {
      this.#close = resolve;
    }).then((reason) => this.#end(reason));
  }

  static async open(options: HostOptions): Promise<Host> {
    const host = new Host(options);
    const settings = { ...options.settings, json: true };
    host.#session = await Session.open({ ...options, settings, mode: "serve" }, host.#reporter);
    host.#queue = new PromptQueue(host.#session, (event) => {
      host.#idleTimer?.refresh();
      host.#tell({ ...event, ...host.#redacted(event) });
    });
    return host;
  }

  get status(): Status {
    const { history, meter, proposalRef, agent } = this.#session;
    const { running, waiting, busy } = this.#queue;
    const excerpt = (prompt: Queued): Queued => {
      const clean = this.#redacted(prompt);
      return { ...clean, text: firstBytes(clean.text, excerptBytes) };
    };
    return {
      protocol: protocolVersion,
      session_id: history.id,
      state: this.#phase === "open" ? (busy ? "busy" : "idle") : this.#phase,
      running: running && excerpt(running),
      queue: waiting.map(excerpt),
      prompts: this.#prompts,
      model: agent.budget.model.gateway.model,
      sandbox: this.#run.sandbox,
      run_id: this.#run.run_id,
      worktree: this.#phase === "closed" ? this.#kept : this.#run.worktree,
      proposal_ref: proposalRef ?? (busy ? (this.#lastResult?.proposal_ref ?? null) : null),
      usage: meter.usage,
      cost: meter.cost,
      last_result: this.#lastResult,
      attached: [...this.outboxes].filter(({ attached }) => attached).length,
      pid: process.pid,
    };
  }

  /** For a session whose id others have been given: they can resume it even if it ends before any prompt. */
  keepSession(): void {
    this.#session.history.writer.keptWhenEmpty = true;
  }

  send(request: Request): Sent & { result: Promise<RunResult> } {
    if (this.#phase !== "open") {
      const hint = `Start it again with: proffer agent serve --resume ${this.#session.history.id}`;
      throw new ProfferError("failed", "The session is closing.", hint);
    }
    const ahead = this.#queue.waiting.length + Number(this.#queue.busy);
    const { id, result } = this.#queue.send(request);
    return { prompt_id: id, ahead, result: inBackground(result) };
  }

  interrupt(clear: boolean): Interrupted {
    const dropped = clear ? this.#queue.clear().map(({ prompt_id }) => prompt_id) : [];
    const interrupted = this.#queue.running?.prompt_id ?? null;
    this.#queue.interrupt();
    return { interrupted, dropped };
  }

  /** Drops what waits, cancels what runs, and closes the session once the proposal is saved. */
  quit(reason: string): Promise<void> {
    if (this.#phase === "open") this.#phase = "closing";
    this.interrupt(true);
    this.#close(reason);
    return this.closed;
  }

  async quitWhenDone(reason: string): Promise<void> {
    await this.#queue.idle();
    return this.quit(reason);
  }

  /** Only prompts count as activity: a watcher that was forgotten must not keep the worktree for ever. */
  quitWhenIdleFor(seconds: number): void {
    const check = (): void => void (this.#queue.busy || this.quit(`it was idle for ${seconds} s`));
    this.#idleTimer = setTimeout(check, Math.min(seconds * 1000, 2 ** 31 - 1));
  }

  async #end(reason: string): Promise<void> {
    await this.#queue.idle();
    clearTimeout(this.#idleTimer);
    this.beforeRelease();
    this.#kept = await this.#session.close();
    this.#phase = "closed";
    this.#tell({ type: "closed", reason, proposal_ref: this.status.proposal_ref });
  }

  #redacted({ prompt_id, source, text }: Queued): Queued {
    return { prompt_id, ...this.#reporter.redactor.data({ source, text }) };
  }

  #hear(event: RunEvent): void {
    if (event.type === "session") this.#run = event;
    if (event.type === "result") {
      this.#prompts++;
      this.#lastResult = { ...event, patch: null };
    }
    // While the session opens there is no queue yet.
    this.#tell({ ...event, prompt_id: this.#queue?.running?.prompt_id });
  }

  #tell(event: HostEvent): void {
    this.log.append(jsonLine({ jsonrpc: "2.0", method: "event", params: event }));
    this.options.listener(event);
    this.#flushTimer ??= setTimeout(() => {
      this.#flushTimer = undefined;
      for (const outbox of this.outboxes) outbox.flush();
    }, gatherMs);
  }
}
