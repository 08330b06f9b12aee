import { amount, fields, string } from "./assembly.ts";
import { explain } from "./explain.ts";
import { GatewayError, toGatewayError } from "./faults.ts";
import { apiRoot, type Gateway, type ModelFacts } from "./gateway.ts";
import { llamaCppFacts, ollamaFacts } from "./local-servers.ts";
import { askJson, checkCredentials } from "./transport.ts";

export interface ModelInfo {
  id: string;
  context_window: number | null;
}

type Entry = Record<string, unknown>;

/** Anthropic, OpenRouter, Groq, Mistral, vLLM and llama.cpp each have their own name for the window. */
function windowOf(entry: Entry): number | undefined {
  const names = ["max_input_tokens", "context_length", "context_window", "max_context_length", "max_model_len"];
  return [...names.map((name) => entry[name]), fields(entry.meta).n_ctx].map(amount).find(Boolean);
}

/** To a client of the Messages API, CLIProxyAPI lists other vendors' models backwards, after a prefix. It takes both forms. */
function plainId(id: string, { profile }: Gateway): string {
  const disguised = /^claude-fable-5-dd-(.+)/.exec(id)?.[1];
  if (disguised) return [...disguised].reverse().join("");
  return profile === "gemini" ? id.replace(/^models\//, "") : id;
}

/** The Messages API of these clouds has no model list. */
export const listsModels = ({ profile, api }: Gateway): boolean =>
  profile !== "vertex" && !(profile === "bedrock" && api === "anthropic");

const maxPages = 50;

async function entriesOf(gateway: Gateway, signal: AbortSignal): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (let page = 0, query = ""; page < maxPages; page++) {
    const answer = await askJson(gateway, `${apiRoot(gateway)}/models${query}`, signal);
    const { data, has_more, last_id } = fields(answer);
    // Ollama without a model lists null.
    if (data === null) break;
    if (!Array.isArray(data)) throw new GatewayError("denied", "its answer is not a list of models");
    entries.push(...data.map(fields).map((entry) => ({ ...entry, id: plainId(string(entry.id), gateway) })));
    if (!has_more || !string(last_id)) break;
    query = `?after_id=${encodeURIComponent(string(last_id))}`;
  }
  return entries.filter(({ id }) => id);
}

/** Lists the gateway's models. For a provider without a model list, it only checks that there are credentials. */
export async function listModels(gateway: Gateway, signal: AbortSignal): Promise<ModelInfo[]> {
  try {
    if (!listsModels(gateway)) await checkCredentials(gateway, signal);
    const entries = listsModels(gateway) ? await entriesOf(gateway, signal) : [];
    return entries.map((entry) => ({ id: string(entry.id), context_window: windowOf(entry) ?? null }));
  } catch (error) {
    throw explain(
      signal.aborted ? new GatewayError("unreachable", "no answer") : toGatewayError(error),
      gateway,
      false,
    );
  }
}

async function entryOf(gateway: Gateway, signal: AbortSignal): Promise<Entry> {
  const model = plainId(gateway.model, gateway);
  if (!listsModels(gateway)) return {};
  // This also resolves an alias, which the list does not hold.
  if (gateway.profile === "anthropic")
    return fields(await askJson(gateway, `${apiRoot(gateway)}/models/${encodeURIComponent(model)}`, signal));
  const entries = await entriesOf(gateway, signal);
  // Ollama adds a tag, and CLIProxyAPI takes a level of thinking in brackets.
  const names = [model, `${model}:latest`, model.replace(/\(\w+\)$/, "")];
  const named = names.map((name) => entries.find(({ id }) => id === name)).find(Boolean);
  // llama-server answers to any name with the one model that it has.
  return named ?? (entries.length === 1 && entries[0]?.owned_by === "llamacpp" ? entries[0] : {});
}

/** Looks up the model in use. It never rejects, and returns no facts if the gateway cannot be asked. */
export async function describeModel(gateway: Gateway, signal: AbortSignal): Promise<ModelFacts> {
  const { profile } = gateway;
  const entry: Entry = profile === "ollama" ? {} : await entryOf(gateway, signal).catch(() => ({}));
  const window = windowOf(entry);
  if (profile === "llamacpp" || entry.owned_by === "llamacpp") return llamaCppFacts(gateway, signal, window);
  // Ollama lists every model as NAME:TAG, without a window.
  const mayBeOllama = profile
    ? profile === "ollama"
    : !window && (string(entry.id).includes(":") || entry.owned_by === "library");
  const local = mayBeOllama ? await ollamaFacts(gateway, signal) : undefined;
  return local ?? { window, capabilities: entry.capabilities ?? undefined };
}
