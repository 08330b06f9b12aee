import { isType } from "../facts.ts";
import type { Certainty, Graph } from "../graph/graph.ts";
import { qualifiedName, type Sym } from "../source-file.ts";
import { pick } from "./lookup.ts";
import { type QueryReport, type Row, rowOf } from "./report.ts";

const maxVisited = 20_000;

interface Hop {
  from?: Sym;
  calledAt?: number;
  certainty?: Certainty;
  via?: Sym;
}

/** Finds the shortest chain of calls. It follows guessed calls only if there is no chain without them. */
export function path(from: string, to: string, graph: Graph): QueryReport {
  const start = pick(from, graph);
  if ("report" in start) return start.report;
  const goal = pick(to, graph);
  if ("report" in goal) return goal.report;

  let complete = true;
  for (const guessing of [false, true]) {
    const hops = new Map<Sym, Hop>(start.symbols.map((symbol) => [symbol, {}]));
    for (const symbol of hops.keys()) {
      if (goal.symbols.includes(symbol)) return { sections: [{ rows: chainTo(symbol, hops) }], empty: "" };
      complete &&= hops.size < maxVisited;
      // Creating an object runs only its constructor, so the rest of the class is not followed.
      if (hops.size >= maxVisited || (isType(symbol.kind) && hops.get(symbol)?.from)) continue;
      for (const { target, certainty, reference } of graph.callsOf([symbol]).links) {
        if (certainty === "guess" && !guessing) continue;
        const hop = { from: symbol, calledAt: reference.line, certainty };
        for (const next of [target, ...graph.constructorsOf(target)]) if (!hops.has(next)) hops.set(next, hop);
        for (const next of graph.overridesOf(target)) {
          if (!hops.has(next))
            hops.set(next, { ...hop, via: target, certainty: certainty === "guess" ? "guess" : "via" });
        }
      }
    }
  }
  const ends = `from ${qualifiedName(start.symbols[0])} to ${qualifiedName(goal.symbols[0])}`;
  return {
    sections: [],
    empty: `No chain of calls was found ${ends}${complete ? "" : ` among the nearest ${maxVisited} definitions`}.`,
  };
}

function chainTo(goal: Sym, hops: Map<Sym, Hop>): Row[] {
  const rows: Row[] = [];
  for (let symbol: Sym | undefined = goal; symbol; ) {
    const { from, ...hop }: Hop = hops.get(symbol) ?? {};
    rows.push(rowOf(symbol, { shows: "name", ...hop }));
    symbol = from;
  }
  return rows.reverse();
}
