import { writeSync } from "node:fs";

const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * Calls `settle` before a signal has its usual effect, and before the process exits. `settle` is synchronous and returns
 * a sentence on the outcome, which goes to stderr if the process ends. Returns a function that removes the listeners.
 */
export function beforeInterruption(settle: () => string): () => void {
  const onExit = (): void => {
    const outcome = settle();
    try {
      writeSync(2, `${outcome}\n`);
    } catch {
      // The terminal may be gone.
    }
  };
  const onSignal = (name: NodeJS.Signals): void => {
    const isHandledElsewhere = process.listenerCount(name) > 1;
    if (isHandledElsewhere) settle();
    else onExit();
    // Some listeners end the process only if they are the last, so this one runs first and then removes itself.
    process.off(name, onSignal);
    if (!isHandledElsewhere) process.kill(process.pid, name);
  };
  process.on("exit", onExit);
  for (const name of signals) process.prependListener(name, onSignal);
  return () => {
    process.off("exit", onExit);
    for (const name of signals) process.off(name, onSignal);
  };
}
