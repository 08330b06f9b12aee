/** Follows one session for the pages that show it: its file always, and its host while there is one. */
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { inBackground, onAbort, pause } from "../../base/concurrency.ts";
import { attempt } from "../../base/files.ts";
import { Client } from "../../control/client.ts";
import type { PlacedEvent, Status } from "../../control/protocol.ts";
import { findSession, type SessionInfo } from "../../sessions/store.ts";
import { shortened } from "./entries.ts";
import { newsFrom } from "./host-news.ts";
import { RecordFeed } from "./record-feed.ts";
import type { Job, SessionState, SessionUpdate, Stretch } from "./shapes.ts";
import type { Transcript } from "./transcript.ts";

/** The first page is short, so that it is drawn quickly. */
const pageLengths = { first: 50, later: 150 };
const hostIntervalMs = 300;
const patienceMs = 2000;
const all = Number.POSITIVE_INFINITY;

export class Watch {
  readonly feed: RecordFeed;
  /** Resolves once the transcript has caught up. */
  readonly ready: Promise<unknown>;
  readonly stop = new AbortController();
  /** Undefined for a session with `--no-session`. */
  readonly info: SessionInfo | undefined;
  /** The live session's worktree. */
  worktree: string | undefined;
  readonly #news = new EventEmitter().setMaxListeners(0);
  #failure: unknown;
  #status: Status | undefined;
  #jobs: Job[] = [];
  #isSuspended = false;
  /** The host serves every attempt of its run, and this is the number of ours. */
  #attempt: number | undefined;
  /** For each open page, the number of the first entry that has changed since that page was last updated. */
  readonly #pages = new Set<{ from: number }>();
  /** What the pages are told. The feed's transcript may be a newer one that is still catching up. */
  #shown: Transcript;

  constructor(
    private readonly data: string,
    readonly id: string,
  ) {
    const found = attempt(() => findSession(data, id));
    this.info = found?.id === id ? found : undefined;
    this.feed = new RecordFeed(this.info?.path);
    this.#shown = this.feed.transcript;
    this.ready = inBackground(once(this.#news, "news"));
    this.#follow().catch((error) => {
      this.#failure = error;
      if (this.#news.listenerCount("error") > 0) this.#news.emit("error", error);
    });
  }

  get transcript(): Transcript {
    return this.#shown;
  }

  get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  get state(): SessionState {
    const { model, cost, tokens, tasks, proposal, subagents, entries } = this.#shown;
    const status = this.#status;
    const jobs = new Map([...subagents, ...this.#jobs.map((job) => [job.job_id, job] as const)]);
    const firstPrompt = entries.find((entry) => entry.kind === "prompt")?.text.slice(0, 72);
    let live: SessionState["live"] = null;
    if (status) {
      const { front_end, state, step, since, queue, steering = [], questions } = status;
      live = { front_end, state, step, since, queue, steering, questions };
    }
    return {
      title: status?.title || this.info?.title || (firstPrompt ?? ""),
      project: this.info?.project ?? "",
      ...{ model: model || (status?.model ?? ""), cost, tokens, tasks, live },
      proposal: proposal?.run ?? null,
      jobs: [...jobs.values()],
      isSuspended: this.#isSuspended,
    };
  }

  /** The page of entries that ends before this number. */
  before(end: number, length = pageLengths.later): Stretch {
    const from = Math.max(0, end - length);
    return { from, entries: this.#shown.entries.slice(from, end).map(shortened) };
  }

  /** A snapshot, and then a patch whenever something has changed. A slow reader gets fewer and larger patches. */
  async *updates(signal: AbortSignal): AsyncGenerator<SessionUpdate> {
    await this.ready;
    const page = { from: all };
    let known: { transcript: Transcript; state: string } | undefined;
    this.#pages.add(page);
    try {
      while (!signal.aborted) {
        if (this.hasFailed) throw this.#failure;
        const [transcript, state, { length }] = [this.#shown, this.state, this.#shown.entries];
        const [last, from] = [known, page.from];
        [known, page.from] = [{ transcript, state: JSON.stringify(state) }, all];
        const changed = known.state === last?.state ? undefined : state;
        if (transcript !== last?.transcript || length - from > pageLengths.later) {
          yield structuredClone({ isSnapshot: true, state, ...this.before(length, pageLengths.first) });
        } else if (changed || from < all) {
          const entries = transcript.entries.slice(from).map(shortened);
          yield structuredClone({ isSnapshot: false, state: changed, from: Math.min(from, length), entries });
        } else await once(this.#news, "news", { signal }).catch(() => {});
      }
    } finally {
      this.#pages.delete(page);
    }
  }

  #publish(): void {
    this.#shown = this.feed.transcript;
    const from = this.#shown.takeChange();
    for (const page of this.#pages) page.from = Math.min(page.from, from);
    this.#news.emit("news");
  }

  async #follow(): Promise<void> {
    const { signal } = this.stop;
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      const client = await Client.connect(this.data, this.id).catch((error) => {
        // The id belongs to neither a stored session nor a live one.
        if (isFirst && !this.info) throw error;
      });
      if (client) {
        const stopListening = onAbort(signal, () => client.close());
        await this.#followHost(client).finally(() => {
          stopListening();
          client.close();
        });
      }
      [this.#status, this.#jobs, this.worktree, this.#attempt] = [undefined, [], undefined, undefined];
      await this.#showRecords({ isSuspended: false });
      await pause(hostIntervalMs, signal);
    }
  }

  async #showRecords({ isSuspended }: { isSuspended: boolean }): Promise<void> {
    await this.feed.giveUpTo(all);
    this.feed.transcript.settle();
    this.#isSuspended = isSuspended;
    this.#publish();
  }

  /** The host replays all its events, each of which says how many records came before it. */
  async #followHost(client: Client): Promise<void> {
    const answered = client.ask("status").catch(() => undefined);
    if ((await Promise.race([answered, sleep(patienceMs, "late", { ref: false })])) === "late")
      await this.#showRecords({ isSuspended: true });
    const first = await answered;
    if (!first || first.state === "closed") return;
    // A host of an earlier release does not say where its events lie among the records, so only the records are shown.
    const isPlaced = first.stored !== undefined;
    if (isPlaced) this.feed.restart();
    // With several attempts, the status and the jobs are the first one's.
    const isOurs = first.session_id === this.id;
    const unplaced: PlacedEvent[] = [];
    for await (const news of newsFrom(client, isPlaced ? { brief: this.info !== undefined } : undefined)) {
      if (news.kind === "event") await this.#hear(news.event, unplaced);
      else if (news.kind === "jobs") this.#jobs = isOurs ? news.jobs : [];
      else {
        const { status } = news;
        if (isOurs || !isPlaced) await this.#place(unplaced, status.stored ?? all);
        if (isOurs) this.worktree = status.worktree ?? undefined;
        [this.#status, this.#isSuspended] = [status, false];
        this.#publish();
      }
    }
  }

  async #hear(event: PlacedEvent, unplaced: PlacedEvent[]): Promise<void> {
    const attemptNumber = "attempt_number" in event ? event.attempt_number : undefined;
    if (event.type === "session" && event.session_id === this.id)
      [this.#attempt, this.worktree] = [attemptNumber, event.worktree];
    if (attemptNumber !== this.#attempt) return;
    // The UI starts its first prompt before it has a session. By the time that is placed, the prompt may be stored.
    if (event.type === "prompt_start" && event.stored === undefined) return;
    unplaced.push(event);
    if (event.stored !== undefined)
      await this.#place(unplaced, event.stored, event.type === "text" || event.type === "thinking");
    // Without a file, no record will ever take the place of a draft.
    if (!this.info && event.type === "turn_complete") this.feed.transcript.settle();
  }

  async #place(events: PlacedEvent[], stored: number, stopsAtReply = false): Promise<void> {
    await this.feed.giveUpTo(stored, stopsAtReply);
    for (const event of events.splice(0)) this.feed.transcript.hear(event);
  }
}

/** Pages that show the same session share one watch, so that they agree on the numbers of its entries. */
export class Watches {
  readonly #open = new Map<string, { watch: Watch; users: number }>();

  constructor(private readonly data: string) {}

  /** The watch ends when its last user has called `release`. */
  take(id: string): { watch: Watch; release(): void } {
    const known = this.#open.get(id);
    const shared = known && !known.watch.hasFailed ? known : { watch: new Watch(this.data, id), users: 0 };
    this.#open.set(id, shared);
    shared.users++;
    const release = (): void => {
      if (--shared.users > 0) return;
      shared.watch.stop.abort();
      if (this.#open.get(id) === shared) this.#open.delete(id);
    };
    return { watch: shared.watch, release };
  }

  async using<T>(id: string, action: (watch: Watch) => T | Promise<T>): Promise<T> {
    const { watch, release } = this.take(id);
    try {
      await watch.ready;
      return await action(watch);
    } finally {
      release();
    }
  }
}
