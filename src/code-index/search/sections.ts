/** Cuts a document into sections, at its headings, tables, keys or targets. */
import type { DocumentFormat } from "../documents.ts";
import type { Definition } from "../facts.ts";

/** A longer section goes on under the same name: from its next blank line, or at the latest from the second limit. */
const sectionLines = { usual: 30, most: 60 };
const maxNameLength = 80;
const maxSections = 2000;

/** Each pattern captures the name of a section in its first line. */
const headings: Record<DocumentFormat, RegExp | undefined> = {
  markdown: /^#{1,6} +(\S.*)/,
  underlined: undefined,
  asciidoc: /^={1,6} +(\S.*)/,
  ini: /^\[+([^\]]+)\]/,
  yaml: /^(?:- \w+: +(\S.*)|(?=\S)["']?([\w./-]+)["']?:| {2}([\w./-]+):\s*$)/,
  json: /^(?: {2}|\t)"([^"]+)": *[[{]\s*$/,
  make: /^(\w[\w./-]*) *:(?!=)/,
  plain: /^(?:function +([\w:.-]+)|([\w-]+) *\(\) *\{)/,
};

function headingAt(lines: string[], at: number, format: DocumentFormat): string | undefined {
  const line = (lines[at] ?? "").slice(0, 200);
  const mayBeUnderlined = (format === "underlined" || format === "markdown") && /^[\w`"]/.test(line);
  const standsAlone = !/\w/.test(lines[at - 1] ?? "");
  if (mayBeUnderlined && standsAlone && /^[=~^*#-]{3,}\s*$/.test(lines[at + 1] ?? "")) return line;
  return headings[format]?.exec(line)?.slice(1).find(Boolean);
}

/** The sections cover every line. Text before the first heading has an empty name. */
export function sectionsOf(lines: string[], format: DocumentFormat): Definition[] {
  const sections: Definition[] = [];
  const hasComments = ["ini", "yaml", "make", "plain"].includes(format);
  let fence: string | undefined;
  for (const [at, text] of lines.entries()) {
    const mark = format === "markdown" ? /^\s*(`{3,}|~{3,})/.exec(text)?.[1] : undefined;
    if (mark && (!fence || mark.startsWith(fence))) fence = fence ? undefined : mark;
    const heading = fence ? undefined : headingAt(lines, at, format);
    const open = sections.at(-1);
    const limit = lines[at - 1]?.trim() === "" ? sectionLines.usual : sectionLines.most;
    const line = at + 1;
    if (open && (sections.length >= maxSections || (heading === undefined && line - open.first < limit))) {
      open.last = line;
      continue;
    }
    // The comment above a key explains that key, and not the section before it.
    let first = line;
    while (open && hasComments && first - 1 > open.line && /^\s*#/.test(lines[first - 2] ?? "")) first--;
    if (open) open.last = first - 1;
    const name = heading?.trim().slice(0, maxNameLength).toWellFormed() ?? open?.name ?? "";
    sections.push({ name, kind: "section", line, first, last: line, parent: -1 });
  }
  return sections;
}
