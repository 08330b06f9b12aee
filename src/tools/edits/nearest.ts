import { type Bytes, decode } from "./content.ts";

const maxShownLines = 30;
const width = 300;

function withoutSpaces(line: Bytes): Bytes {
  return line.slice(0, width).replace(/[ \t\r]+/g, "");
}

function pairsOf(text: Bytes): Set<string> {
  return new Set(Array.from({ length: text.length - 1 }, (_, at) => text.slice(at, at + 2)));
}

/** Scores similarity from 0 to 1 by the character pairs that the two texts share. */
function similarity(wanted: Set<string>, line: Bytes): number {
  const pairs = [...pairsOf(line)];
  return (2 * pairs.filter((pair) => wanted.has(pair)).length) / (wanted.size + pairs.length || 1);
}

/** Shows the part of a file that is most like the text that was not found, with its real whitespace. */
export function nearestText(file: Bytes, missed: Bytes): string {
  const lines = file.split(/\r?\n/);
  const keys = lines.map(withoutSpaces);
  const wanted = missed.replace(/\n$/, "").split("\n", maxShownLines).map(withoutSpaces);
  const longest = wanted.reduce((a, b) => (b.length > a.length ? b : a));
  const anchor = wanted.indexOf(longest);
  const pairs = pairsOf(longest);

  let best = { start: -1, score: 0.3 };
  for (const [at, key] of keys.entries()) {
    const start = Math.max(0, at - anchor);
    const contained = wanted.filter((one, offset) => one !== "" && keys[start + offset]?.includes(one)).length;
    const score = contained + (contained + 1 > best.score ? similarity(pairs, key) : 0);
    if (score > best.score) best = { start, score };
  }
  if (best.start < 0) return "Nothing in the file is like it. Read the file again.";

  const shown = lines.slice(best.start, best.start + wanted.length).map((line) => decode(line.slice(0, width)));
  const text = shown.join("\n");
  const notes = [
    text.includes("\t") && !missed.includes("\t") ? "; it has tabs where yours has none" : "",
    text.includes("\ufffd") ? "; \ufffd is a byte that is not UTF-8, so name only the text beside it" : "",
  ];
  return `The nearest text starts at line ${best.start + 1}${notes.join("")}:\n${text}`;
}
