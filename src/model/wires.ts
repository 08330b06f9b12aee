import { anthropicWire } from "./anthropic.ts";
import { openAiWire } from "./openai.ts";
import type { Wire } from "./wire.ts";

/** Sends one request in the wire format of its gateway. */
export const sendRequest: Wire = (gateway, request, listener) =>
  (gateway.api === "anthropic" ? anthropicWire : openAiWire)(gateway, request, listener);
