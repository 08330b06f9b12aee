/** Finds the words in which a line differs from the one whose place it took. */
import { diffArrays } from "diff";

/** Lines that need more edits than this, or share less than that part of their text, are simply different lines. */
const [maxEdits, leastShared] = [60, 0.35];

export type Stretch = [from: number, to: number];

/** The stretches of each text that the other lacks. */
export function changedWords(
  old: string,
  now: string,
  wordsOf: (text: string) => string[],
): Record<"-" | "+", Stretch[]> {
  const changed = { "-": [] as Stretch[], "+": [] as Stretch[] };
  const at = { "-": 0, "+": 0 };
  let shared = 0;
  for (const { value, added, removed } of diffArrays(wordsOf(old), wordsOf(now), { maxEditLength: maxEdits }) ?? []) {
    const text = value.join("");
    if (!added && !removed) shared += text.trim().length;
    for (const side of added ? (["+"] as const) : removed ? (["-"] as const) : (["-", "+"] as const)) {
      const last = changed[side].at(-1);
      const from = at[side];
      at[side] += text.length;
      if (!added && !removed) continue;
      // A lone space between two changed words would only break the mark up.
      if (last && (side === "-" ? old : now).slice(last[1], from) === " ") last[1] = at[side];
      else changed[side].push([from, at[side]]);
    }
  }
  return shared >= leastShared * Math.min(old.trim().length, now.trim().length) ? changed : { "-": [], "+": [] };
}
