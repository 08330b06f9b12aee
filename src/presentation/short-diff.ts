/** The short diffs that a transcript shows for an edit. They have no line numbers. */

export interface DiffLine {
  sign: "+" | "-" | " " | "@";
  text: string;
}

/** Parses a diff that a model wrote, whose headers and line counts may be wrong. */
export function looseDiff(text: string): DiffLine[] {
  return text
    .replace(/\n$/, "")
    .split(/\r?\n/)
    .map((line): DiffLine => {
      const sign = line[0] ?? " ";
      const content = (sign === "+" || sign === "-" || sign === " ") && !/^(---|\+\+\+) /.test(line);
      return content ? { sign, text: line.slice(1) } : { sign: "@", text: line };
    });
}

/** Shows one replacement as a diff. The lines that both texts start and end with become context. */
export function replacement(oldText: string, newText: string): DiffLine[] {
  const [was = [], is = []] = [oldText, newText].map((text) => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []));
  const shorter = Math.min(was.length, is.length);
  let [start, end] = [0, 0];
  while (start < shorter && was[start] === is[start]) start++;
  while (start + end < shorter && was.at(-1 - end) === is.at(-1 - end)) end++;
  const signed = (sign: DiffLine["sign"], lines: string[]): DiffLine[] => lines.map((text) => ({ sign, text }));
  return [
    ...signed(" ", was.slice(Math.max(0, start - 2), start)),
    ...signed("-", was.slice(start, was.length - end)),
    ...signed("+", is.slice(start, is.length - end)),
    ...signed(" ", is.slice(is.length - end).slice(0, 2)),
  ];
}

/** The diff that the arguments of `write` or `replace` describe. `gap` stands between two replacements. */
export function diffOfEdit([verb, , ...texts]: readonly string[], gap: DiffLine): DiffLine[] | undefined {
  if (verb === "write") return replacement("", texts[0] ?? "");
  if (verb !== "replace") return undefined;
  return texts.flatMap((text, at) => (at % 2 ? [gap, ...replacement(texts[at - 1] ?? "", text)] : [])).slice(1);
}
