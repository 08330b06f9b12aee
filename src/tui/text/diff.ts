/** The short diffs of the transcript and of questions, drawn in colour. */
import { hanging, type Line, span, withBackground } from "./line.ts";
import { wrapCode } from "./wrap-code.ts";

export interface DiffLine {
  sign: "+" | "-" | " " | "@";
  text: string;
}

const maxShownLength = 4000;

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

export function diffRows({ sign, text }: DiffLine, width: number): Line[] {
  // A carriage return is shown, so that a change of line ends alone can be seen.
  const content = text.slice(0, maxShownLength).replace(/\r$/, "␍");
  const rest =
    text.length > maxShownLength ? [span(` … ${text.length - maxShownLength} more characters`, "warning")] : [];
  if (sign === "@") return wrapCode([span(content, "muted")], width);
  const role = sign === "+" ? "added" : sign === "-" ? "removed" : "text";
  const rows = hanging(span(`${sign} `, role), wrapCode([span(content, role), ...rest], width - 2));
  return role === "text" ? rows : rows.map((row) => withBackground(row, `${role}Ground`, width));
}
