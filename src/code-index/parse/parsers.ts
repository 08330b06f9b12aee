import { once } from "node:events";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { inBackground } from "../../base/concurrency.ts";
import { ProfferError } from "../../base/errors.ts";
import { packageFile } from "../../base/installation.ts";
import type { Language } from "../languages.ts";
import { skipped } from "../store/record.ts";
import type { ParseJob } from "./worker.ts";

export interface ParseInput {
  key: string;
  language: Language;
  bytes: Uint8Array;
}

/** Each thread loads and compiles its own grammars, so another one is worth starting only after this much source. */
const bytesPerThread = 50_000;
/** The parser has its own time limit. This one catches a query or a scanner that hangs. */
const timeoutMs = 60_000;

/** Threads that turn sources into records. The first is kept alive, so that parsing after an edit is fast. */
export class Parsers {
  readonly #threads: (Worker | undefined)[] = [];

  constructor(private readonly maxThreads = 4) {}

  /** Calls `done` with each record. `cacheable` is false if the thread failed, since a later try may succeed. */
  async parse<T extends ParseInput>(
    sources: AsyncIterator<T>,
    done: (source: T, record: Uint8Array, cacheable: boolean) => void,
  ): Promise<void> {
    const loops: Promise<void>[] = [];
    const limit = Math.min(this.maxThreads, availableParallelism());
    let total = 0;
    const parseLoop = async (number: number): Promise<void> => {
      for (let next = await sources.next(); !next.done; ) {
        const source = next.value;
        total += source.bytes.length;
        if (loops.length < limit && total > loops.length * bytesPerThread)
          loops.push(inBackground(parseLoop(loops.length)));
        const [record, following] = await Promise.all([this.#ask(number, source), sources.next()]);
        if (typeof record === "string") {
          throw new ProfferError(
            "failed",
            `The parser for ${source.language.name} cannot be loaded: ${record}`,
            "Install proffer again.",
          );
        }
        done(source, record ?? skipped("unreadable"), record !== undefined);
        next = following;
      }
      if (number > 0) this.#end(number);
    };
    loops.push(parseLoop(0));
    for (const running of loops) await running;
  }

  async #ask(number: number, { language, bytes }: ParseInput): Promise<Uint8Array | string | undefined> {
    const resourceLimits = { maxYoungGenerationSizeMb: 24, maxOldGenerationSizeMb: 768 };
    const thread = this.#threads[number] ?? new Worker(packageFile("dist", "index-worker.cjs"), { resourceLimits });
    this.#threads[number] = thread;
    // The bytes are copied, because otherwise their whole underlying buffer would be sent.
    const own = new Uint8Array(bytes);
    thread.postMessage({ language: language.name, bytes: own } satisfies ParseJob, [own.buffer]);
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), timeoutMs);
    try {
      return (await once(thread, "message", { signal: timeout.signal }))[0];
    } catch {
      this.#end(number);
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  #end(number: number): void {
    void this.#threads[number]?.terminate();
    this.#threads[number] = undefined;
  }
}
