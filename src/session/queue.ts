import { onAbort } from "../base/concurrency.ts";

/** Every item is queued, and then either dropped, or started and finished. */
export type Step = "queued" | "start" | "finish" | "dropped";

interface Turn<Item> {
  item: Item;
  cancel: AbortController;
  /** Never rejects. */
  take(): Promise<void>;
  drop(): void;
}

/** Runs a session's actions one at a time, in the order of arrival. Each action has an item that describes it. */
export class Queue<Item> {
  readonly #waiting: Turn<Item>[] = [];
  #running: Turn<Item> | undefined;
  #drained: Promise<void> = Promise.resolve();

  constructor(private readonly tell: (step: Step, item: Item) => void = () => {}) {}

  get busy(): boolean {
    return this.#running !== undefined;
  }

  /** Whether the running item has been cancelled and has yet to reach a safe point. */
  get cancelling(): boolean {
    return this.#running?.cancel.signal.aborted ?? false;
  }

  get running(): Item | null {
    return this.#running?.item ?? null;
  }

  get waiting(): Item[] {
    return this.#waiting.map(({ item }) => item);
  }

  /** Resolves with the action's result, or undefined if it is dropped. `signal` cancels only this action. */
  add<T>(item: Item, action: (signal: AbortSignal) => Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
    let stopListening: (() => void) | undefined;
    return new Promise<T | undefined>((resolve, reject) => {
      const cancel = new AbortController();
      const turn: Turn<Item> = {
        item,
        cancel,
        take: () => (async () => action(cancel.signal))().then(resolve, reject),
        drop: () => {
          this.tell("dropped", item);
          resolve(undefined);
        },
      };
      this.#waiting.push(turn);
      this.tell("queued", item);
      stopListening = signal && onAbort(signal, () => this.#withdraw(turn));
      if (!this.busy) this.#drained = this.#drain();
    }).finally(() => stopListening?.());
  }

  /** Cancels what is running, at a safe point. What waits goes on. */
  interrupt(): void {
    this.#running?.cancel.abort();
  }

  /** Drops what waits, from that place on, and returns it. */
  clear(from = 0): Item[] {
    const turns = this.#waiting.splice(from);
    for (const turn of turns) turn.drop();
    return turns.map(({ item }) => item);
  }

  /** Drops what waits and cancels what runs. Resolves when that has ended. */
  stop(): Promise<void> {
    this.clear();
    this.interrupt();
    return this.idle();
  }

  /** Resolves once nothing runs or waits. */
  async idle(): Promise<void> {
    while (this.busy) await this.#drained;
  }

  #withdraw(turn: Turn<Item>): void {
    const at = this.#waiting.indexOf(turn);
    if (at < 0) turn.cancel.abort();
    else this.#waiting.splice(at, 1)[0]?.drop();
  }

  async #drain(): Promise<void> {
    const turn = this.#waiting.shift();
    if (!turn) return;
    this.#running = turn;
    this.tell("start", turn.item);
    await turn.take();
    this.#running = undefined;
    this.tell("finish", turn.item);
    // The listener may have added another item, and so have started the next turn.
    if (!this.busy) this.#drained = this.#drain();
  }
}
