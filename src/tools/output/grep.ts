import { type Env, runProgram } from "../../base/programs.ts";
import { refusal } from "../arguments.ts";
import { ripgrepPath } from "../ripgrep.ts";
import type { Line, LineFile } from "./line-file.ts";
import { type PageView, showLine } from "./page.ts";

export interface Match extends Line {
  column: number;
}

interface GrepQuery {
  pattern: string;
  first: number;
  last: number;
  limit: number;
}

/** Finds lines of a stored output with ripgrep, whose time is linear whatever the pattern. */
export async function grep(file: LineFile, path: string, query: GrepQuery, env: Env): Promise<Match[]> {
  const { pattern, first, last, limit } = query;
  const { position } = file.skipLines(first - 1);
  const flags = ["--no-config", "--text", "--encoding=none", "--column", "--byte-offset", "--max-columns=1"];
  // `tail` passes over the lines before the range, so that their matches do not use up the limit.
  const script = 'start=$1 file=$2; shift 2; command -p tail -c "+$start" "$file" 2>/dev/null | "$@"';
  const search = [await ripgrepPath(), ...flags, `--max-count=${limit}`, `--regexp=${pattern}`];
  const result = await runProgram("/bin/sh", ["-c", script, "sh", `${position + 1}`, path, ...search], { env });
  if (result.status !== 0 && result.status !== 1) throw refusal(result.stderr, "The pattern is in ripgrep's syntax.");

  return [...result.stdout.toString().matchAll(/^(\d+):(\d+):(\d+):/gm)]
    .map(([, number, column, offset]) => {
      const start = position + Number(offset);
      return {
        number: first - 1 + Number(number),
        column: Number(column),
        start,
        end: file.lineEnd(start) ?? file.size,
      };
    })
    .filter(({ number }) => number <= last);
}

/** Shows the matching line, or only the part around the match if the line is long. */
export function showMatch(file: LineFile, match: Match, view: PageView, width: number): string {
  const column = match.column > width / 2 && match.end - match.start > width ? match.column - width / 4 : 1;
  const text = showLine(file, match, { ...view, numbered: false }, column, width);
  return `${match.number}\t${column > 1 ? "…" : ""}${text}`;
}
