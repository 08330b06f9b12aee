/** The models of all providers that are set up, with their windows and prices. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { withTimeout } from "../base/concurrency.ts";
import { listModels } from "../model/catalogue.ts";
import type { Gateway } from "../model/gateway.ts";
import { noUsage } from "../model/messages.ts";
import { costOf, knownWindow } from "../model/prices.ts";
import { profileNames, profiles } from "../model/profiles.ts";
import type { Context } from "../settings/context.ts";
import { fallbackProvider, gatewayOf } from "../settings/gateways.ts";
import { providerInUse } from "../settings/model-names.ts";

export interface ModelSource {
  /** It is missing for an endpoint that is no provider's. */
  provider?: string;
  /**
   * Set for a built-in provider that has a key but is in no setting. The key may be another program's, so ask only on
   * request.
   */
  keyVariable?: string;
}

export interface OfferedModel {
  model: string;
  /** In tokens. */
  window?: number;
  /** US dollars for a million tokens. */
  input?: number;
  output?: number;
}

const listingMs = 15_000;

/** The gateway of the settings comes first. `inUse` is a provider that has been picked since. */
export function modelSources({ settings, env }: Context, inUse?: string): ModelSource[] {
  const named = [...(settings.models ?? []), ...settings.fallback].flatMap((entry) =>
    fallbackProvider(entry, settings) ? entry.split(":", 1) : [],
  );
  const first = providerInUse(settings);
  const setUp = new Set([first, inUse ?? first, ...Object.keys(settings.providers), ...named]);
  const taken = Object.values(settings.providers).flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []);
  const withKeys = profileNames.flatMap((provider) => {
    const keyVariable = profiles[provider].keyVariables.find((name) => env[name]?.trim() && !taken.includes(name));
    return keyVariable && !setUp.has(provider) ? { provider, keyVariable } : [];
  });
  return [...[...setUp].map((provider) => ({ provider })), ...withKeys];
}

async function described(gateway: Gateway, listedWindow: number | null | undefined): Promise<OfferedModel> {
  // A small request has the price of the first tier.
  const perMillion = async (kind: "input" | "output"): Promise<number | undefined> => {
    const cost = await costOf(gateway, { ...noUsage(), [kind]: 1000 });
    return cost === undefined ? undefined : cost * 1000;
  };
  const window = gateway.contextWindow ?? listedWindow ?? (await knownWindow(gateway));
  return { model: gateway.model, window, input: await perMillion("input"), output: await perMillion("output") };
}

/** Asks one provider. `known` are models that belong in the list although the provider may not list them. */
export async function modelsOf(
  context: Context,
  known: readonly string[],
  signal: AbortSignal,
): Promise<OfferedModel[]> {
  const { settings, env } = context;
  const listed = await listModels(gatewayOf(settings, env), withTimeout(signal, listingMs));
  const windows = new Map(listed.map(({ id, context_window }) => [id, context_window]));
  const offered: OfferedModel[] = [];
  for (const model of new Set([...windows.keys(), ...known])) {
    // Pricing hundreds of models takes long enough to hold up the keyboard.
    if (offered.length % 10 === 9) await nextTurn(undefined, { signal });
    offered.push(await described(gatewayOf({ ...settings, model }, env), windows.get(model)));
  }
  return offered;
}
