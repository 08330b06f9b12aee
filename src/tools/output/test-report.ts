/** Shortens what a test runner printed: the passes go, and the first failure stays whole. */
import { count } from "../../base/text.ts";
import { fitting } from "./page.ts";

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"));

const passed = anyOf(
  /^\s*ok \d+\b(?!.*# (SKIP|TODO|skip))/, // TAP
  /^\s*--- PASS: |^ok +\t|^\? +\t.*\[no test files\]/, // Go
  /^(test .*|.*\)) \.\.\. ok$/, // Cargo, unittest
  /::.* PASSED\b|^PASSED |^\S+\.py \.+ +\[ *\d+%\]$/, // pytest
  /^\s*[✓✔√] |^ ?PASS {1,2}\S/, // Jest, Vitest, Mocha, AVA, node:test
  /^\[ +OK \] |Test +#\d+: .* Passed |:PASS$/, // GoogleTest, CTest, Unity
  /^\S+#\S+ = [\d.]+ s = \.$/, // Minitest
  /Tests run: \d+, Failures: 0, Errors: 0, Skipped: 0, Time elapsed/, // Surefire
);
/** A row of dots, one for each test, with a letter for each that was skipped or has failed. */
const progress = /^[.·sSxXFE-]{60,}( +\[ *\d+%\])?$/;
/** In `tests; git diff` the exit code is not that of the tests. */
const countsFailures = /\b[1-9]\d* (failed|failing|failures?)\b|^(# |ℹ )fail [1-9]|^FAIL\t/m;
/** These announce a test, whose own line follows. */
const announces =
  /^=== (RUN|PAUSE|CONT|NAME) |^\s*# Subtest: |^\[ RUN +\] |^\s+Start +\d+: |^\[INFO\] Running |^\s+1\.\.\d+$/;
/** The first line of the account of one failure. */
const failure = anyOf(
  /^\s*not ok \d+/,
  /^--- FAIL: |^panic: /,
  /^---- .* stdout ----$|^(FAIL|ERROR): \S/,
  /^_+ \S.* _+$/,
  /^\s*● (?!Console)|^ FAIL {2}.* > |^\s*✖ (?!failing tests)|^\s*✘ /,
  /^ {0,2}\d+\) \S|^(Failure|Error):( test|$)/,
  /: Failure$|:FAIL\b|<<< (FAILURE|ERROR)!$/,
);
/** Without one of these, output is not taken for a test run. */
const summary =
  /^\s*(# (tests|pass) \d|1\.\.\d|ℹ tests \d|Tests?:? +\d|(ok|FAIL) *\t|test result: |Ran \d+ tests?|\d+ (tests?|runs|examples?)\b|\d+% tests passed|\[ +(PASSED|FAILED) +\])|\d+ (passed|passing|failed|failing)\b|Tests run: \d/im;

/** With fewer passing tests than this, their lines are kept. */
const fewPasses = 8;
const room = { passedWhole: 2500, whole: 6000, start: 500, failure: 9000, others: 1500, end: 1500 };
const maxLineLength = 1000;

interface Row {
  number: number;
  text: string;
}

function withoutPasses(lines: readonly string[]): { rows: Row[]; passes: number; areFew: boolean } {
  const rows: Row[] = [];
  let passes = 0;
  let hasDots = false;
  for (let at = 0; at < lines.length; at++) {
    const whole = lines[at] as string;
    const text = whole.length > maxLineLength ? `${whole.slice(0, maxLineLength).toWellFormed()}…` : whole;
    if (passed.test(text) || (progress.test(whole) && /[.·]{20}/.test(whole))) {
      passes++;
      hasDots ||= !passed.test(text);
      // TAP may add a block of YAML to a pass.
      if (lines[at + 1]?.trim() === "---") while (at + 1 < lines.length && lines[at]?.trim() !== "...") at++;
    } else if (!announces.test(text) && (text.trim() || rows.at(-1)?.text.trim())) rows.push({ number: at + 1, text });
  }
  return { rows, passes, areFew: passes < fewPasses && !hasDots };
}

const textsOf = (rows: readonly Row[]): string[] => rows.map(({ text }) => text);
const sizeOf = (rows: readonly Row[]): number => Buffer.byteLength(textsOf(rows).join("\n"));
const lastThatFit = (rows: readonly Row[], bytes: number): string[] =>
  fitting(textsOf(rows).reverse(), bytes).reverse();

const failureStarts = (rows: readonly Row[]): number[] => rows.flatMap((row, at) => (failure.test(row.text) ? at : []));

/** Some runners name each failure as it happens and explain it later, so a first line without an account is passed over. */
function firstAccount(rows: readonly Row[], starts: readonly number[]): { from: number; to: number } {
  const isExplained = (start: number, at: number): boolean => {
    const following = textsOf(rows.slice(start + 1, Math.min(starts[at + 1] ?? rows.length, start + 40)));
    const explains = (text: string): boolean => /:\d+|[Ee]rror|xpected/.test(text);
    // What comes after the runner's summary is not about the failure that it named last.
    return explains(following.find((text) => explains(text) || summary.test(text)) ?? "");
  };
  const chosen = Math.max(0, starts.findIndex(isExplained));
  let from = starts[chosen] as number;
  // With -v, Go prints a test's messages before the line that says it failed.
  if (rows[from]?.text.startsWith("--- FAIL")) while (/^\s+\S/.test(rows[from - 1]?.text ?? "")) from--;
  return { from, to: starts[chosen + 1] ?? rows.length };
}

/** The indexes of the lines that tell of a test run's first failure. There are none if the lines are no test run. */
export function firstFailureIn(lines: readonly string[]): number[] {
  const { rows } = withoutPasses(lines);
  const starts = failureStarts(rows);
  if (starts.length === 0 || !summary.test(lines.join("\n"))) return [];
  const { from, to } = firstAccount(rows, starts);
  return rows.slice(from, to).flatMap(({ number, text }) => (text.trim() ? number - 1 : []));
}

/** Returns nothing if the text is no test run, or if nothing can be left out. `id` names the stored output. */
export function testReport(text: string, id: string, exitedBadly: boolean): string | undefined {
  if (!summary.test(text)) return undefined;
  const { rows, passes, areFew } = withoutPasses(text.split("\n"));
  const failed = exitedBadly || rows.some((row) => countsFailures.test(row.text));
  const dropped = passes > 0 ? [`[${count(passes, "line")} of passing tests left out: expand ${id}]`] : [];
  if (sizeOf(rows) <= (failed ? room.whole : room.passedWhole))
    return areFew ? undefined : [...dropped, ...textsOf(rows)].join("\n");

  const starts = failureStarts(rows);
  if (failed && starts.length === 0) return undefined;
  if (!failed) {
    if (areFew) return undefined;
    return [
      `[the end; ${count(passes, "line")} of passing tests and more are in: expand ${id}]`,
      ...lastThatFit(rows, room.end),
    ].join("\n");
  }
  const { from, to } = firstAccount(rows, starts);
  const account = fitting(textsOf(rows.slice(from, to)), room.failure);
  const rest = rows.slice(from + account.length);
  const end = lastThatFit(rest, room.end);
  const between = rest.slice(0, rest.length - end.length);
  const others = between.filter((row) => failure.test(row.text)).map((row) => `${row.number}\t${row.text.trim()}`);
  const start = fitting(textsOf(rows.slice(0, from)), room.start);
  const gap = (left: readonly Row[]): string[] =>
    left.length > 0 ? [`[folded: expand ${id} --lines ${left[0]?.number}:${left.at(-1)?.number}]`] : [];
  const further =
    others.length > 0 ? [`[${others.length} more failed there:]`, ...fitting(others, room.others), "[the end:]"] : [];
  return [
    ...dropped,
    ...start,
    ...gap(rows.slice(start.length, from)),
    ...account,
    ...gap(between),
    ...further,
    ...end,
  ].join("\n");
}
