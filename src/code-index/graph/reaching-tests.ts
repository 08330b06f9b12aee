/** Finds the tests that reach a definition through its callers, a function that holds it, or a pytest fixture. */
import { isCallable } from "../facts.ts";
import { compoundsIn, stemsIn } from "../search/words.ts";
import { isConstructor, isTestCode, parentOf, type SourceFile, type Sym } from "../source-file.ts";
import { keys } from "../store/record.ts";
import { type Certainty, type Graph, isGuess } from "./graph.ts";

/** `files` limits the files that are looked into, summed over all steps, which keeps `brief` quick. */
const reach = { depth: 4, steps: 40, files: 300 };

interface Use {
  symbol: Sym;
  line: number;
  certainty?: Certainty;
}

export interface ReachingTest extends Use {
  /** What the test itself uses. */
  through: Sym;
  depth: number;
}

/** Tells a test from its helpers and fixtures. Where an attribute marks tests, all test code has to count. */
export function isTestCase(symbol: Sym | undefined): boolean {
  if (!symbol || !isTestCode(symbol)) return false;
  if (!["python", "node", "go"].includes(symbol.file.language.modules)) return true;
  const isNamedSo = isCallable(symbol.kind) && /^([Tt]est|Example|Benchmark|Fuzz)/.test(symbol.name);
  return symbol.kind === "test" || isNamedSo || isTestCase(parentOf(symbol));
}

/** A test asks for a fixture by the name of a parameter, which is no reference, so the text has to be read. */
function fixtureUses(fixture: Sym, { resolver: { codebase, files } }: Graph): Use[] {
  const { file, name } = fixture;
  if (
    file.language.name !== "Python" ||
    !file.references("fixture").some(({ line }) => line >= fixture.first && line < fixture.line)
  )
    return [];
  const folder = /^(.*\/)?conftest\.py$/.exec(file.path);
  const terms = [...stemsIn(name), ...compoundsIn(name)].map(keys.word);
  const mayAsk = (one: SourceFile): boolean =>
    one.isTest && one.language === file.language && terms.every((term) => one.record.has(term));
  const others = folder
    ? files.filter((one) => one !== file && one.path.startsWith(folder[1] ?? "") && mayAsk(one))
    : [];
  return [file, ...others.filter((one) => one.named(name).length === 0)].slice(0, reach.steps).flatMap((one) => {
    const lines = codebase.text(one.path).split("\n");
    const asks = ({ kind, line }: Sym): boolean => {
      const parameters = isCallable(kind) && /\(([^)]*)/.exec(lines.slice(line - 1, line + 15).join(" "))?.[1];
      return (parameters || "").split(",").some((parameter) => parameter.split(":")[0]?.trim() === name);
    };
    return one.symbols.filter(asks).map((symbol) => ({ symbol, line: symbol.line }));
  });
}

function usersOf(symbols: Sym[], graph: Graph): Use[] {
  const uses = graph.usesOf(symbols, false).flatMap(({ reference: { file, from, line }, certainty }): Use[] => {
    if (certainty === "unlikely") return [];
    // A decorator stands above the definition that it wraps, and so outside it.
    const symbol = file.symbols.find((one) => one.first <= line && line < one.line) ?? from;
    return symbol ? [{ symbol, line, certainty }] : [];
  });
  for (const symbol of symbols) {
    if (isTestCode(symbol)) uses.push(...fixtureUses(symbol, graph));
    // The language calls a method such as `__enter__` without naming it, so the users of its class may run it.
    const holder = parentOf(symbol);
    if (holder && /^__\w+__$/.test(symbol.name) && !isConstructor(symbol))
      uses.push({ symbol: holder, line: symbol.line, certainty: "guess" });
  }
  return uses;
}

/** Returns the nearest tests that use one of the users of `symbols`, certain ones first. */
export function reachingTests(symbols: Sym[], graph: Graph): ReachingTest[] {
  const seen = new Set(symbols);
  const left = { ...reach };
  let level: { subjects: Sym[]; guessed: boolean }[] = [{ subjects: symbols, guessed: false }];
  for (let depth = 1; depth <= reach.depth; depth++) {
    const tests: ReachingTest[] = [];
    const next: typeof level = [];
    for (const { subjects, guessed } of level.sort((a, b) => Number(a.guessed) - Number(b.guessed))) {
      const through = subjects[0] as Sym;
      if (left.steps-- <= 0) break;
      // The caller has already paid for the users of `symbols` themselves.
      const cost = depth === 1 ? 0 : graph.resolver.catalogue.mentioning(through.name).length;
      if (cost > left.files) continue;
      left.files -= cost;
      const uses = usersOf(subjects, graph).sort((a, b) => Number(isGuess(a.certainty)) - Number(isGuess(b.certainty)));
      for (const use of uses) {
        if (seen.has(use.symbol)) continue;
        seen.add(use.symbol);
        const isGuessed = guessed || isGuess(use.certainty);
        if (isTestCase(use.symbol)) tests.push({ ...use, certainty: isGuessed ? "guess" : "resolved", through, depth });
        else next.push({ subjects: [use.symbol], guessed: isGuessed });
      }
    }
    if (tests.length > 0) return tests.sort((a, b) => Number(isGuess(a.certainty)) - Number(isGuess(b.certainty)));
    level = next;
  }
  return [];
}
