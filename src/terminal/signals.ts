import { exitCodes } from "../base/errors.ts";
import { remark } from "./print.ts";

export const endingSignals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** A signal that is repeated within this time counts once. */
const repeatMs = 200;

/**
 * Listens for a signal, and ignores an immediate repeat of it. Under `npm run`, one Ctrl+C arrives twice: from the
 * terminal, and forwarded by npm.
 */
export function onSignal(name: NodeJS.Signals, listener: () => void): void {
  let isRepeat = false;
  const endRepeats = (): void => {
    isRepeat = false;
  };
  process.on(name, () => {
    if (isRepeat) return;
    isRepeat = true;
    listener();
    // If the process was busy, the repeat is still waiting when the timer fires. It is handled before the immediate.
    setTimeout(() => setImmediate(endRepeats), repeatMs).unref();
  });
}

/** Exits without waiting for the run, whose work is left for a rescue. */
export function stopAtOnce(): never {
  remark("Stopped at once. `proffer workspace gc` saves what the run had changed.");
  process.exit(exitCodes.cancelled);
}

/** Aborts on the first SIGINT, SIGTERM or SIGHUP. A second one exits at once. */
export function cancelOnSignals(): AbortSignal {
  const cancel = new AbortController();
  for (const name of endingSignals) {
    onSignal(name, () => (cancel.signal.aborted ? stopAtOnce() : cancel.abort()));
  }
  return cancel.signal;
}
