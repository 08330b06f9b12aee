/** Turns the models that an agent's definition lists into its subagent's gateway and fallbacks. */
import { withTimeout } from "../../base/concurrency.ts";
import { listModels } from "../../model/catalogue.ts";
import type { Gateway } from "../../model/gateway.ts";
import { noUsage } from "../../model/messages.ts";
import { Model } from "../../model/model.ts";
import { costOf } from "../../model/prices.ts";
import type { Context } from "../../settings/context.ts";
import { gatewaysOf } from "../../settings/gateways.ts";

const listingMs = 10_000;
/** A gateway is asked for its models once. One that gives no list counts as listing none. */
const listings = new WeakMap<Gateway, Promise<string[]>>();

/** The family that one of Claude Code's aliases stands for, such as `sonnet` for `sonnet[1m]`. */
export function familyOf(name: string): string | undefined {
  return /^(sonnet|opus|haiku|fable)(plan)?(\[\w+\])?$/i.exec(name)?.[1]?.toLowerCase();
}

const belongsTo = (family: string, id: string): boolean =>
  id
    .toLowerCase()
    .split(/[^a-z]+/)
    .includes(family);

/** `claude-3-5-sonnet-20241022` has the version 3.05, and `claude-sonnet-4.5` has 4.05. */
function versionOf(id: string): number {
  const [major = 0, minor = 0] = id.replace(/-v\d.*|[:@].*/, "").match(/(?<!\d)\d{1,2}(?!\d)/g) ?? [];
  return Number(major) + Number(minor) / 100;
}

/** Of two ids with one version, the shorter is the plain one, without a date or a variant. */
export function newestOf(family: string, ids: readonly string[]): string | undefined {
  return ids
    .filter((id) => belongsTo(family, id))
    .sort((one, other) => versionOf(other) - versionOf(one) || one.length - other.length)[0];
}

function listedAt(gateway: Gateway): Promise<string[]> {
  const listing =
    listings.get(gateway) ??
    listModels(gateway, withTimeout(new AbortController().signal, listingMs)).then(
      (models) => models.map(({ id }) => id),
      () => [],
    );
  listings.set(gateway, listing);
  return listing;
}

/** Any name but an alias is tried as it is, since gateways take names that they do not list. */
async function resolved(name: string, parent: Gateway): Promise<string | undefined> {
  const family = familyOf(name);
  if (name === "inherit" || (family && belongsTo(family, parent.model))) return parent.model;
  if (!family) return name;
  const listed = await listedAt(parent);
  return listed.includes(name) ? name : newestOf(family, listed);
}

/** The order is `names`, then the parent's model, then the run's own fallbacks. */
export async function subagentModel(
  names: readonly string[],
  parent: Gateway,
  { settings, env }: Context,
  notify: (message: string) => void,
): Promise<Model> {
  const gateways: Gateway[] = [];
  const skipped: string[] = [];
  for (const name of [...names, "inherit"]) {
    const model = await resolved(name, parent);
    const gateway =
      model === parent.model ? parent : model && { ...parent, model, contextWindow: undefined, prices: undefined };
    const isUnpriced =
      gateway &&
      gateway !== parent &&
      settings.maxCost !== undefined &&
      (await costOf(gateway, { ...noUsage(), input: 1 })) === undefined;
    if (gateway && !isUnpriced) {
      if (!gateways.some((one) => one.model === model)) gateways.push(gateway);
    } else if (gateways.length === 0) {
      skipped.push(gateway ? `--max-cost knows no price of ${model}` : `the gateway lists no model for ${name}`);
    }
  }
  const [first = parent, ...rest] = gateways;
  if (skipped.length > 0) notify(`It uses ${first.model}, since ${skipped.join(" and ")}.`);
  return new Model({ ...settings, gateways: [first, ...rest, ...gatewaysOf(settings, env).slice(1)] });
}
