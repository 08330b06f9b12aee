import { setTimeout as sleep } from "node:timers/promises";

/** Like `Promise.all`, but waits for every step before it rejects, so that cleanup cannot race with any of them. */
export async function together<const T extends readonly unknown[]>(
  steps: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}

/** Calls `work` for each item, with at most `atOnce` calls running at a time. */
export async function forEachConcurrently<T>(
  items: readonly T[],
  atOnce: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const queue = items.values();
  const worker = async (): Promise<void> => {
    for (const item of queue) await work(item);
  };
  await together(Array.from({ length: atOnce }, worker));
}

/** Marks a promise as one that is awaited later, so that an early failure is not an unhandled rejection. */
export function inBackground<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

/** Calls `action` when `signal` aborts, or immediately if it already has. Returns a function that unsubscribes. */
export function onAbort(signal: AbortSignal, action: () => void): () => void {
  if (signal.aborted) action();
  else signal.addEventListener("abort", action, { once: true });
  return () => signal.removeEventListener("abort", action);
}

/**
 * Returns a signal that aborts with `signal` or after `ms`. It avoids `AbortSignal.timeout`, which Node
 * garbage-collects before it fires if only `AbortSignal.any` refers to it.
 */
export function withTimeout(signal: AbortSignal, ms: number): AbortSignal {
  const timeout = new AbortController();
  setTimeout(
    () => timeout.abort(new DOMException("It took too long.", "TimeoutError")),
    Math.min(ms, 2 ** 31 - 1),
  ).unref();
  return AbortSignal.any([signal, timeout.signal]);
}

/** Waits for `ms`, or until `signal` aborts. It never rejects. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => {});

/** Settles as `work` does, but rejects with the signal's reason as soon as that aborts. */
export function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject).finally(onAbort(signal, () => reject(signal.reason)));
  });
}
