/**
 * Which optional fields and thinking levels a model takes differs by model, and no model list says so. A request offers
 * the best form of each, and moves to the next when the server refuses that one by name.
 */
import { GatewayError } from "./faults.ts";
import type { Gateway } from "./gateway.ts";
import type { ThinkingLevel } from "./wire.ts";

export interface Choice<Form> {
  /** The values to try, in order of preference. */
  forms: readonly Form[];
  /** Matches the server's error message when it refuses any of those values. */
  refusal: RegExp;
}

/** The forms that each gateway has refused, by the name of their choice and their JSON. */
const refusedBy = new WeakMap<Gateway, ReadonlySet<string>>();

/** These errors also mention reasoning, but no other form of the request would help. */
const aboutSomethingElse =
  /\b(input|messages)[.[]\d|signature|`thinking` block|\bitem\b|reasoning_(content|details)|\/responses/i;

export const thinkingRefusal = /effort|reasoning|think|output_config/i;

/** A field that the request can do without. */
export const optional = <Form>(form: Form, refusal: RegExp): Choice<Form | undefined> => ({
  forms: [form, undefined],
  refusal,
});

const allEfforts = ["low", "medium", "high", "xhigh", "max"];

/** The efforts to try for a level, the nearest first. A model that cannot stop thinking is asked to think little. */
export function effortsFor(
  level: ThinkingLevel | undefined,
  known: readonly string[] = allEfforts,
): Array<string | undefined> {
  if (!level) return [undefined];
  if (level === "off") return ["none", "low", undefined];
  const distance = (one: string, other: string): number =>
    Math.abs(allEfforts.indexOf(one) - allEfforts.indexOf(other));
  // Nearly every model knows `high`, so a tie goes that way.
  return known
    .toSorted(
      (one, other) => distance(one, level) - distance(other, level) || distance(one, "high") - distance(other, "high"),
    )
    .slice(0, 3);
}

/** Sends until the server accepts, or refuses something that has no other form. Only a success is remembered. */
export async function negotiate<Forms extends object, Result>(
  gateway: Gateway,
  choices: { [Name in keyof Forms]: Choice<Forms[Name]> },
  send: (forms: Forms) => Promise<Result>,
): Promise<Result> {
  const refused = new Set(refusedBy.get(gateway));
  const keyOf = (name: string, form: unknown): string => `${name} ${JSON.stringify(form)}`;
  for (;;) {
    const offers = Object.entries<Choice<unknown>>(choices).map(([name, { forms, refusal }]) => {
      const left = forms.filter((form, at) => at === forms.length - 1 || !refused.has(keyOf(name, form)));
      return { name, refusal, form: left[0], isLast: left.length <= 1 };
    });
    try {
      const result = await send(Object.fromEntries(offers.map(({ name, form }) => [name, form])) as Forms);
      refusedBy.set(gateway, refused);
      return result;
    } catch (error) {
      const words = complaintIn(error, gateway);
      const offer = offers.find(({ refusal, isLast }) => !isLast && refusal.test(words));
      if (!offer) throw error;
      refused.add(keyOf(offer.name, offer.form));
    }
  }
}

/** Whether the server rejected the level of thinking that was asked for, rather than the thinking that was replayed. */
export function refusesThinkingLevel(error: GatewayError, gateway: Gateway): boolean {
  const words = complaintIn(error, gateway);
  return thinkingRefusal.test(words) && !/encrypted/i.test(words);
}

/** The server's words if it rejected the request, and "" for any other failure. The SDKs wrap our error as a cause. */
function complaintIn(error: unknown, gateway: Gateway): string {
  if (!(error instanceof GatewayError)) return error instanceof Error ? complaintIn(error.cause, gateway) : "";
  // A model's name, such as `kimi-k2-thinking`, is no complaint about a field.
  const words = `${error.message} ${error.details.param ?? ""}`.replaceAll(gateway.model, "");
  return error.fault === "invalid" && !aboutSomethingElse.test(words) ? words : "";
}
