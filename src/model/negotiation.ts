/**
 * Which optional fields and thinking levels a model takes differs by model, and no model list says so. A request offers
 * the best form of each, and moves to the next when the server refuses that one by name.
 */
import { GatewayError } from "./faults.ts";
import type { Gateway } from "./gateway.ts";
import type { ThinkingLevel } from "./wire.ts";

export interface Choice<Form> {
  /** The best comes first. */
  forms: readonly Form[];
  /** Matches a refusal of any of them. */
  refusal: RegExp;
}

/** The forms that each gateway has refused, by the name of their choice and their JSON. */
const refusedBy = new WeakMap<Gateway, ReadonlySet<string>>();

/** These complaints also speak of reasoning, but no other form would help. */
const aboutSomethingElse = /\b(input|messages)[.[]\d|signature|\bitem\b|reasoning_(content|details)|\/v1\/responses/i;

export const thinkingRefusal = /effort|reasoning|think/i;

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
      return { name, refusal, form: left[0], isLast: left.length === 1 };
    });
    try {
      const result = await send(Object.fromEntries(offers.map(({ name, form }) => [name, form])) as Forms);
      refusedBy.set(gateway, refused);
      return result;
    } catch (error) {
      const words = complaintIn(error);
      const offer = offers.find(({ refusal, isLast }) => !isLast && refusal.test(words));
      if (!offer) throw error;
      refused.add(keyOf(offer.name, offer.form));
    }
  }
}

/** The words of a rejected request, or nothing for any other failure. The SDK wraps our error as a cause. */
function complaintIn(error: unknown): string {
  if (!(error instanceof GatewayError)) return error instanceof Error ? complaintIn(error.cause) : "";
  const words = `${error.message} ${error.details.param ?? ""}`;
  return error.fault === "invalid" && !aboutSomethingElse.test(words) ? words : "";
}
