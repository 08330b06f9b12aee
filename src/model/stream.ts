import type { Readable } from "node:stream";
import { Stream } from "@anthropic-ai/sdk/core/streaming";
import type { Assembly } from "./assembly.ts";
import { GatewayError } from "./faults.ts";
import type { Reply } from "./wire.ts";

/** Reads raw server-sent events, since the SDKs' own assembly takes a cut-off stream for a whole message. */
export async function readReply(response: Response, assembly: Assembly): Promise<Reply> {
  let lingering: NodeJS.Timeout | undefined;
  try {
    for await (const { data } of Stream.rawEvents(response)) {
      if (!assembly.ended) assembly.take(data);
      // Reading to the end keeps the connection for the next turn, but some gateways leave the stream open.
      if (assembly.ended) lingering ??= setTimeout(() => (response.body as unknown as Readable).destroy(), 100);
    }
  } catch (error) {
    if (!assembly.ended) throw error;
  } finally {
    clearTimeout(lingering);
  }
  const reply = assembly.reply();
  if (!reply) throw new GatewayError("transient", "the reply ended before the message was complete");
  return reply;
}
