import { text } from "node:stream/consumers";
import { parseJson } from "../base/text.ts";
import { amount, fields, string } from "./assembly.ts";
import { explain } from "./explain.ts";
import { GatewayError, toGatewayError } from "./faults.ts";
import { apiRoot, type Gateway } from "./gateway.ts";
import { send } from "./transport.ts";

export interface ModelInfo {
  id: string;
  context_window: number | null;
}

/** Anthropic, OpenRouter, vLLM and llama.cpp each have their own name for the window. */
function infoOf(entry: unknown): ModelInfo {
  const { id, max_input_tokens, context_length, context_window, max_model_len, meta } = fields(entry);
  const window = [max_input_tokens, context_length, context_window, max_model_len, fields(meta).n_ctx].find(amount);
  return { id: string(id), context_window: amount(window) || null };
}

const maxPages = 50;

export async function listModels(gateway: Gateway, signal: AbortSignal): Promise<ModelInfo[]> {
  const models: ModelInfo[] = [];
  try {
    for (let page = 0, query = ""; page < maxPages; page++) {
      const response = await send(gateway, `${apiRoot(gateway)}/models${query}`, { signal });
      const { data, has_more, last_id } = fields(parseJson(await text(response)));
      if (!Array.isArray(data)) throw new GatewayError("denied", "its answer is not a list of models");
      models.push(...data.map(infoOf).filter(({ id }) => id));
      if (!has_more || !string(last_id)) break;
      query = `?after_id=${encodeURIComponent(string(last_id))}`;
    }
  } catch (error) {
    throw explain(
      signal.aborted ? new GatewayError("unreachable", "no answer") : toGatewayError(error),
      gateway,
      false,
    );
  }
  return models;
}

/** What a gateway says of the model in use. */
export interface ModelFacts {
  /** In tokens. */
  window?: number;
  /** A sentence on how to get a larger window, where the user runs the server. */
  howToRaiseWindow?: string;
  /** The `capabilities` of the Messages API's model list, as they came. */
  capabilities?: unknown;
}

/** It never rejects: a gateway that cannot be asked has said nothing. */
export async function describeModel(gateway: Gateway, signal: AbortSignal): Promise<ModelFacts> {
  const models = await listModels(gateway, signal).catch(() => []);
  return { window: models.find(({ id }) => id === gateway.model)?.context_window ?? undefined };
}
