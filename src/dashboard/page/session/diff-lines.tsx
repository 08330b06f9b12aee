import type { ReactNode } from "react";
import type { DiffLine } from "../../session/shapes.ts";

const tags = { "+": "ins", "-": "del", " ": "span", "@": "em" } as const;

/** Takes a diff that proffer made, whose `---` and `+++` lines come in pairs before a hunk. */
export function linesOfDiff(diff: string): DiffLine[] {
  const lines = diff.replace(/\n$/, "").split("\n");
  const startsFile = (at: number): boolean =>
    ["--- ", "+++ ", "@@ "].every((start, ahead) => lines[at + ahead]?.startsWith(start));
  return lines.map((line, at) => {
    const sign = line[0];
    const isContent = (sign === "+" || sign === "-" || sign === " ") && !startsFile(at) && !startsFile(at - 1);
    return isContent ? { sign, text: line.slice(1) } : { sign: "@", text: line };
  });
}

/** The short diff of one edit. A model's own diffs have no line numbers that could be trusted, so it shows none. */
export function DiffLines({ lines }: { lines: readonly DiffLine[] }): ReactNode {
  return (
    <div className="session-diff">
      {lines.map(({ sign, text }, at) => {
        const Tag = tags[sign];
        return (
          <Tag key={at} data-sign={sign === "@" ? " " : sign}>
            {text.replace(/\r$/, "␍") || " "}
          </Tag>
        );
      })}
    </div>
  );
}
