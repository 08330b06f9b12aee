import { oneLine, someOf } from "../../base/text.ts";
import type { Codebase } from "../codebase.ts";
import { isGuess } from "../graph/graph.ts";
import { addTo } from "../lists.ts";
import type { Format } from "../protocol.ts";
import { qualifiedName, type Sym } from "../source-file.ts";
import { Excerpts } from "./excerpts.ts";
import { nameOf, type QueryReport, type Row, type Section } from "./report.ts";

/** How many lines of a definition are shown: by `brief`, and for each row with `--code`. */
const shownLines = { comment: 20, head: 25, code: 60, source: 2000 };

/** How many uses by one caller are shown without `--all`. */
const maxUses = 12;
/** Notes can list names of any length, so they are cut to leave room for results when the size is limited. */
const maxNoteLength = 2000;

const shownPath = ({ file: { path } }: Pick<Row, "file">): string =>
  /\p{Cc}/u.test(path) ? JSON.stringify(path) : path;

const isEmpty = ({ sections }: QueryReport): boolean => sections.every(({ rows }) => rows.length === 0);

const signatureOf = ({ file, excerpt }: Row, symbol: Sym, excerpts: Excerpts): string =>
  excerpt === undefined ? excerpts.signature(symbol) : excerpts.line(file, excerpt);

export function render(report: QueryReport, format: Format, codebase: Codebase): string {
  const excerpts = new Excerpts(codebase);
  const { "partly parsed": _, ...skipped } = codebase.flaws;
  if (format.json) return asJson(report, format, excerpts, codebase.flaws);

  const answers = report.parts?.map((part) => part.report) ?? [report];
  const lines = answers.flatMap(({ problem, sections, empty, notes = [] }, at) => {
    const subject = report.parts?.[at]?.subject;
    const body = sections.flatMap((section) => sectionLines(section, format, excerpts));
    const heading =
      subject && `== ${at + 1} of ${answers.length}: ${nameOf(subject)} ${shownPath(subject)}:${subject.line}`;
    return [heading, problem, ...(body.length > 0 ? body : [empty]), ...notes.map((note) => `[${note}]`)];
  });
  // An answer that finds nothing, or that lists all uses, also says which files were not searched.
  const listsSkipped = answers.some(
    (answer) => isEmpty(answer) || answer.problem || answer.sections.some(({ rows }) => rows[0]?.shows === "use"),
  );
  const unseen = Object.entries(skipped).map(([flaw, files]) => `${files} ${flaw}`);
  if (listsSkipped && unseen.length > 0) lines.push(`[files not searched: ${unseen.join(", ")}]`);
  return lines.filter(Boolean).join("\n");
}

/** Groups the uses that have the same caller, so that they are shown as one row. */
function merged(rows: Row[]): Row[][] {
  const groups = new Map<unknown, Row[]>();
  for (const row of rows) {
    const key = row.shows === "use" ? `${row.file.path} ${row.symbol?.index} ${row.certainty}` : row;
    addTo(groups, key, row);
  }
  return [...groups.values()];
}

function codeOf({ shows, symbol }: Row, { code }: Format, excerpts: Excerpts, share = 1): string | undefined {
  if (!symbol || shows === "use") return undefined;
  const limit = shows === "source" || shows === "head" ? shownLines[shows] : code ? shownLines.code : 0;
  if (limit === 0) return undefined;
  const { file, first, line, last } = symbol;
  const part = (from: number, to: number, most: number): string =>
    excerpts.numbered(file, from, to, Math.ceil(share * most));
  // A long comment must not use up the lines that are meant for the code.
  if (shows === "source" || line - first <= shownLines.comment) return part(first, last, limit + line - first);
  return `${part(first, line - 1, shownLines.comment)}\n${part(line, last, limit)}`;
}

function sectionLines({ title, rows, limit, byFile }: Section, format: Format, excerpts: Excerpts): string[] {
  const groups = merged(rows);
  const shown = format.all ? groups : groups.slice(0, limit);
  const lines = title && rows.length > 0 ? [`${title}:`] : [];
  for (const [index, group] of shown.entries()) {
    const row = group[0] as Row;
    const { symbol, file, line, shows, depth = 0 } = row;
    const code = codeOf(row, format, excerpts);
    const signature = symbol && shows === "definition" && !code ? signatureOf(row, symbol, excerpts) : "";
    if (byFile) {
      if (shown[index - 1]?.[0]?.file !== file) lines.push(shownPath(row));
      const span = symbol && symbol.last > line && shows === "definition" ? `${line}-${symbol.last}` : line;
      lines.push(`${" ".repeat(depth + 1)}${span} ${signature || nameOf(symbol)}`);
    } else {
      const used = [...new Set(group.map((one) => one.line))];
      const most = format.all ? used.length : maxUses;
      const marks = [
        used.length > 1 && `also ${someOf(used.slice(1).map(String), most - 1)}`,
        row.calledAt && `called at ${row.calledAt}`,
        depth > 1 && `${depth} steps away`,
        row.through && `through ${qualifiedName(row.through)}`,
        row.via && `via ${qualifiedName(row.via)}`,
        isGuess(row.certainty) && (row.certainty === "guess" ? "guess" : "unlikely guess"),
      ].filter(Boolean);
      const parts = [
        `${nameOf(symbol)} ${shownPath(row)}:${line}`,
        marks.length > 0 && `(${marks.join("; ")})`,
        signature && `- ${signature}`,
      ];
      lines.push((title ? " " : "") + parts.filter(Boolean).join(" "));
      if (format.code && shows === "use")
        for (const one of used.slice(0, most)) lines.push(`${one}\t${excerpts.line(file, one)}`);
    }
    if (code) lines.push(code);
  }
  if (shown.length < groups.length)
    lines.push(`${title ? " " : ""}[${groups.length - shown.length} more; --all shows them]`);
  return lines;
}

/** `share` is the fraction of the usual number of code lines to include. */
function jsonOf(row: Row, section: string | undefined, format: Format, excerpts: Excerpts, share: number): object {
  const { symbol, file, line, shows, certainty, via, through, depth, calledAt } = row;
  const defined = shows === "use" ? undefined : symbol;
  return {
    ...{ name: symbol?.name || nameOf(symbol), file: file.path, line, qualified: nameOf(symbol), kind: symbol?.kind },
    ...{ end_line: defined?.last, signature: defined && signatureOf(row, defined, excerpts), section, depth },
    ...{ called_at: calledAt, guess: certainty && isGuess(certainty), unlikely: certainty === "unlikely" || undefined },
    via: via && qualifiedName(via),
    through: through && qualifiedName(through),
    code: format.code && shows === "use" ? excerpts.line(file, line) : codeOf(row, format, excerpts, share),
  };
}

function asJson(report: QueryReport, format: Format, excerpts: Excerpts, skipped: object): string {
  const { problem } = report;
  // The answers about several definitions share one list, in which each row and note names its own as FILE:LINE.
  const answers = report.parts?.map(({ subject: { file, line }, report }) => ({
    ...report,
    subject: `${file.path}:${line}`,
  })) ?? [{ ...report, subject: undefined }];
  const sections = answers.flatMap(({ sections, subject }) => sections.map((section) => ({ ...section, subject })));
  const notes = answers.flatMap((answer) =>
    [...(isEmpty(answer) && answer.empty ? [answer.empty] : []), ...(answer.notes ?? [])].map((note) =>
      answer.subject ? `${answer.subject}: ${note}` : note,
    ),
  );
  const total = sections.reduce((sum, { rows }) => sum + rows.length, 0);
  const kept = sections.flatMap(({ title, rows, limit, subject }) => {
    const shown = format.all
      ? rows
      : merged(rows)
          .slice(0, limit)
          .flatMap((group) => group.slice(0, maxUses));
    return shown.map((row) => ({ row, title, subject }));
  });
  const shownNotes = notes.map((note) => (format.maxJsonBytes ? oneLine(note, maxNoteLength) : note));
  const rows: object[] = [];
  const whole = (): object => ({
    ...(problem ? { results: [], error: problem, candidates: rows } : { results: rows }),
    ...{ more: total - rows.length, notes: shownNotes, skipped },
  });
  const sizeOf = (value: object): number => Buffer.byteLength(JSON.stringify(value)) + 1;
  let room = (format.maxJsonBytes ?? Number.POSITIVE_INFINITY) - sizeOf(whole());
  for (const { row, title, subject } of kept) {
    let entry = { ...jsonOf(row, title, format, excerpts, 1), subject };
    // If the first result does not fit, its code is shortened, which is more useful than no result.
    for (let share = 0.5; rows.length === 0 && sizeOf(entry) > room && share > 0.001; share /= 2)
      entry = { ...jsonOf(row, title, format, excerpts, share), subject };
    room -= sizeOf(entry);
    if (room < 0) break;
    rows.push(entry);
  }
  return JSON.stringify(whole());
}
