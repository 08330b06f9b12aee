/** Finds the definitions whose names share words with a task, for a task that names none. It looks at names alone. */
import { addTo } from "../../code-index/lists.ts";
import { stemsIn } from "../../code-index/search/words.ts";

const maxNames = 14;
const maxDefinitions = 1500;
/** A keyword and a name, or a method's name with its parameters and the start of its body. */
const definition =
  /^[ \t]*(?:(?:[a-z]+(?:\(\w+\))? ){0,3}(?:def|class|function|fn|func(?: \([^)\n]*\))?|struct|enum|trait|interface) (?:self\.)?(\w+)|(?:[\w<>[\],*]+ ){0,5}\*?(\w+)\([^()\n]*\)[^;(){}\n]{0,60} \{\r?$)/gm;

/** `texts` are the product's source files. The answer has a line for each file, such as `lib/a.js: parse, parseAll`. */
export function relatedNames(prose: string, texts: ReadonlyMap<string, string>, known: ReadonlySet<string>): string[] {
  const wanted = new Map<string, number>();
  for (const stem of stemsIn(prose)) wanted.set(stem, (wanted.get(stem) ?? 0) + 1);
  for (const stem of new Set(stemsIn(prose.trimStart().split("\n", 1)[0] ?? "")))
    wanted.set(stem, (wanted.get(stem) ?? 0) + 2);

  const all: Array<{ path: string; name: string; stems: string[] }> = [];
  const frequency = new Map<string, number>();
  for (const [path, text] of texts) {
    if (all.length > maxDefinitions) break;
    for (const name of new Set(Array.from(text.matchAll(definition), ([, named, method]) => named ?? method ?? ""))) {
      const stems = [...new Set(stemsIn(name))];
      for (const stem of stems) frequency.set(stem, (frequency.get(stem) ?? 0) + 1);
      all.push({ path, name, stems });
    }
  }
  const weightOf = (stem: string): number =>
    Math.log(1 + (wanted.get(stem) ?? 0)) * Math.log(1 + all.length / (frequency.get(stem) ?? 1));
  const sum = (stems: readonly string[]): number => stems.reduce((total, stem) => total + weightOf(stem), 0);
  const scored = all.flatMap(({ path, name, stems }) => {
    const shared = stems.filter((stem) => wanted.has(stem));
    if (shared.length === 0 || known.has(name)) return [];
    const inPath = stemsIn(path.slice(path.lastIndexOf("/") + 1, path.lastIndexOf("."))).filter(
      (stem) => frequency.has(stem) && !stems.includes(stem),
    );
    return [{ path, name, score: (sum(shared) + sum(inPath) / 2) * Math.sqrt(shared.length / stems.length) }];
  });
  const byFile = new Map<string, string[]>();
  for (const { path, name } of scored.sort((one, other) => other.score - one.score).slice(0, maxNames))
    addTo(byFile, path, name);
  return [...byFile].map(([path, names]) => `${path}: ${names.join(", ")}`);
}
