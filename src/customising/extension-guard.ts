/** Runs one extension's code, and turns a throw or a hang into a notice that names its file and line. */
import { AsyncLocalStorage } from "node:async_hooks";
import { pathToFileURL } from "node:url";
import { unlessAborted } from "../base/concurrency.ts";
import { messageOf, ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Asking } from "./extension-api.ts";

type Action<C, T> = (context: C) => T | Promise<T>;

/** Holds the running extension's error reporter, so that a throw in its timer or promise does not end the process. */
const errorReporter = new AsyncLocalStorage<(error: unknown) => void>();

function onUncaught(error: unknown): void {
  const report = errorReporter.getStore();
  if (report) report(error);
  else if (process.listenerCount("uncaughtException") === 1) throw error;
}

export function catchStrayErrors(): void {
  if (!process.listeners("uncaughtException").includes(onUncaught)) process.on("uncaughtException", onUncaught);
}

class GivenUp extends Error {
  constructor(ms: number) {
    super(`it was still running after ${ms / 1000} s, and was given up`);
  }
}

/** Rejects after `ms`. Unlike `AbortSignal.timeout`, its timer keeps the process alive if `work` never settles. */
export function withTimeLimit<T>(ms: number, work: Promise<T>): Promise<T> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(new GivenUp(ms)), ms);
  return unlessAborted(timeout.signal, work).finally(() => clearTimeout(timer));
}

/** Gives up after `ms`. The timer stops while the action waits for the user or for a `call`, and then restarts. */
function withPatience<C extends Asking, T>(ms: number, context: C, action: Action<C, T>): Promise<T> {
  const timeout = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let waiting = 0;
  const addWaiting = (change: number): void => {
    clearTimeout(timer);
    waiting += change;
    if (waiting === 0) timer = setTimeout(() => timeout.abort(new GivenUp(ms)), Math.min(ms, 2 ** 31 - 1));
  };
  const untimed =
    (ask: (...args: unknown[]) => Promise<unknown>) =>
    async (...args: unknown[]): Promise<unknown> => {
      addWaiting(1);
      try {
        return await ask(...args);
      } finally {
        addWaiting(-1);
      }
    };
  const members = Object.entries(context).map(([name, one]) => [name, typeof one === "function" ? untimed(one) : one]);
  const signal = AbortSignal.any([timeout.signal, ...(context.signal ? [context.signal] : [])]);
  addWaiting(0);
  const work = (async () => action({ ...Object.fromEntries(members), signal }))();
  return unlessAborted(signal, work).finally(() => addWaiting(1));
}

export class Guard {
  readonly #reported = new Set<string>();

  /** The extension at `path`, in `folder`, runs from `copy`. */
  constructor(
    private readonly place: { folder: string; copy: string; path: string },
    private readonly notify: (message: string) => void,
  ) {}

  /** Runs `action`. If it fails, the user is notified and the promise rejects with the same message. */
  run<T>(action: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    return errorReporter
      .run(this.#report, async () => action())
      .catch((cause) => {
        const message = signal?.aborted ? "Cancelled." : this.#report(cause);
        throw new ProfferError(signal?.aborted ? "cancelled" : "failed", message, "Fix or remove it.", { cause });
      });
  }

  within<C extends Asking, T>(ms: number, context: C, action: Action<C, T>): Promise<T> {
    return this.run(() => withPatience(ms, context, action), context.signal);
  }

  /** Wraps a hook that is not essential. A failure gives undefined, and a hook that hung is not called again. */
  optional(name: string, ms: number): <T>(context: Asking, action: Action<Asking, T>) => Promise<T | undefined> {
    let hasHung = false;
    return async (context, action) => {
      if (hasHung || context.signal.aborted) return undefined;
      const attempt = () =>
        withPatience(ms, context, action).catch((error) => {
          if (!(error instanceof GivenUp)) throw error;
          hasHung = true;
          throw new Error(`its ${name} was still running after ${ms / 1000} s, and is off until a reload`);
        });
      return this.run(attempt, context.signal).catch(() => undefined);
    };
  }

  readonly #report = (error: unknown): string => {
    const { folder, copy, path } = this.place;
    const asWritten = (text: string): string =>
      text
        .replaceAll(pathToFileURL(copy).href, folder)
        .replaceAll(copy, folder)
        .replace(/(?<=\.m?ts)\.mjs/g, "");
    const stack = asWritten((error instanceof Error && error.stack) || "");
    const place = path + (/^:\d+/.exec(stack.split(path)[1] ?? "")?.[0] ?? "");
    const message = `The extension ${place} failed: ${oneLine(asWritten(messageOf(error)), 500)}`;
    if (!this.#reported.has(message)) this.notify(message);
    this.#reported.add(message);
    return message;
  };
}
