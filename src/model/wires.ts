import type { Api } from "./profiles.ts";
import { withThinkTags } from "./think-tags.ts";
import type { Wire } from "./wire.ts";

const wires: Record<Api, () => Promise<Wire>> = {
  anthropic: async () => (await import("./anthropic.ts")).anthropicWire,
  openai: async () => (await import("./openai.ts")).openAiWire,
  responses: async () => (await import("./responses.ts")).responsesWire,
};

/** Sends one request in the wire format of its gateway. */
export const sendRequest: Wire = async (gateway, request, listener) =>
  withThinkTags(await wires[gateway.api]())(gateway, request, listener);
