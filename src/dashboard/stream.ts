/** A tab's event stream. A browser opens only six connections to a host, so all that a tab follows shares this one. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Hono } from "hono";
import { type SSEStreamingApi, streamSSE } from "hono/streaming";
import * as z from "zod";
import { onAbort } from "../base/concurrency.ts";
import type { StoredDevice } from "./access/devices.ts";
import type { Gate } from "./access/gate.ts";
import { bodyOf, type Failure, failureOf, HttpError } from "./http.ts";
import type { Topics } from "./topics.ts";

/** All that the tab follows from now on. A subscription that it had before, by its id, goes on undisturbed. */
const subscriptionList = z.object({
  subscriptions: z
    .array(z.object({ id: z.int(), topic: z.string(), params: z.record(z.string(), z.string()) }))
    .max(64),
});
export type SubscriptionRequest = z.infer<typeof subscriptionList>["subscriptions"][number];

export type StreamMessage =
  | { type: "open"; stream: string; build: string }
  | { type: "data"; id: number; data: unknown }
  | { type: "failure"; id: number; failure: Failure }
  | { type: "beat" };

const checkMs = 1000;
/** A page that hears nothing for much longer than this takes the connection for lost. */
const checksPerBeat = 10;

class Stream {
  readonly #following = new Map<number, AbortController>();

  constructor(
    private readonly output: SSEStreamingApi,
    private readonly topics: Topics,
  ) {}

  send(message: StreamMessage): Promise<void> {
    return this.output.writeSSE({ data: JSON.stringify(message) });
  }

  follow(wanted: readonly SubscriptionRequest[]): void {
    for (const [id, subscription] of this.#following) {
      if (wanted.some((one) => one.id === id)) continue;
      subscription.abort();
      this.#following.delete(id);
    }
    for (const one of wanted) {
      if (this.#following.has(one.id)) continue;
      const subscription = new AbortController();
      this.#following.set(one.id, subscription);
      void this.#relay(one, subscription.signal);
    }
  }

  /** Each write is awaited, so a slow reader holds its topic back and fills no memory. */
  async #relay({ id, topic, params }: SubscriptionRequest, signal: AbortSignal): Promise<void> {
    try {
      for await (const data of this.topics.named(topic)(params, signal)) {
        if (signal.aborted) return;
        await this.send({ type: "data", id, data });
      }
    } catch (cause) {
      if (!signal.aborted) await this.send({ type: "failure", id, failure: failureOf(cause) });
    }
  }
}

/** `build` names the page that this server has, so that a tab with an older one can reload. */
export function streamRoutes(topics: Topics, gate: Gate, build: string): Hono {
  const streams = new Map<string, Stream>();
  return new Hono()
    .post("/stream", async (c) => {
      const { subscriptions } = await bodyOf(c, subscriptionList);
      await gate.renew(c, gate.deviceOf(c) as StoredDevice);
      return streamSSE(c, async (output) => {
        const [id, stream] = [randomUUID(), new Stream(output, topics)];
        const { signal } = c.req.raw;
        const end = (): void => {
          streams.delete(id);
          stream.follow([]);
        };
        streams.set(id, stream);
        void stream.send({ type: "open", stream: id, build });
        stream.follow(subscriptions);
        onAbort(signal, end);
        try {
          // A device can be revoked by another process, and its stream must end then.
          for (let checks = 1; !signal.aborted && gate.deviceOf(c); checks++) {
            if (checks % checksPerBeat === 0) void stream.send({ type: "beat" });
            await sleep(checkMs);
          }
        } finally {
          end();
        }
      });
    })
    .post("/stream/:id", async (c) => {
      const { subscriptions } = await bodyOf(c, subscriptionList);
      const stream = streams.get(c.req.param("id"));
      if (!stream) throw new HttpError(404, "That stream has ended.", "Open a new one.");
      stream.follow(subscriptions);
      return c.json({});
    });
}
