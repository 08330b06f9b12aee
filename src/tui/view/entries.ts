/** What each entry of the transcript looks like. Text starts in the first column, so that it is copied as it is. */
import { count } from "../../base/text.ts";
import { type DiffLine, diffOfEdit, looseDiff } from "../../presentation/short-diff.ts";
import { duration } from "../../presentation/words.ts";
import { firstFailureIn } from "../../tools/output/test-report.ts";
import type { CallEntry, Entry, Loaded, State, ThinkingEntry } from "../state.ts";
import { diffRows } from "../text/diff.ts";
import type { Highlighter } from "../text/highlight.ts";
import {
  asBlock,
  clip,
  hanging,
  type Line,
  linesOf,
  padded,
  paragraph,
  span,
  spread,
  textWidth,
  withBackground,
  wrap,
} from "../text/line.ts";
import { Markdown } from "../text/markdown.ts";
import { wrapCode } from "../text/wrap-code.ts";
import type { Role } from "../theme.ts";
import { callTitle } from "../transcript.ts";
import { changeRows, editedLines, more } from "./changes.ts";

const shown = {
  promptRows: 20,
  promptLength: 8000,
  diffLines: 12,
  outputLines: 3,
  failureLines: 12,
  liveLines: 6,
  thinkingRows: 3,
  ownOutputLines: 20,
  unfolded: 2000,
};
const maxCached = 300;

function promptRows(text: string, width: number): Line[] {
  const lines = linesOf([{ text: text.slice(0, shown.promptLength), role: "strong" }]);
  const all = lines.flatMap((line, at) => wrap(at === 0 ? [span("› ", "accent"), ...line] : line, width));
  const cut = all.length > shown.promptRows || text.length > shown.promptLength;
  const rows = cut
    ? [...all.slice(0, shown.promptRows / 2), [span(`… ${count(text.length, "character")} in all`, "muted")]]
    : all;
  return rows.map((row) => withBackground(row, "promptGround", width));
}

/** It shows its last rows while it streams, and then folds to the start of its first line. */
function thinkingRows({ text, since, elapsedMs = 0 }: ThinkingEntry, unfolded: boolean, width: number): Line[] {
  const isOpen = since !== undefined;
  const title = isOpen ? "Thinking" : elapsedMs >= 1000 ? `Thought for ${duration(elapsedMs)}` : "Thought";
  const heading = [span("∴ ", "muted"), span(title, "muted")];
  const plain = (part: string): string => part.trim().replaceAll("**", "");
  if (unfolded) return [heading, ...paragraph(plain(text), "muted", width)];
  if (!isOpen) return [clip([...heading, span(` · ${plain(text.slice(0, 1000)).split("\n", 1)[0]}`, "muted")], width)];
  // The cut is at the start of a line where there is one, so that the rows in view do not break anew with each word.
  const from = Math.max(text.lastIndexOf("\n", text.length - shown.thinkingRows * width), 0, text.length - 8000);
  const rows = paragraph(plain(text.slice(from)), "muted", width).filter(({ length }) => length > 0);
  return [heading, ...rows.slice(-shown.thinkingRows)];
}

const editVerbs = ["patch", "write", "replace"];
/** The entry for `--verify` has no verb, and is a command too. */
const runsCommand = ([verb]: readonly string[]): boolean => verb === "bash-smart" || verb === undefined;

const gap: DiffLine = { sign: "@", text: "⋮" };

/** Leaves out a patch's headers, whose line numbers may be wrong. Its files are named only if there are several. */
function patchLines(patch: string): DiffLine[] {
  const lines = looseDiff(patch);
  const hasOneFile = lines.filter(({ sign, text }) => sign === "@" && text.startsWith("+++ ")).length === 1;
  return lines.flatMap((line, at) => {
    if (line.sign !== "@") return line;
    if (line.text.startsWith("@@")) return (lines[at - 1]?.sign ?? "@") === "@" ? [] : gap;
    const isHeader = /^(---|\+\+\+) /.test(line.text);
    return /^(\\ |index |diff --git )/.test(line.text) || (isHeader && hasOneFile) ? [] : line;
  });
}

/** Node's test runner ends with these, which would push its counts of passes and failures out of view. */
const idleCount = /^[#ℹ] ((suites|cancelled|skipped|todo) 0|duration_ms .*)$/;

function callBody({ id, args, result, changes, output: live }: CallEntry, unfolded: boolean, width: number): Line[] {
  const edited = changes && args[0] === "replace" ? editedLines(changes) : undefined;
  const change = result?.failed
    ? undefined
    : (edited ?? (args[0] === "patch" ? patchLines(args[1] ?? "") : diffOfEdit(args, gap)));
  if (change) {
    const lines = change.slice(0, unfolded ? shown.unfolded : shown.diffLines);
    const rows = lines.flatMap((line) => diffRows(line, width).slice(0, unfolded ? undefined : 2));
    return asBlock([...rows, ...more(change.length - lines.length, "more line")], width);
  }
  const isCommand = runsCommand(args);
  const text = (result?.text ?? live ?? "").replace(isCommand ? /^exit code \d+(\n|$)/ : /^$/, "").trimEnd();
  const output = text ? text.split("\n") : [];
  const role = result?.failed && !isCommand ? "bad" : "muted";
  const set = (rows: Line[]): Line[] => asBlock(rows, width);
  if (unfolded) {
    const command = args[0] === "bash-smart" ? (args.at(-1) ?? "") : "";
    const whole =
      command.includes("\n") || command.length > width - 16 ? linesOf([{ text: command, role: "code" }]) : [];
    return set([...whole, ...output.map((line) => [span(line, role)])].flatMap((line) => wrapCode(line, width)));
  }
  const rows = (lines: string[]): Line[] => lines.map((line) => clip([span(line, role)], width));
  if (!isCommand) return result?.failed ? set(rows(output.slice(0, shown.outputLines))) : [];
  const telling = id === "user" ? output : output.filter((line) => !idleCount.test(line));
  const last = telling.slice(-(id === "user" ? shown.ownOutputLines : result ? shown.outputLines : shown.liveLines));
  const earlier = telling.length - last.length;
  // A test runner ends with its counts, which do not say what went wrong.
  const failure = id === "verify" && result?.failed ? firstFailureIn(telling).filter((at) => at < earlier) : [];
  const first = failure.slice(0, shown.failureLines).map((at) => telling[at] ?? "");
  const left = result ? more(earlier - first.length, first.length > 0 ? "more line" : "earlier line") : [];
  return set([...rows(first), ...left, ...rows(last)]);
}

function callRows(call: CallEntry, unfolded: boolean, width: number): Line[] {
  const { result } = call;
  const [verb = "", rest = ""] = callTitle(call.summary).split(/( .*)/);
  const exitCode = /^exit code ([1-9]\d*)/.exec(result?.text ?? "")?.[1];
  const mark = !result ? span("• ", "accent") : result.failed || exitCode ? span("✗ ", "bad") : span("✓ ", "good");
  const body = callBody(call, unfolded, width);
  const lines = body.length === 0 && verb !== "$" ? (result?.text.trimEnd().split("\n").length ?? 0) : 0;
  const facts = [
    exitCode && `exit ${exitCode}`,
    lines > 1 && count(lines, "line"),
    verb === "replace" && !result?.failed && /, at (lines? [\d-]+)/.exec(result?.text ?? "")?.[1],
    (result?.elapsedMs ?? 0) >= 1000 && duration(result?.elapsedMs ?? 0),
  ].filter(Boolean);
  const right = facts.length > 0 ? [span(facts.join(" · "), "muted")] : [];
  const changes = call.changes && verb !== "replace" ? changeRows(call.changes, unfolded, width) : [];
  return [spread([mark, span(verb, "strong"), span(rest)], right, width), ...body, ...changes];
}

export function noticeRows({ text, role, hint }: { text: string; role: Role; hint?: string }, width: number): Line[] {
  const mark = { bad: "✗ ", good: "✓ ", warning: "! " }[role as string] ?? "· ";
  return hanging(span(mark, role), [
    ...paragraph(text, role, width - 2),
    ...(hint ? paragraph(hint, "muted", width - 2) : []),
  ]);
}

/** A report's title is shown as a heading, and its status only if the work is unfinished. */
const withHeading = (answer: string): string =>
  answer.replace(/^Title: (.+)\n+(?:Status: done\.?(?:\n+|$)|(?=Status: ))/, "### $1\n\n");

/** One row for each kind, with as many names as fit. */
function loadedRows(loaded: Loaded, width: number): Line[] {
  const column = Math.max(0, ...loaded.map(([kind]) => kind.length)) + 2;
  return loaded.map(([kind, names]) => {
    const rest = (some: number): string => (some < names.length ? ` and ${names.length - some} more` : "");
    const first = (some: number): string => names.slice(0, some).join(", ");
    let some = 1;
    while (some < names.length && column + textWidth(first(some + 1) + rest(some + 1)) <= width) some++;
    return clip([...padded([span(kind, "muted")], column), span(first(some)), span(rest(some), "muted")], width);
  });
}

function welcomeRows(
  { version, project, applies, loaded = [] }: Extract<Entry, { kind: "welcome" }>,
  width: number,
): Line[] {
  const hints = [
    ["/help", "commands and keys"],
    ["@", "pick a file"],
    ["!", "run a command"],
  ] as const;
  return [
    clip([span("proffer", "heading"), span(` ${version} · ${project}`, "muted")], width),
    ...paragraph(
      `The agent works in a private copy. Your checkout changes ${applies ? "after each finished prompt" : "only when you /apply"}.`,
      "muted",
      width,
    ),
    ...wrap(
      hints.flatMap(([key, about]) => [span(key, "accent"), span(` ${about}   `, "muted")]),
      width,
    ),
    ...(loaded.length > 0 ? [[], ...loadedRows(loaded, width)] : []),
  ];
}

/** Whether an entry takes a single row. Such entries are listed without a blank row between them. */
function isOneRow(entry: Entry | undefined, allUnfolded: boolean): boolean {
  if ((entry?.kind !== "call" && entry?.kind !== "thinking") || (entry.unfolded ?? allUnfolded)) return false;
  if (entry.kind === "thinking") return true;
  const { args, result, output, changes } = entry;
  if (changes || output || result?.failed || editVerbs.includes(args[0] ?? "")) return false;
  return !runsCommand(args) || /^(exit code \d+\n?)?$/.test(result?.text ?? "");
}

/** The parts of an entry that can change once it is shown. */
function contentOf(entry: Entry): unknown[] {
  if (entry.kind === "call") return [entry.result, entry.output, entry.changes];
  if (entry.kind === "thinking") return [entry.text.length, entry.since];
  return [entry.kind === "welcome" ? entry.loaded : entry.text.length];
}

/** Lays entries out, and remembers the rows of those that were in view lately. */
export class EntryRows {
  readonly #cache = new Map<Entry, { setting: string; content: unknown[]; rows: Line[]; markdown: Markdown }>();

  constructor(private readonly code: Highlighter) {}

  /** Returns an entry's rows, including the blank row that separates it from the entry before. */
  of({ entries, unfolded: all }: State, at: number, width: number): Line[] {
    const entry = entries[at];
    if (!entry) return [];
    const unfolded = (entry.kind === "call" || entry.kind === "thinking") && (entry.unfolded ?? all);
    const joins = at === 0 || (entry.kind === "call" && isOneRow(entries[at - 1], all) && !unfolded);
    const setting = [width, unfolded, joins, this.code.loaded].join();
    const content = contentOf(entry);
    const known = this.#cache.get(entry);
    if (known?.setting === setting && known.content.every((part, index) => part === content[index])) return known.rows;
    const markdown = known?.setting === setting ? known.markdown : new Markdown(width, this.code);
    const body = this.#body(entry, unfolded, width, markdown);
    const rows = joins || body.length === 0 ? body : [[], ...body];
    if (this.#cache.size >= maxCached) this.#cache.clear();
    this.#cache.set(entry, { setting, content, rows, markdown });
    return rows;
  }

  #body(entry: Entry, unfolded: boolean, width: number, markdown: Markdown): Line[] {
    switch (entry.kind) {
      case "welcome":
        return welcomeRows(entry, width);
      case "prompt":
        return promptRows(entry.text, width);
      case "answer":
        return markdown.rowsOf(withHeading(entry.text));
      case "thinking":
        return thinkingRows(entry, unfolded, width);
      case "call":
        return callRows(entry, unfolded, width);
      case "notice":
        return noticeRows(entry, width);
    }
  }
}
