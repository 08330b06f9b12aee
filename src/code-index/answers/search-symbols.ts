import type { Graph } from "../graph/graph.ts";
import { plainName } from "../store/record.ts";
import { isLocal, isQualifiedBy, parseName, unknownName } from "./lookup.ts";
import { type QueryReport, rowOf } from "./report.ts";

const maxSymbols = 200;

/** Whether `text` contains the parts in order. A regular expression could backtrack for a very long time. */
function containsInOrder(text: string, parts: string[]): boolean {
  let at = 0;
  for (const part of parts) {
    at = text.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return true;
}

/** Case and underscores do not matter, and a star stands for anything. */
export function searchSymbols(typed: string, graph: Graph): QueryReport {
  const { name, qualifiers, files = graph.resolver.files } = parseName(typed, graph.resolver.files);
  const parts = plainName(name).split(/\*+/);
  const whole = `\n${plainName(name)}\n`.split(/\*+/);
  const hits = files.flatMap((file) => {
    if (!containsInOrder(file.record.plainNames(), parts)) return [];
    const names = file.record.names().split("\n");
    return file.record
      .plainNames()
      .split("\n")
      .flatMap((plain, index) => {
        const one = names[index];
        if (!one || !containsInOrder(plain, parts)) return [];
        const exactness =
          one === name ? 0 : containsInOrder(`\n${plain}\n`, whole) ? 1 : plain.startsWith(parts[0] ?? "") ? 2 : 3;
        return { file, index, rank: exactness * 1000 + Number(file.isTest) * 500 + one.length };
      });
  });
  const best = hits.sort((a, b) => a.rank - b.rank).slice(0, qualifiers.length > 0 ? undefined : maxSymbols);
  const ranked = best.flatMap(({ file, index, rank }) => {
    const symbol = file.symbols[index];
    if (!symbol || !isQualifiedBy(symbol, qualifiers)) return [];
    return [{ symbol, rank: rank + (symbol.kind === "field" || symbol.declared || isLocal(symbol) ? 200 : 0) }];
  });
  const rows = ranked.sort((a, b) => a.rank - b.rank).map(({ symbol }) => rowOf(symbol));
  const notes = hits.length > best.length ? [`these are the best ${maxSymbols} of ${hits.length}`] : [];
  if (rows.length > 0) return { sections: [{ rows, limit: 20 }], notes, empty: "" };
  const near = unknownName(typed, graph)
    .sections.flatMap((section) => section.rows)
    .map(({ symbol }) => symbol?.name ?? "");
  return {
    sections: [],
    empty: `No definition matches.${near.length > 0 ? ` Near names: ${[...new Set(near)].join(", ")}` : ""}`,
  };
}
