import { count } from "../../base/text.ts";
import { isCallable, isType } from "../facts.ts";
import type { Graph } from "../graph/graph.ts";
import { commonMethods } from "../graph/value.ts";
import { languageOf } from "../languages.ts";
import type { Format } from "../protocol.ts";
import { parentOf, type SourceFile, type Sym } from "../source-file.ts";
import { isLocal } from "./lookup.ts";
import { type QueryReport, rowOf } from "./report.ts";

const mapSize = { files: 25, allFiles: 500, definitions: 6 };

const depthOf = (symbol: Sym | undefined): number => (symbol ? 1 + depthOf(parentOf(symbol)) : -1);

/** `path` is relative to the root. The empty path means the root itself. */
export function outline(path: string, graph: Graph, { all }: Format): QueryReport {
  const { files } = graph.resolver;
  const file = files.find((one) => one.path === path);
  if (!file) return folderMap(path, path ? files.filter((one) => one.path.startsWith(`${path}/`)) : files, graph, all);
  const isShown = (one: Sym | undefined): boolean =>
    !one || ((one.kind === "test" || !isLocal(one)) && one.kind !== "field" && isShown(parentOf(one)));
  const rows = file.symbols.filter((one) => all || isShown(one)).map((one) => rowOf(one, { depth: depthOf(one) }));
  const hidden = file.symbols.length - rows.length;
  const notes = hidden > 0 ? [`--all adds ${hidden} fields and inner definitions`] : [];
  if (file.record.flaw) notes.push(`the file is ${file.record.flaw}`);
  return { sections: [{ rows, byFile: true }], notes, empty: `${path} has no definitions that were found.` };
}

/** Lists the files whose definitions other files mention most, each with its most mentioned definitions. */
function folderMap(path: string, files: SourceFile[], graph: Graph, all: boolean): QueryReport {
  const { catalogue } = graph.resolver;
  const weightOf = (name: string): number =>
    name.length < 3 || commonMethods.has(name) ? 0 : catalogue.popularity(name);
  const scored = files.flatMap((file) => {
    if (file.record.definitionCount === 0) return [];
    const total = [...new Set(file.record.names().split("\n"))].reduce(
      (sum, name) => sum + Math.sqrt(weightOf(name)),
      0.1,
    );
    return [{ file, score: total * (file.isTest || file.record.flaw === "generated" ? 0.05 : 1) }];
  });
  const shown = scored.sort((a, b) => b.score - a.score).slice(0, all ? mapSize.allFiles : mapSize.files);
  const rows = shown.flatMap(({ file }) => {
    const symbols = file.symbols.filter((one) => !isLocal(one) && !/^(test|impl|field)$/.test(one.kind));
    const value = (one: Sym): number =>
      (weightOf(one.name) + 0.1) * (isType(one.kind) ? 2 : isCallable(one.kind) ? 1 : 0.3);
    const seen = new Set<string>();
    const distinct = symbols.filter(({ name }) => !seen.has(name) && seen.add(name));
    const best = distinct.sort((a, b) => value(b) - value(a)).slice(0, mapSize.definitions);
    return best.sort((a, b) => a.line - b.line).map((one) => rowOf(one, { shows: "name" }));
  });
  const notes =
    scored.length > shown.length ? [`the most used ${shown.length} of ${count(scored.length, "source file")}`] : [];
  const why = languageOf(path)
    ? "is ignored or is a link, and so not in the index"
    : "has no source in a language that the index knows";
  return { sections: [{ rows, byFile: true }], notes, empty: `${path || "The repository"} ${why}. Use read or ls.` };
}
