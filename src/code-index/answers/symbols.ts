/** The verbs that take the name of a definition. */
import { count, someOf } from "../../base/text.ts";
import { isCallable, isType } from "../facts.ts";
import { type Certainty, certainties, type Graph, isCall, isGuess, type Link } from "../graph/graph.ts";
import { isTestCase, reachingTests } from "../graph/reaching-tests.ts";
import type { Format, SymbolVerb } from "../protocol.ts";
import { isInside, isTestCode, qualifiedName, type Sym } from "../source-file.ts";
import { pick, type Symbols } from "./lookup.ts";
import { type QueryReport, type Row, rowOf, useRow } from "./report.ts";
import { searchSymbols } from "./search-symbols.ts";

type Handler<T> = (subject: T, graph: Graph, format: Format) => QueryReport;

/** A name with up to this many definitions is answered for each of them. */
const maxSubjects = 4;
const maxImpactDepth = 3;
/** Limits how many definitions one `impact` call looks up the users of. */
const maxImpactSteps = { usually: 60, all: 2000 };

const isTest = ({ symbol, file }: Row): boolean => (symbol ? isTestCode(symbol) : file.isTest);
const weaker = (a: Certainty, b: Certainty = "resolved"): Certainty =>
  certainties.indexOf(a) > certainties.indexOf(b) ? a : b;

const withLookup =
  (answer: Handler<Symbols>): Handler<string> =>
  (name, graph, format) => {
    const picked = pick(name, graph, maxSubjects);
    if ("report" in picked) return picked.report;
    if (picked.others.length === 0) return answer(picked.symbols, graph, format);
    const parts = [picked.symbols, ...picked.others].map((symbols) => ({
      subject: symbols[0],
      report: answer(symbols, graph, format),
    }));
    return { sections: [], empty: "", parts };
  };

/** Sorts certain uses before guesses, and within each group product code before tests. */
function uses(links: Link[], { all }: Pick<Format, "all">): { rows: Row[]; notes: string[] } {
  const rank = (row: Row): number => 2 * Number(isGuess(row.certainty)) + Number(isTest(row));
  const rows = links.filter(({ certainty }) => all || certainty !== "unlikely").map(useRow);
  rows.sort((a, b) => rank(a) - rank(b) || (a.file === b.file ? a.line - b.line : a.file.path < b.file.path ? -1 : 1));
  const hidden = links.length - rows.length;
  return { rows, notes: hidden > 0 ? [`${hidden} more share only the name and are unlikely; --all shows them`] : [] };
}

const whoCalls: Handler<Symbols> = (symbols, graph, format) => {
  const { rows, notes } = uses(graph.usesOf(symbols, true), format);
  const others = rows.length === 0 ? uses(graph.usesOf(symbols, false), format).rows.length : 0;
  const hint = others > 0 ? ` find-usages has ${count(others, "other use")}.` : "";
  return { sections: [{ rows, limit: 40 }], notes, empty: `No call of ${qualifiedName(symbols[0])} was found.${hint}` };
};

const findUsages: Handler<Symbols> = (symbols, graph, format) => {
  const { rows, notes } = uses(graph.usesOf(symbols, false), format);
  return { sections: [{ rows, limit: 40 }], notes, empty: `No use of ${qualifiedName(symbols[0])} was found.` };
};

function calleeRows(links: Link[]): Row[] {
  const rows = new Map<Sym, Row>();
  for (const { target, certainty, reference } of links) {
    if (!rows.has(target) || (isGuess(rows.get(target)?.certainty) && !isGuess(certainty))) {
      rows.set(target, rowOf(target, { shows: "name", certainty, calledAt: reference.line }));
    }
  }
  return [...rows.values()];
}

const callees: Handler<Symbols> = (symbols, graph, { all }) => {
  const { links, unresolved } = graph.callsOf(symbols);
  const notes =
    unresolved.length > 0 ? [`outside the repository or not followed: ${someOf(unresolved, all ? 1000 : 15)}`] : [];
  const empty = `${qualifiedName(symbols[0])} calls nothing that was found in the repository.`;
  return { sections: [{ rows: calleeRows(links), limit: 40 }], notes, empty };
};

const read: Handler<Symbols> = (symbols) => ({
  sections: [{ rows: symbols.map((symbol) => rowOf(symbol, { shows: "source" })) }],
  empty: "",
});

function indirectTestRows(symbols: Symbols, graph: Graph): Row[] {
  return reachingTests(symbols, graph).map(({ symbol, line, certainty, through, depth }) => {
    const way = depth > 1 ? { through, depth } : {};
    return rowOf(symbol, { shows: "use", line, certainty, ...way });
  });
}

const brief: Handler<Symbols> = (symbols, graph, format) => {
  const [symbol] = symbols;
  const called = isCallable(symbol.kind) ? uses(graph.usesOf(symbols, true), format) : undefined;
  const { rows, notes } = called?.rows.length ? called : uses(graph.usesOf(symbols, false), format);
  const users = rows.filter((row) => !symbols.some((one) => isType(one.kind) && isInside(row.symbol, one)));
  const named = (all: Sym[]): Row[] => all.map((one) => rowOf(one, { shows: "name" }));
  const members = isType(symbol.kind) ? graph.resolver.members.methodsOf(symbol) : [];
  const isTested = isTestCase(symbol) || users.some((row) => isTestCase(row.symbol));
  const indirect = isTested ? [] : indirectTestRows(symbols, graph);
  const sections = [
    { rows: symbols.map((one) => rowOf(one, { shows: format.code ? "source" : "head" })), limit: 5 },
    { title: "methods", rows: named(members), limit: 15 },
    { title: "overridden by", rows: named(symbols.flatMap((one) => graph.overridesOf(one))), limit: 5 },
    { title: called?.rows.length ? "called by" : "used by", rows: users.filter((row) => !isTest(row)), limit: 10 },
    { title: "calls", rows: isType(symbol.kind) ? [] : calleeRows(graph.callsOf(symbols).links), limit: 10 },
    { title: "tests", rows: [...users.filter(isTest), ...indirect.filter((row) => !row.through)], limit: 3 },
    { title: "indirect tests", rows: indirect.filter((row) => row.through), limit: 3 },
  ];
  if (indirect.length === 0 && users.length === 0) notes.unshift("no use was found");
  return { sections, notes, empty: "" };
};

/** Finds the users of a definition, then their users, and so on. It does not continue past a test. */
const impact: Handler<Symbols> = (symbols, graph, { all }) => {
  const reached = new Map<object, Row>();
  const queue: { symbols: Sym[]; depth: number; certainty?: Certainty }[] = [{ symbols, depth: 1 }];
  const limit = maxImpactSteps[all ? "all" : "usually"];
  let unexplored = 0;
  for (const [index, step] of queue.entries()) {
    if (index >= limit || (!all && step.depth > maxImpactDepth)) {
      unexplored++;
      continue;
    }
    // Past the first level, a top-level mention that is not a call is nearly always the import for a listed use.
    const counts = ({ certainty, reference }: Link): boolean =>
      certainty !== "unlikely" && (step.depth === 1 || reference.from !== undefined || isCall(reference));
    const links = graph.usesOf(step.symbols, false).filter(counts);
    for (const row of uses(links, { all }).rows) {
      const { symbol, file } = row;
      if (reached.has(symbol ?? file) || (symbol && symbols.includes(symbol))) continue;
      const certainty = weaker(row.certainty ?? "resolved", isGuess(step.certainty) ? "guess" : undefined);
      reached.set(symbol ?? file, { ...row, certainty, depth: step.depth });
      if (symbol && !isTest(row)) queue.push({ symbols: [symbol], depth: step.depth + 1, certainty });
    }
  }
  const rows = [...reached.values()];
  const product = rows.filter((row) => !isTest(row));
  const sections = [
    {
      title: "overridden by",
      rows: symbols.flatMap((one) => graph.overridesOf(one)).map((one) => rowOf(one, { shows: "name" })),
      limit: 10,
    },
    { title: "direct", rows: product.filter(({ depth }) => depth === 1), limit: 25 },
    { title: "indirect", rows: product.filter(({ depth }) => depth !== 1), limit: 25 },
    { title: "tests", rows: rows.filter(isTest), limit: 15 },
  ];
  const notes =
    rows.length > 0
      ? [`${count(rows.length, "user")} in ${count(new Set(rows.map(({ file }) => file)).size, "file")}`]
      : [];
  if (unexplored > 0)
    notes.push(`the users of ${unexplored} of them were not looked for${all ? "" : "; --all goes further"}`);
  return { sections, notes, empty: `No use of ${qualifiedName(symbols[0])} was found.` };
};

export const symbolAnswers: Record<SymbolVerb, Handler<string>> = {
  "search-symbols": searchSymbols,
  read: withLookup(read),
  "who-calls": withLookup(whoCalls),
  callees: withLookup(callees),
  "find-usages": withLookup(findUsages),
  brief: withLookup(brief),
  impact: withLookup(impact),
};
