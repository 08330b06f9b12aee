import { inBackground } from "../base/concurrency.ts";
import { exitCodes, ProfferError } from "../base/errors.ts";
import { blankResult } from "../session/events.ts";
import { PromptQueue, type Queued, type QueueEvent } from "../session/prompt-queue.ts";
import type { Answer } from "../session/questions.ts";
import { Reporter } from "../session/reporter.ts";
import { leftUnsaved } from "../session/result.ts";
import { type Prompt, Session, type SessionOptions } from "../session/session.ts";
import type { Controls, Extras, Finished } from "./controls.ts";
import { Host } from "./host.ts";
import type { Answers, HostEvent, Interrupted, Obstacle, Sent, Status, Steered } from "./protocol.ts";

interface ServedOptions extends Omit<SessionOptions, "mode"> {
  /** A private folder. */
  logFolder: string;
  handsOver?: boolean;
  listener(event: HostEvent): void;
}

/** Holds the place of a sync, a rewind or a hand-over in the queue. Clients never see it, and real prompts count from 1. */
const placeholder: Queued = { prompt_id: 0, source: "", text: "" };
const isPrompt = ({ prompt_id }: Queued): boolean => prompt_id !== placeholder.prompt_id;

interface Steering extends Extras {
  task: string;
  source: string;
  /** Set by an interrupt that also clears the queue. */
  dropped?: boolean;
  resolve(finished: Promise<Finished>): void;
}

/** The session of `agent serve` or `agent rpc`, which is driven by its clients alone. */
export class ServedSession implements Controls {
  readonly frontEnd = "serve";
  readonly host: Host;
  readonly reporter: Reporter;
  /** The session's first events are held back until this is called. */
  readonly announce: () => void;
  /** Resolves when the session is closed. */
  readonly closed: Promise<void>;
  /** Runs while this process still holds the session's lock, so that it cannot undo what the next host does. */
  beforeRelease: () => void = () => {};
  #queue: PromptQueue | undefined;
  /** The result of each prompt that is queued or running, by its id. */
  readonly #results = new Map<number, Promise<Finished>>();
  /** The ids of the queued or running prompts whose questions wait without a client. */
  readonly #holding = new Set<number>();
  /** The steering messages for the running prompt, oldest first. */
  readonly #steering: Steering[] = [];
  #close!: (reason: string) => void;
  #idleTimer: NodeJS.Timeout | undefined;
  readonly #handsOver: boolean;

  private constructor(options: ServedOptions) {
    this.#handsOver = options.handsOver ?? false;
    this.reporter = new Reporter(options, (event) => this.host.onRunEvent(event));
    this.announce = this.reporter.hold();
    this.host = new Host({ ...options, controls: this, redactor: () => this.reporter.redactor });
    this.closed = new Promise<string>((resolve) => {
      this.#close = resolve;
    }).then((reason) => this.#end(reason));
  }

  static async open(options: ServedOptions): Promise<ServedSession> {
    const served = new ServedSession(options);
    const { host, reporter } = served;
    const settings = { ...options.settings, json: true };
    host.session = await Session.open({ ...options, settings, mode: "serve", keepsJobs: true }, reporter);
    host.session.questions.canBeAnswered = () => host.canAsk;
    host.session.showOutputWhile(() => host.isWatched || served.holdsQuestions);
    served.#queue = new PromptQueue(host.session, (event) => served.#onQueueEvent(event));
    return served;
  }

  get busy(): boolean {
    return this.#queue?.busy ?? false;
  }

  get running(): Queued | null {
    const running = this.#queue?.running;
    return running && isPrompt(running) ? running : null;
  }

  get waiting(): Queued[] {
    return this.#queue?.waiting.filter(isPrompt) ?? [];
  }

  get holdsQuestions(): boolean {
    return this.#holding.has(this.running?.prompt_id ?? placeholder.prompt_id);
  }

  send(prompt: Pick<Prompt, "task" | "source"> & Extras): Sent & { finished: Promise<Finished> } {
    const ahead = this.waiting.length + Number(this.running !== null);
    const { id: prompt_id, result } = this.#openQueue().send(prompt);
    const finished = inBackground(result.then((ended) => ({ ...ended, prompt_id })));
    this.#results.set(prompt_id, finished);
    if (prompt.holdsQuestions) this.#holding.add(prompt_id);
    return { prompt_id, ahead, finished };
  }

  steer(task: string, source: string, extras: Extras = {}): Steered & { finished: Promise<Finished> } {
    const { running, host } = this;
    if (host.phase === "open" && running && host.session.steer(task, source, extras.attachments)) {
      const finished = new Promise<Finished>((resolve) => this.#steering.push({ task, source, ...extras, resolve }));
      return { steered: true, prompt_id: running.prompt_id, ahead: 0, finished };
    }
    const sent = this.send({ task, source, ...extras });
    return { steered: false, ...sent, finished: sent.finished.then((result) => ({ ...result, steered: false })) };
  }

  sync(): Promise<Answers["sync"]> {
    return this.#takeTurn("sync", (signal) => this.host.session.sync(signal));
  }

  rewind(id: string): Promise<Status> {
    const { host } = this;
    return this.#takeTurn("rewind", async (signal) => {
      await host.session.rewind(id, signal);
      // The last result describes work that has now been undone. It stays if it names a worktree with unsaved work.
      if (!leftUnsaved(host.lastResult)) host.lastResult = null;
      return { ...host.status, state: this.#queue?.waiting.length ? "busy" : "idle" };
    });
  }

  answer(questionId: number, answer: Answer): boolean {
    return this.host.session.questions.answer(questionId, answer);
  }

  interrupt(clear: boolean): Interrupted {
    const dropped = (clear && this.#queue?.clear().filter(isPrompt)) || [];
    if (clear) for (const steering of this.#steering) steering.dropped = true;
    const interrupted = this.running?.prompt_id ?? null;
    this.#queue?.interrupt();
    return { interrupted, dropped: dropped.map(({ prompt_id }) => prompt_id) };
  }

  /** Drops what waits, cancels what runs, and closes the session once the proposal is saved. */
  quit(reason: string): Promise<void> {
    if (this.host.phase === "open") this.host.phase = "closing";
    this.interrupt(true);
    this.#close(reason);
    return this.closed;
  }

  async handOver(): Promise<Obstacle | null> {
    if (!this.#handsOver) return "served";
    if (this.host.session.questions.open.length > 0) return "question";
    if (this.busy) return "busy";
    if (leftUnsaved(this.host.lastResult)) return "unsaved";
    // The check has a turn in the queue and quits within it, so a prompt that arrives meanwhile is never dropped.
    const obstacle = await this.#takeTurn("hand-over", async () => {
      const found = (await this.#backgroundWork()) ?? (this.#queue?.waiting.length ? "busy" : null);
      if (!found) void this.quit("another process took it over");
      return found;
    });
    if (!obstacle) await this.closed;
    return obstacle;
  }

  async quitWhenDone(reason: string): Promise<void> {
    await this.#queue?.idle();
    return this.quit(reason);
  }

  /** Only queued work counts as activity, so that a forgotten watcher does not keep the worktree for ever. */
  quitWhenIdleFor(seconds: number): void {
    const check = (): void => void (this.busy || this.quit(`it was idle for ${seconds} s`));
    this.#idleTimer = setTimeout(check, Math.min(seconds * 1000, 2 ** 31 - 1));
  }

  /** Closing would end the background commands, and keep their latest changes out of the session's proposal. */
  async #backgroundWork(): Promise<Obstacle | undefined> {
    const workspace = this.host.session.workspace();
    if (!workspace) return undefined;
    if ((await workspace.tools.jobs()).length > 0) return "jobs";
    return (await workspace.hasUnsavedWork()) ? "changes" : undefined;
  }

  #openQueue(): PromptQueue {
    if (this.#queue && this.host.phase === "open") return this.#queue;
    const hint = `Start it again with: proffer agent serve ${this.host.session.followUpArguments}`;
    throw new ProfferError("failed", "The session is closing.", hint);
  }

  async #takeTurn<T>(name: string, action: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const done = await this.#openQueue().add(placeholder, action);
    if (done !== undefined) return done;
    throw new ProfferError("cancelled", `The ${name} was dropped from the queue before it began.`, "Ask for it again.");
  }

  #onQueueEvent(event: QueueEvent): void {
    this.#idleTimer?.refresh();
    if (!isPrompt(event)) return;
    this.host.onQueueEvent(event);
    if (event.type === "prompt_finish") this.#settleSteering(this.#results.get(event.prompt_id) as Promise<Finished>);
    if (event.type !== "prompt_finish" && event.type !== "prompt_dropped") return;
    this.#results.delete(event.prompt_id);
    this.#holding.delete(event.prompt_id);
  }

  /** When a prompt has finished, queues each steering message that the model did not get as a prompt of its own. */
  #settleSteering(result: Promise<Finished>): void {
    const all = this.#steering.splice(0);
    const delivered = all.length - this.host.session.takeUndeliveredSteering().length;
    const settle = async ({ dropped, ...prompt }: Steering, at: number): Promise<Finished> => {
      if (at < delivered) return { ...(await result), steered: true };
      if (!dropped) return { ...(await this.send(prompt).finished), steered: false };
      const { session_id, prompt_id } = await result;
      return { ...blankResult(exitCodes.cancelled), session_id, prompt_id, steered: false };
    };
    for (const [at, steering] of all.entries()) steering.resolve(settle(steering, at));
  }

  async #end(reason: string): Promise<void> {
    await this.#queue?.idle();
    clearTimeout(this.#idleTimer);
    this.beforeRelease();
    this.host.close(reason, await this.host.session.close());
  }
}
