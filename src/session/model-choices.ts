/** What a session stores of its model and its gateway, so that it can be resumed with them. No secret is among it. */
import { attempt } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { withoutQuery } from "../model/gateway.ts";
import type { Choices } from "../sessions/records.ts";
import { type Context, loadContext } from "../settings/context.ts";
import { endpointIn } from "../settings/gateways.ts";

const modelChoices = ["model", "provider", "endpoint", "api", "fallback", "contextWindow", "thinking"] as const;
export const budgets = ["maxTurns", "maxTokens", "maxCost", "deadlineSecs"] as const;

/** A query that names only the version of an API, as Azure's does. */
const versionQuery = /^[^?]*\?(api[-_]?)?version=(v?\d[\d.-]{0,10}(preview|beta)?|preview|latest)$/i;

/** Where requests go. An extension's provider is known by its name, since its port may change with each start. */
export function destinationOf({ settings, env }: Context): string | undefined {
  return settings.awaitsProvider ? settings.provider : attempt(() => withoutQuery(endpointIn(settings, env)));
}

/** Sixteen bits of a hash. They are enough to notice another key, and too few to find the key by guessing. */
export function keyCheckOf({ env }: Context): string {
  const key = env.PROFFER_API_KEY?.trim() ?? "";
  return sha256(key).slice(0, 4);
}

/** Any other query may hold a key under any name, so no part of it is stored. */
function endpointToStore({ given: { endpoint, ...others }, cwd, env }: Context): string | undefined {
  if (!endpoint || !/\?./.test(endpoint) || versionQuery.test(endpoint)) return endpoint;
  const isInSettings = attempt(() => loadContext(others, cwd, env).settings.endpoint) === endpoint;
  return isInSettings ? undefined : `${withoutQuery(endpoint)}?[redacted]`;
}

export function choicesToRecord(context: Context): Choices {
  const names = [...modelChoices, ...budgets, "allowHosts", "noLend"] as const;
  const flags = { ...context.given, endpoint: endpointToStore(context) };
  const given = names.flatMap((name) => (flags[name] === undefined ? [] : [[name, flags[name]]]));
  return {
    given: Object.fromEntries(given),
    gateway: destinationOf(context),
    key_check: flags.endpoint && keyCheckOf(context),
  };
}
