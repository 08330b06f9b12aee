/** Spares the model lines that it has read already, as long as they are unchanged and it can still see them. */
import { callsOf, type Message, wordsOf } from "../../model/messages.ts";
import { wordsIn } from "../../tools/repair.ts";
import type { ToolResult } from "../../tools/tool-process.ts";

/** A shorter stretch is shown again, since the lines around it are easier to read with it. */
const minRepeatedLines = 20;

interface Section {
  file: string;
  rows: string[];
}

/** Splits a result at its headings, which are `== FILE` or a definition's `NAME FILE:LINE`. */
function sectionsOf(text: string, firstFile: string): Section[] {
  const sections: Section[] = [{ file: firstFile, rows: [] }];
  for (const row of text.split("\n")) {
    const heading = /^\d+\t/.test(row) ? null : /^== (.+)$|^\S.* (\S+):\d+$/.exec(row);
    if (heading) sections.push({ file: heading[1] ?? heading[2] ?? "", rows: [] });
    sections.at(-1)?.rows.push(row);
  }
  return sections;
}

const fileIn = (args: readonly string[]): string =>
  (args.slice(1).find((arg) => !/^(-|\d*:\d*$)/.test(arg)) ?? "").replace(/:\d[\d:,-]*$/, "");

/** For each file, the last text that was shown under each line number. */
function linesInView(view: readonly Message[]): Map<string, Map<number, string>> {
  const known = new Map<string, Map<number, string>>();
  const reads = new Map<string, string>();
  const learn = (text: string, firstFile: string): void => {
    for (const { file, rows } of sectionsOf(text, firstFile)) {
      const lines = known.get(file) ?? new Map<number, string>();
      for (const row of rows) {
        if (/^\d+\t/.test(row)) known.set(file, lines.set(Number.parseInt(row, 10), row));
        // A model that asks again after such a note needs the lines.
        const [, first, last] = /^\[lines (\d+)-(\d+) are unchanged/.exec(row)?.map(Number) ?? [];
        if (first && last) for (const line of lines.keys()) if (line >= first && line <= last) lines.delete(line);
      }
    }
  };
  for (const message of view) {
    if (message.role === "assistant") {
      reads.clear();
      for (const { id, input } of callsOf(message)) {
        const args = wordsIn(input);
        if (args?.[0] === "read") reads.set(id, fileIn(args));
      }
    } else if (message.role === "user") {
      if (!message.source) learn(wordsOf(message), "");
    } else if (reads.has(message.callId)) learn(message.text, reads.get(message.callId) ?? "");
  }
  return known;
}

/** `view` is what the model is shown of the conversation. */
export function withoutRepeats(args: readonly string[], result: ToolResult, view: readonly Message[]): ToolResult {
  if (result.failed || result.text.split("\n", minRepeatedLines).length < minRepeatedLines) return result;
  const known = linesInView(view);
  const shown: string[] = [];
  for (const { file, rows } of sectionsOf(result.text, fileIn(args))) {
    const isKnown = (row: string | undefined): boolean =>
      row !== undefined && file !== "" && known.get(file)?.get(Number.parseInt(row, 10)) === row;
    for (let at = 0; at < rows.length; ) {
      let end = at;
      while (isKnown(rows[end])) end++;
      const stretch = rows.slice(at, Math.max(end, at + 1));
      const [first, last] = [stretch[0], stretch.at(-1)].map((row) => Number.parseInt(row ?? "", 10));
      shown.push(
        ...(stretch.length < minRepeatedLines
          ? stretch
          : [`[lines ${first}-${last} are unchanged since you saw them above]`]),
      );
      at += stretch.length;
    }
  }
  return { ...result, text: shown.join("\n") };
}
