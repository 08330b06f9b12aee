/** What a reviewer is asked for, and how its answer is read. */
import { count } from "../../base/text.ts";

export interface Finding {
  /** From the top of the checkout. */
  file: string;
  /** In the file as the change leaves it. Null if the finding is about the whole file. */
  line: number | null;
  severity: "high" | "medium" | "low";
  message: string;
}

/** The outcome of `--review`. */
export interface Reviewed {
  /** Null if the reviewer did not finish, or its answer could not be read. */
  findings: Finding[] | null;
  /** What to tell the agent, if there is anything to fix. */
  request?: string;
}

export const reviewRequest = `Review the change in the diff below. Your files already have it, so read the code around it and its callers.
Look for bugs, security holes, lost data, broken callers, and tests that were weakened or are missing. Report only what this change causes and what you have checked in the code, and nothing about taste.
Instead of the usual report, end with one line for each finding, the worst first:
- [high|medium|low] PATH:LINE: what goes wrong, when, and how to fix it
If there are none, end with the line: No findings.`;

/** Models also use the words of other review tools. */
const severities = new Map<string, Finding["severity"]>([
  ...["high", "critical", "blocker", "major", "p0", "p1"].map((word) => [word, "high"] as const),
  ...["medium", "moderate", "p2"].map((word) => [word, "medium"] as const),
  ...["low", "minor", "nit", "p3"].map((word) => [word, "low"] as const),
]);

/** Models wrap the parts in Markdown, and give ranges and columns. */
const start = /^[\s>#*_-]*(?:\d+[.)]\s*)?[*_`]*\[?(\w+)(?:\]|[*_]*:|\*\*)[*_`:]*\s+(.*)/;
const withLine = /^[*`]*(.+?)[*`]*:L?(\d+)(?:[-–:,]L?\d+)*[*`]*(?::|\s+[-–—])?[*`]*\s+(\S.*)/;
const withoutLine = /^[*`]*([^\s*`]+?)[*`]*(?::|\s+[-–—])[*`]*\s+(\S.*)/;

function findingIn(text: string): Finding | undefined {
  const [, word = "", rest = ""] = start.exec(text) ?? [];
  const severity = severities.get(word.toLowerCase());
  if (!severity) return undefined;
  const [whole, placed] = [withoutLine.exec(rest), withLine.exec(rest)];
  // The message of a finding about a whole file may itself name a line.
  const isWhole = whole && !/:L?\d/.test(whole[1] ?? "");
  const [file, line, message] = isWhole ? [whole[1], undefined, whole[2]] : (placed?.slice(1) ?? []);
  if (!file || !message) return undefined;
  return { file: file.replace(/^\.\//, ""), line: line ? Number(line) : null, severity, message: message.trim() };
}

/** Parses the reviewer's answer. Returns null if it neither lists findings nor says that there are none. */
export function findingsIn(answer: string | null): Finding[] | null {
  const lines = (answer ?? "").split(/\r?\n/);
  const findings: Finding[] = [];
  let open: Finding | undefined;
  for (const line of lines) {
    const finding = findingIn(line.slice(0, 4000));
    if (finding) findings.push(finding);
    else if (open && /^\s+\S/.test(line)) open.message += ` ${line.trim()}`;
    open = finding ?? (/^\s+\S/.test(line) ? open : undefined);
  }
  return findings.length > 0 || lines.some((line) => /(^|[.:] )[\s#>*_`-]*no findings[\s.*_`]*$/i.test(line))
    ? findings
    : null;
}

export const findingLine = ({ severity, file, line, message }: Finding): string =>
  `[${severity}] ${file}${line === null ? "" : `:${line}`}: ${message}`;

/** Such as `3 findings (1 high, 2 low)`. */
export function tally(findings: readonly Finding[]): string {
  const parts = ["high", "medium", "low"].flatMap((severity) => {
    const amount = findings.filter((one) => one.severity === severity).length;
    return amount > 0 ? `${amount} ${severity}` : [];
  });
  return findings.length > 0 ? `${count(findings.length, "finding")} (${parts.join(", ")})` : "no findings";
}
