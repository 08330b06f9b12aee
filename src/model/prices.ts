/**
 * What a model costs and how large its window is: from the settings, or else from the table that is bundled in
 * `@pydantic/genai-prices`. That package fetches nothing unless it is given a way to, and it is given none.
 */
import type { PriceCalculation } from "@pydantic/genai-prices";
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Gateway } from "./gateway.ts";
import { inputTokens, noUsage, type Usage } from "./messages.ts";
import type { ProfileName } from "./profiles.ts";

/** The package's name for each built-in provider. A local server and a subscription's proxy do not bill by the token. */
const vendors: Record<ProfileName, string | null> = {
  anthropic: "anthropic",
  openai: "openai",
  gemini: "google",
  openrouter: "openrouter",
  deepseek: "deepseek",
  groq: "groq",
  mistral: "mistral",
  xai: "x-ai",
  cerebras: "cerebras",
  kimi: "moonshotai",
  zai: "zai",
  ollama: null,
  llamacpp: null,
  cliproxy: null,
  azure: "azure",
  bedrock: "aws",
  vertex: "google",
};

/** A model's name alone says nothing of who bills for it, so any other gateway has no vendor. */
function vendorOf({ profile, endpoint }: Gateway): string | null {
  // Vendors serve their flat-rate coding plans under this path.
  const isPlan = new URL(endpoint).pathname.split("/").includes("coding");
  return profile && !isPlan ? vendors[profile] : null;
}

/** The table is loaded only for a gateway that it can know. */
async function lookUp(gateway: Gateway, usage: Usage): Promise<PriceCalculation | null> {
  const providerId = vendorOf(gateway);
  if (!providerId) return null;
  const { calcPrice } = await import("@pydantic/genai-prices");
  // The package counts cached tokens as a part of the input, and picks a price tier by that sum.
  const tokens = {
    input_tokens: inputTokens(usage),
    cache_read_tokens: usage.cache_read,
    cache_write_tokens: usage.cache_write,
    output_tokens: usage.output,
  };
  return calcPrice(tokens, gateway.model.replace(/^models\//, ""), { providerId });
}

export const loadPrices = async (gateway: Gateway): Promise<unknown> => gateway.prices ?? lookUp(gateway, noUsage());

/** The cost of one request in US dollars, or undefined if the prices are unknown or the gateway counted no tokens. */
export async function costOf(gateway: Gateway, usage: Usage): Promise<number | undefined> {
  if (inputTokens(usage) + usage.output === 0) return undefined;
  if (!gateway.prices) {
    const found = await lookUp(gateway, usage);
    // The table lists some models without a price, which does not make them free.
    return found?.model_price.input_mtok !== undefined || gateway.model.endsWith(":free")
      ? found?.total_price
      : undefined;
  }
  const { input, output, cacheRead = input, cacheWrite = input } = gateway.prices;
  return (
    (usage.input * input + usage.output * output + usage.cache_read * cacheRead + usage.cache_write * cacheWrite) / 1e6
  );
}

/** The model's context window in tokens, if it is known without asking the gateway. */
export async function knownWindow(gateway: Gateway): Promise<number | undefined> {
  return gateway.contextWindow ?? (await lookUp(gateway, noUsage()))?.model.context_window;
}

/** US dollars for one token, by the model's name. */
export type Rates = ReadonlyMap<string, { input: number; output: number }>;

async function rateOf(gateway: Gateway, role: string, otherwise: string): Promise<{ input: number; output: number }> {
  const sample = 1000;
  const input = await costOf(gateway, { ...noUsage(), input: sample });
  const output = await costOf(gateway, { ...noUsage(), output: sample });
  if (input !== undefined && output !== undefined) return { input: input / sample, output: output / sample };
  const model = `${oneLine(gateway.model, 80)} at ${new URL(gateway.endpoint).host}`;
  const message = `--max-cost needs the price of ${role}, ${model}, and that is unknown.`;
  throw new ProfferError("usage", message, `${otherwise}, or cap the run with --max-tokens instead.`);
}

/** Returns the rates of the gateway in use, its fallbacks and the subagents. It throws if any of them is unknown. */
export async function requirePrices(
  [first, ...fallbacks]: readonly [Gateway, ...Gateway[]],
  subagents: Iterable<{ name: string; model?: string }>,
): Promise<Rates> {
  const setPrices = 'Give its provider "prices" in your settings';
  const rates = new Map([[first.model, await rateOf(first, "the model", setPrices)]]);
  for (const gateway of fallbacks) rates.set(gateway.model, await rateOf(gateway, "a fallback", setPrices));
  for (const { name, model = first.model } of subagents) {
    if (model === first.model) continue;
    const role = `the model of the subagent ${oneLine(name, 60)}`;
    rates.set(model, await rateOf({ ...first, model, prices: undefined }, role, "Take `model` out of its definition"));
  }
  return rates;
}
