/** Finds the definitions that a typed name refers to. */
import { distance } from "fastest-levenshtein";
import { oneLine } from "../../base/text.ts";
import { isCallable, isType } from "../facts.ts";
import type { Graph } from "../graph/graph.ts";
import { preferring } from "../lists.ts";
import { isTestCode, parentOf, qualifiedName, type SourceFile, type Sym } from "../source-file.ts";
import { plainName } from "../store/record.ts";
import { type QueryReport, rowOf } from "./report.ts";

/** Overloads, prototypes and the parts of a partial class count as one definition, so this may hold several. */
export type Symbols = [Sym, ...Sym[]];

export type Picked = { symbols: Symbols; others: Symbols[] } | { report: QueryReport };

interface ParsedName {
  name: string;
  /** The types, modules or packages that precede the name. */
  qualifiers: string[];
  files?: SourceFile[];
  line?: number;
}

/** Reduces forms such as `(*T).f`, `T<U>.f(int)` and `f!()` to a plain name. */
const bare = (name: string): string => name.replace(/\(\*?(\w+)\)\./, "$1.").replace(/(?<=\w)(<.*>|!?\(.*\)$)/g, "");

export function parseName(typed: string, all: SourceFile[]): ParsedName {
  const [, path = "", line, rest] = /^(?:\.\/)?(.+?\.\w+)(?::(\d+)$|::(.+)$)/s.exec(typed.trim()) ?? [];
  const exact = all.filter((file) => file.path === path);
  const files = path ? (exact.length > 0 ? exact : all.filter((file) => file.path.endsWith(`/${path}`))) : undefined;
  const whole = (rest ?? typed).trim();
  // Operators, quoted names and test macros can contain separators, so they must not be split.
  const special = /\boperator[^\w.:].*|(?<=^|[.:#])["'[].*|^[A-Z_]{4,}\(.+/s.exec(whole)?.[0];
  const parts = (special ? whole.slice(0, -special.length) : bare(whole)).split(/::|\.|->|\\|(?<=\w)#/);
  const name = (parts.pop() ?? "") + (special ?? "");
  return { name, qualifiers: parts.filter(Boolean), files, line: line ? Number(line) : undefined };
}

/** Whether the qualifiers match, from the inside out, the symbol's enclosing types and then its namespace or path. */
export function isQualifiedBy(symbol: Sym, qualifiers: string[]): boolean {
  if (qualifiers.length === 0) return true;
  const around = qualifiedName(symbol).slice(0, -symbol.name.length).split(".").slice(0, -1);
  const places = new Set([...symbol.file.path.split(/[/.]/), ...symbol.file.facts.namespace.split("."), "crate"]);
  return qualifiers
    .toReversed()
    .every((one, index) => (index < around.length ? around.at(-1 - index) === one : places.has(one)));
}

export const isLocal = (symbol: Sym): boolean => isCallable(parentOf(symbol)?.kind ?? "module");

function matching({ name, qualifiers, files, line }: ParsedName, graph: Graph): Sym[] {
  if (files && line !== undefined) {
    const around = files
      .flatMap((file) => file.symbols)
      .filter((one) => one.first <= line && line <= one.last && one.kind !== "impl");
    const symbol = around.find((one) => one.line === line) ?? around.at(-1);
    return symbol ? [symbol] : [];
  }
  const symbols = (files?.flatMap((file) => file.named(name)) ?? graph.resolver.catalogue.named(name)).filter(
    (one) => one.kind !== "impl" && isQualifiedBy(one, qualifiers),
  );
  return preferring(
    symbols,
    ({ kind }) => kind !== "test",
    (one) => files !== undefined && qualifiedName(one) === [...qualifiers, name].join("."),
    (one) => !isLocal(one),
    ({ kind }) => kind !== "field",
    // Prefers a class to the constructor that has the same name.
    (one) => !(one.kind === "method" && qualifiedName(one).endsWith(`${name}.${name}`)),
  );
}

function grouped(symbols: Sym[]): [Sym, ...Sym[]][] {
  const groups = new Map<string, [Sym, ...Sym[]]>();
  const rank = (one: Sym): number => Number(one.declared ?? false) + 2 * Number(isTestCode(one));
  for (const symbol of symbols.toSorted((a, b) => rank(a) - rank(b))) {
    const { file, kind, declared } = symbol;
    const name = qualifiedName(symbol);
    const isShared =
      file.language.modules === "global"
        ? declared || kind === "module" || isType(kind)
        : file.language.name === "C#" && isType(kind);
    const sameDefinition =
      isShared &&
      [...groups.values()].find(
        ([one]) =>
          qualifiedName(one) === name &&
          one.file.facts.namespace === file.facts.namespace &&
          one.file.language.modules === file.language.modules,
      );
    if (!(sameDefinition || groups.get(`${file.path} ${name}`))?.push(symbol))
      groups.set(`${file.path} ${name}`, [symbol]);
  }
  return [...groups.values()];
}

/** Names that are spelt almost like `name`, the closest first. */
function nearNames(name: string, files: SourceFile[]): string[] {
  const wanted = plainName(name);
  const allowed = Math.min(3, Math.ceil(wanted.length / 4) + 1);
  const scores = new Map<string, number>();
  for (const one of new Set(files.flatMap(({ record }) => record.names().split("\n")))) {
    const text = plainName(one);
    if (text === "") continue;
    const edits = Math.abs(text.length - wanted.length) <= allowed ? distance(text, wanted) : Number.POSITIVE_INFINITY;
    if (edits <= allowed && edits < wanted.length) scores.set(one, one === name ? -1 : edits);
    else if (wanted.length > 2 && text.includes(wanted)) scores.set(one, allowed + text.length / 100);
  }
  return [...scores]
    .sort((a, b) => a[1] - b[1])
    .slice(0, 5)
    .map(([one]) => one);
}

export function unknownName(typed: string, graph: Graph): QueryReport {
  const { name, files, line } = parseName(typed, graph.resolver.files);
  if (files?.[0] && line !== undefined) {
    const problem = `Line ${line} of ${files[0].path} is in no definition. outline gives their lines.`;
    return { problem, empty: "", sections: [] };
  }
  const near = nearNames(name, graph.resolver.files).flatMap((one) =>
    grouped(graph.resolver.catalogue.named(one)).slice(0, 3),
  );
  const what =
    files?.length === 0
      ? `No source file matches ${oneLine(typed, 100)}.`
      : `Nothing is defined as ${oneLine(typed, 100)}.`;
  const problem = `${what} ${near.length > 0 ? "Near names:" : "Try search-symbols, semantic-search or search."}`;
  return {
    problem,
    empty: "",
    sections: [{ rows: near.slice(0, 8).map(([symbol]) => rowOf(symbol, { shows: "name" })) }],
  };
}

/** A name with more than `most` definitions is ambiguous. */
export function pick(typed: string, graph: Graph, most = 1): Picked {
  const groups = grouped(matching(parseName(typed, graph.resolver.files), graph));
  const [only, ...others] = groups;
  if (!only) return { report: unknownName(typed, graph) };
  if (groups.length <= most) return { symbols: only, others };
  const example = `${only[0].file.path}::${qualifiedName(only[0])}`;
  const problem = `${oneLine(typed, 100)} is ambiguous. Pick one as FILE::NAME, such as ${example}, or as FILE:LINE:`;
  return { report: { problem, empty: "", sections: [{ rows: groups.map(([symbol]) => rowOf(symbol)), limit: 20 }] } };
}
