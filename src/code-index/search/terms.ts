/** The words that describe each definition of a file, weighted as BM25F weights fields. */
import { holderName, isCallable } from "../facts.ts";
import type { Extracted } from "../parse/extract.ts";
import { stemsIn } from "./words.ts";

/** A word's weight is stored as a whole number up to this. */
export const fullWeight = 31;
const saturation = 1.6;
const maxFieldLength = 4000;
const maxTestLength = 150;

/** Calls `add` for each word of each definition that a description could mean. */
export function describeDefinitions(
  { facts, layout: { text, declarations, lines } }: Extracted,
  add: (stem: string, definition: number, weight: number) => void,
): void {
  for (const [index, definition] of facts.definitions.entries()) {
    const { start = 0, end = 0 } = declarations[index] ?? {};
    const { kind, name, first, parent } = definition;
    const comment = text.slice(lines.start(first), start);
    const isNested = facts.definitions[parent]?.kind === "test" && kind !== "test";
    if (kind === "impl" || isNested || (kind === "field" && comment.length < 20)) continue;

    // A class or a test group is described only by the text before its first method. Methods are described separately.
    let inner = index + 1;
    while ((declarations[inner]?.start ?? end) < end && !isCallable(facts.definitions[inner]?.kind ?? "field")) inner++;
    const ownEnd = kind === "function" || kind === "method" ? end : Math.min(end, declarations[inner]?.start ?? end);
    // Tests make up half of many repositories and have descriptive names, so only the start of their code is used.
    const isTest = kind === "test" || /^test/i.test(name);
    const code = text.slice(start, Math.min(ownEnd, start + (isTest ? maxTestLength : maxFieldLength)));
    const docstring = /:\s*\n\s*r?"""(.*?)"""/s.exec(code)?.[1] ?? "";

    const frequencies = new Map<string, number>();
    const count = (field: string, weight: number, usualLength: number): void => {
      const stems = stemsIn(field);
      const each = weight / (0.4 + (0.6 * stems.length) / usualLength);
      for (const stem of stems) frequencies.set(stem, (frequencies.get(stem) ?? 0) + each);
    };
    count(name, 3, 3);
    count(holderName(facts, definition), 0.7, 2);
    count((comment + docstring).slice(0, maxFieldLength), 1.2, 25);
    count(code, 0.6, 60);
    for (const [stem, frequency] of frequencies)
      add(stem, index, Math.ceil((fullWeight * frequency) / (frequency + saturation)));
  }
}
