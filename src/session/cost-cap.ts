import type { Model } from "../model/model.ts";
import { type Rates, requirePrices } from "../model/prices.ts";
import type { Context } from "../settings/context.ts";
import { gatewaysOf } from "../settings/gateways.ts";
import type { Customisations } from "./customisations.ts";
import { familyOf } from "./dispatch/subagent-model.ts";

/**
 * Finds the rates of every model that may be used under `--max-cost`, and throws if one is unknown. Each prompt calls
 * it again, because the model and the subagents can change during a session.
 */
export async function ratesForCap(
  { settings, env }: Context,
  { gateway }: Model,
  { collection }: Pick<Customisations, "collection">,
): Promise<Rates | undefined> {
  if (settings.maxCost === undefined) return undefined;
  // An alias is resolved when its subagent starts, and is passed over then if its price is unknown.
  const named = [...collection.agents.values()].flatMap(({ name, models = [] }) =>
    models.flatMap((model) => (model === "inherit" || familyOf(model) ? [] : { name, model })),
  );
  return requirePrices([gateway, ...gatewaysOf(settings, env).slice(1)], named);
}
