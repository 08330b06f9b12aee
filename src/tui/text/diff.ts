/** Draws the short diffs of the transcript and of questions in colour. */

import type { DiffLine } from "../../presentation/short-diff.ts";
import { hanging, type Line, span, withBackground } from "./line.ts";
import { wrapCode } from "./wrap-code.ts";

const maxShownLength = 4000;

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
