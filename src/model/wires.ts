import { anthropicWire } from "./anthropic.ts";
import { openAiWire } from "./openai.ts";
import type { Api } from "./profiles.ts";
import { responsesWire } from "./responses.ts";
import { withThinkTags } from "./think-tags.ts";
import type { Wire } from "./wire.ts";

const wires: Record<Api, Wire> = { anthropic: anthropicWire, openai: openAiWire, responses: responsesWire };

/** Sends one request in the wire format of its gateway. */
export const sendRequest: Wire = (gateway, request, listener) =>
  withThinkTags(wires[gateway.api])(gateway, request, listener);
