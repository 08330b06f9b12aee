/** Asks a server that the user runs for the window that it really has, which its model list does not give. */
import { amount, fields, string } from "./assembly.ts";
import { apiRoot, type Gateway, type ModelFacts } from "./gateway.ts";
import { askJson } from "./transport.ts";

/** Fetches JSON from the server's native API, outside `/v1`. Returns an empty object if that fails. */
function page(gateway: Gateway, path: string, signal: AbortSignal, body?: object): Promise<Record<string, unknown>> {
  const address = apiRoot(gateway).replace(/\/v1$/, "") + path;
  return askJson(gateway, address, signal, body).then(fields, () => ({}));
}

/** Returns undefined if the server is not Ollama. The sources are ollama/docs/{api.md,context-length.mdx}. */
export async function ollamaFacts(gateway: Gateway, signal: AbortSignal): Promise<ModelFacts | undefined> {
  const { model } = gateway;
  const names = [model, `${model}:latest`].map((name) => name.toLowerCase());
  const windowAmong = (loaded: unknown): number | undefined => {
    const entries = Array.isArray(loaded) ? loaded.map(fields) : [];
    return amount(entries.find(({ name }) => names.includes(string(name).toLowerCase()))?.context_length) || undefined;
  };
  const { models } = await page(gateway, "/api/ps", signal);
  if (!Array.isArray(models) && gateway.profile !== "ollama") return undefined;
  const howToRaiseWindow =
    "To raise it, restart Ollama with `OLLAMA_CONTEXT_LENGTH=64000 ollama serve`, or set the context length in its app.";
  if (windowAmong(models)) return { window: windowAmong(models), howToRaiseWindow };

  const { parameters, model_info, remote_host } = await page(gateway, "/api/show", signal, { model });
  const info = fields(model_info);
  const trained = amount(info[`${string(info["general.architecture"])}.context_length`]) || undefined;
  // A model in Ollama's cloud always has its whole window.
  if (remote_host) return { window: trained };
  const own = Number(/^num_ctx\s+(\d+)/m.exec(string(parameters))?.[1]);
  if (own) {
    const advice = "To raise it, change `PARAMETER num_ctx` in the model's Modelfile and run `ollama create` again.";
    return { window: Math.min(own, trained ?? own), howToRaiseWindow: advice };
  }
  // The default depends on the server's memory, and shows once the model is loaded. A request without a prompt loads it.
  await page(gateway, "/api/generate", signal, { model, stream: false });
  return { window: windowAmong((await page(gateway, "/api/ps", signal)).models), howToRaiseWindow };
}

export async function llamaCppFacts(gateway: Gateway, signal: AbortSignal, listed?: number): Promise<ModelFacts> {
  const window = listed ?? amount(fields((await page(gateway, "/props", signal)).default_generation_settings).n_ctx);
  return window ? { window, howToRaiseWindow: "To raise it, restart llama-server with a larger `--ctx-size`." } : {};
}
