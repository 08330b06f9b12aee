/** Tells the model how its instructions have changed, since the system prompt of a conversation is never rewritten. */
import { oneLine } from "../base/text.ts";

const paragraphsOf = (prompt: string): string[] => prompt.trim().split(/\n{2,}/);
const linesOf = (prompt: string): string[] => prompt.split("\n").filter((line) => line.trim());

/** Quotes the lines that are gone, and gives each new or changed paragraph whole. Undefined if there are neither. */
export function describeChange(before: string, after: string): string | undefined {
  const [oldParagraphs, newLines] = [new Set(paragraphsOf(before)), new Set(linesOf(after))];
  const added = paragraphsOf(after).filter((paragraph) => !oldParagraphs.has(paragraph));
  const removed = linesOf(before).filter((line) => !newLines.has(line));
  if (added.length + removed.length === 0) return undefined;
  return [
    "Your instructions have changed. This message overrides the system prompt and earlier changes to it.",
    removed.length > 0 &&
      `These lines no longer apply:\n${removed.map((line) => `- ${oneLine(line, 200)}`).join("\n")}`,
    added.length > 0 && `These parts are new, or replace their earlier form:\n\n${added.join("\n\n")}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
