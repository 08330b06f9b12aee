import type { Choice, Overlay } from "../state.ts";
import type { Action } from "./bindings.ts";

export function choicesOf({ choices, filter, open }: Extract<Overlay, { kind: "pick" }>): Choice[] {
  const typed = filter.text.trim();
  const words = typed.toLowerCase().split(/\s+/);
  const holds = (text: string): boolean => !typed || words.every((word) => text.toLowerCase().includes(word));
  const rank = ({ label }: Choice): number => (label === typed ? 0 : holds(label) ? 1 : 2);
  const fitting = choices.filter(({ label, detail = "" }) => holds(`${label} ${detail}`));
  const own = open && typed && !choices.some(({ value }) => value === typed);
  return [
    ...fitting.sort((one, other) => rank(one) - rank(other)),
    ...(own ? [{ value: typed, label: typed, detail: "as typed" }] : []),
  ];
}

/** Returns the index that is selected after an action. Single steps go round at the ends, and pages stop there. */
export function selectedAfter(action: Action | undefined, index: number, length: number): number {
  const step = { up: -1, previous: -1, down: 1, next: 1 }[action as string];
  if (step) return length ? (index + step + length) % length : 0;
  const leap = { pageUp: -10, pageDown: 10, scrollUp: -1, scrollDown: 1 }[action as string];
  return leap ? Math.max(0, Math.min(index + leap, length - 1)) : index;
}
