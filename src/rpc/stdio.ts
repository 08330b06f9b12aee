import { addAbortSignal } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { jsonLine } from "../base/text.ts";
import { stdout } from "../terminal/print.ts";
import { cancelOnSignals } from "../terminal/signals.ts";
import { type Id, type Message, readMessages } from "./json-rpc.ts";

const graceMs = 5000;

/**
 * stdin and stdout for a protocol's SDK. The SDKs' own streams hang up on a long line, and wait for a client that does
 * not read or pass over a broken line in silence.
 */
export class Stdio {
  readonly #unanswered = new Set<Id>();

  /** `isWork` picks the requests that run a model. The end of stdin cancels those and lets the others finish. */
  constructor(
    private readonly isWork: (request: Message) => boolean,
    private readonly limit?: number,
  ) {}

  /** Yields messages until stdin ends, a signal arrives or stdout closes. Invalid lines are answered here. */
  async *messages(): AsyncGenerator<Message> {
    const gone = new AbortController();
    stdout.once("error", () => gone.abort());
    const signal = AbortSignal.any([cancelOnSignals(), gone.signal]);
    for await (const incoming of readMessages(addAbortSignal(signal, process.stdin), this.limit)) {
      if ("refusal" in incoming) {
        stdout.write(jsonLine(incoming.refusal));
        continue;
      }
      const { id, method } = incoming.message;
      if (id !== undefined && method !== undefined && !this.isWork(incoming.message)) this.#unanswered.add(id);
      yield incoming.message;
    }
    // An SDK drops its answers once the input has ended, and with `printf … | proffer mcp` that is at once.
    for (const end = Date.now() + graceMs; this.#unanswered.size > 0 && Date.now() < end && !signal.aborted; )
      await sleep(10);
  }

  readonly send = (message: { id?: Id; method?: string }): void => {
    if (message.method === undefined) this.#unanswered.delete(message.id ?? null);
    stdout.write(jsonLine(message));
  };
}
