/** What a model costs, and how large its window is, where the gateway does not say. */
import type { Gateway } from "./gateway.ts";
import type { Usage } from "./messages.ts";

/** In US dollars. Undefined if the model's prices are unknown. */
export async function costOf({ prices }: Gateway, usage: Usage): Promise<number | undefined> {
  if (!prices) return undefined;
  const { input, output, cacheRead = input, cacheWrite = input } = prices;
  return (
    (usage.input * input + usage.output * output + usage.cache_read * cacheRead + usage.cache_write * cacheWrite) / 1e6
  );
}

/** The model's context window in tokens, if it is known without asking the gateway. */
export async function knownWindow({ contextWindow }: Gateway): Promise<number | undefined> {
  return contextWindow;
}
