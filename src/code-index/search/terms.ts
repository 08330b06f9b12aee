/** The words that describe each definition of a file or section of a document, weighted as BM25F weights fields. */
import { type Definition, holderName, isCallable } from "../facts.ts";
import type { Extracted } from "../parse/extract.ts";
import { compoundsIn, stemsIn } from "./words.ts";

/** A word's weight is stored as a whole number up to this. */
export const fullWeight = 31;
const saturation = 1.6;
const maxCommentLength = 4000;
const maxCodeLength = 40_000;
const maxTestLength = 150;
/** A field's length lowers the weight of its words only up to this multiple of the usual length. */
const maxDilution = 6;

type Add = (term: string, place: number, weight: number) => void;
type Field = [text: string, weight: number, usualLength: number];

function describe(place: number, fields: Field[], add: Add): void {
  const frequencies = new Map<string, number>();
  for (const [text, weight, usualLength] of fields) {
    const stems = stemsIn(text);
    const each = weight / (0.4 + 0.6 * Math.min(maxDilution, stems.length / usualLength));
    for (const terms of [stems, compoundsIn(text)])
      for (const term of terms) frequencies.set(term, (frequencies.get(term) ?? 0) + each);
  }
  for (const [term, frequency] of frequencies)
    add(term, place, Math.ceil((fullWeight * frequency) / (frequency + saturation)));
}

/**
 * Calls `add` for each word of each definition that a description could mean. The text that belongs to none of them,
 * such as the file's own comment and its top-level statements, has the place after the last definition.
 */
export function describeDefinitions({ facts, layout: { text, declarations, lines } }: Extracted, add: Add): void {
  const rest: string[] = [];
  let coveredTo = 0;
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
    const code = text.slice(start, Math.min(ownEnd, start + (isTest ? maxTestLength : maxCodeLength)));
    const docstring = /:\s*\n\s*r?"""(.*?)"""/s.exec(code.slice(0, maxCommentLength))?.[1] ?? "";
    rest.push(text.slice(coveredTo, lines.start(first)));
    coveredTo = Math.max(coveredTo, kind === "test" ? end : ownEnd);

    const fields: Field[] = [
      [name, 3, 3],
      [holderName(facts, definition), 0.7, 2],
      [(comment + docstring).slice(0, maxCommentLength), 1.2, 25],
      [code, 0.6, 60],
    ];
    describe(index, fields, add);
  }
  const topLevel = [...rest, text.slice(coveredTo)].join("\n").slice(0, maxCodeLength);
  describe(facts.definitions.length, [[withoutBoilerplate(topLevel), 0.6, 60]], add);
}

/** Imports and licences are much the same in every file, and say nothing about this one. */
const withoutBoilerplate = (text: string): string =>
  text
    .replace(/^\s*\/\*(?=[^/]{0,200}copyright).*?\*\//is, "")
    .replace(/^[ \t]*(import|from|use|using|package|#include) .*/gm, "");

export function describeSections(sections: Definition[], lines: string[], add: Add): void {
  for (const [index, { name, first, last }] of sections.entries()) {
    const text = lines.slice(first - 1, last).join("\n");
    const fields: Field[] = [
      [name, 2, 3],
      [text.slice(0, maxCodeLength), 0.8, 60],
    ];
    describe(index, fields, add);
  }
}
