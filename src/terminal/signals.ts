import { exitCodes } from "../base/errors.ts";
import { remark } from "./print.ts";

/** Aborts on the first SIGINT, SIGTERM or SIGHUP. A second one exits at once, and leaves the work for a rescue. */
export function cancelOnSignals(): AbortSignal {
  const cancel = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => {
      if (!cancel.signal.aborted) return cancel.abort();
      remark("Stopped at once. `proffer workspace gc` saves what the run had changed.");
      process.exit(exitCodes.cancelled);
    });
  }
  return cancel.signal;
}
