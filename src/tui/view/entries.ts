/** What each entry of the transcript looks like. */
import { count } from "../../base/text.ts";
import type { CallEntry, Entry, State } from "../state.ts";
import { type DiffLine, diffRows, looseDiff, replacement } from "../text/diff.ts";
import type { Highlighter } from "../text/highlight.ts";
import { clip, hanging, type Line, paragraph, span, spread, withBackground, wrap } from "../text/line.ts";
import { Markdown } from "../text/markdown.ts";
import { callTitle } from "../transcript.ts";

const shown = { promptRows: 20, promptLength: 8000, diffLines: 12, outputLines: 3, ownOutputLines: 20, unfolded: 2000 };
const maxCached = 300;

export function duration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

const more = (lines: number, which: string): Line[] =>
  lines > 0 ? [[span(`… ${count(lines, `${which} line`)}`, "muted")]] : [];

function promptRows(text: string, width: number): Line[] {
  const all = paragraph(text.slice(0, shown.promptLength), "strong", width - 2);
  const cut = all.length > shown.promptRows || text.length > shown.promptLength;
  const rows = cut
    ? [...all.slice(0, shown.promptRows / 2), [span(`… ${count(text.length, "character")} in all`, "muted")]]
    : all;
  return hanging(span("› ", "accent"), rows).map((row) => withBackground(row, "promptGround", width));
}

function changeOf([verb, first = "", second = "", third = ""]: readonly string[]): DiffLine[] | undefined {
  if (verb === "patch") return looseDiff(first);
  return verb === "write" ? replacement("", second) : verb === "replace" ? replacement(second, third) : undefined;
}

function callBody({ id, args, result }: CallEntry, unfolded: boolean, width: number): Line[] {
  const change = result?.failed ? undefined : changeOf(args);
  if (change) {
    const lines = change.slice(0, unfolded ? shown.unfolded : shown.diffLines);
    const rows = lines.flatMap((line) => diffRows(line, width).slice(0, unfolded ? undefined : 2));
    return [...rows, ...more(change.length - lines.length, "more")];
  }
  const isCommand = args[0] === "bash-smart" || args.length === 0;
  const text = (result?.text ?? "").replace(isCommand ? /^exit code \d+(\n|$)/ : /^$/, "").trimEnd();
  const output = text ? text.split("\n") : [];
  const role = result?.failed && !isCommand ? "bad" : "muted";
  if (unfolded) {
    const command = args[0] === "bash-smart" ? (args.at(-1) ?? "") : "";
    const whole = command.includes("\n") || command.length > width - 16 ? paragraph(command, "code", width) : [];
    return [...whole, ...output.flatMap((line) => wrap([span(line, role)], width, true))];
  }
  const rows = (lines: string[]): Line[] => lines.map((line) => clip([span(line, role)], width));
  if (!isCommand) return result?.failed ? rows(output.slice(0, shown.outputLines)) : [];
  const last = output.slice(id === "user" ? -shown.ownOutputLines : -shown.outputLines);
  return [...more(output.length - last.length, "earlier"), ...rows(last)];
}

function callRows(call: CallEntry, unfolded: boolean, width: number): Line[] {
  const { result } = call;
  const [verb = "", rest = ""] = callTitle(call.summary).split(/( .*)/);
  const exitCode = /^exit code ([1-9]\d*)/.exec(result?.text ?? "")?.[1];
  const mark = !result ? span("• ", "accent") : result.failed || exitCode ? span("✗ ", "bad") : span("✓ ", "good");
  const body = callBody(call, unfolded, width - 2);
  const lines = body.length === 0 && verb !== "$" ? (result?.text.trimEnd().split("\n").length ?? 0) : 0;
  const facts = [
    exitCode && `exit ${exitCode}`,
    lines > 1 && count(lines, "line"),
    (result?.elapsedMs ?? 0) >= 1000 && duration(result?.elapsedMs ?? 0),
  ].filter(Boolean);
  const right = facts.length > 0 ? [span(facts.join(" · "), "muted")] : [];
  return hanging(mark, [spread([span(verb, "strong"), span(rest)], right, width - 2), ...body]);
}

function welcomeRows({ version, project, applies }: Extract<Entry, { kind: "welcome" }>, width: number): Line[] {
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
  ];
}

/** Lays entries out, and remembers the rows of those that were in view lately. */
export class EntryRows {
  readonly #cache = new Map<Entry, { setting: string; content: unknown; rows: Line[]; markdown: Markdown }>();

  constructor(private readonly code: Highlighter) {}

  /** Returns an entry's rows, including the blank row that separates it from the entry before. */
  of({ entries, unfolded: all }: State, at: number, width: number): Line[] {
    const entry = entries[at];
    if (!entry) return [];
    const unfolded = entry.kind === "call" && (entry.unfolded ?? all);
    const joins = at === 0 || (entry.kind === "call" && entries[at - 1]?.kind === "call" && !unfolded);
    const setting = [width, unfolded, joins, this.code.loaded].join();
    const content = entry.kind === "call" ? entry.result : entry.kind === "answer" && entry.text.length;
    const known = this.#cache.get(entry);
    if (known?.setting === setting && known.content === content) return known.rows;
    const markdown = known?.setting === setting ? known.markdown : new Markdown(width - 2, this.code);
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
        return hanging(span("  "), markdown.rowsOf(entry.text));
      case "call":
        return callRows(entry, unfolded, width);
      case "notice": {
        const mark = { bad: "✗ ", good: "✓ ", warning: "! " }[entry.role as string] ?? "· ";
        const hint = entry.hint ? paragraph(entry.hint, "muted", width - 2) : [];
        return hanging(span(mark, entry.role), [...paragraph(entry.text, entry.role, width - 2), ...hint]);
      }
    }
  }
}
