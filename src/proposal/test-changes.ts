/** Tells a change that only adds tests from one that may weaken those that were there. */
import { around, labelOf, type Sketched, sketch } from "../code-index/sketch.ts";

const skips = new RegExp(
  [
    /\b(it|test|describe|context|suite)\.(skip|only|todo|failing|fails)|\b(x(it|test|describe|context)|f(it|describe))[( ]["'`]|\b(skip|todo|only): *(true|["'`])/,
    /\bpytest\.(mark\.)?(skip|xfail|importorskip)|\bunittest\.(skip|expectedFailure)|^@(skip|expectedFailure)|\b[sS]kipTest\b|__test__ *= *False/,
    /\b(t|b|tb|T\(\)|this|ctx|context)\.(Skip(f|Now)?|skip)\(|^\/\/ ?(go:build|\+build) |^#!?\[(ignore|should_panic|cfg\((any\(\)|false))|^(skip|pending|omit|pend)\b(?! *=)/,
    /^@(Disabled|Ignore)|\[(Ignore|Explicit)\b|\bSkip *= *"|\bmarkTest(Skipped|Incomplete)|\bGTEST_SKIP|\bDISABLED_|\bTEST_IGNORE|^#if 0/,
  ]
    .map(({ source }) => source)
    .join("|"),
);
/** Inside an existing test, these can keep its checks from running or from counting. */
const disarms =
  /^(return|continue|break|try|except|catch|rescue|if|with|\/\*|"""|'''|=begin)|\b(mock|patch|stub|spyOn|monkeypatch|recover)\b|^[\w.[\]"']+ *=[^=]/;
/** Outside any test, these can do so for all of them. */
const disarmsAll =
  /^(\/\*(?!.*\*\/)(?!\*)|=begin)|\b(process|os|sys)\.[eE]xit\(|\b(jest|vi)\.mock\(|\bautouse\b|\bfunc TestMain\b/;
const importLine = /^(import|from|use|using|require|#include)\b|^(const|let|var) .*= require\(/;

/** The lines that matter. Adding to a list puts a comma after what was its last item, so commas at the end do not. */
const statements = (lines: readonly string[]): string[] =>
  lines.map((line) => line.trim().replace(/,$/, "")).filter(Boolean);

/** The lines that `after` adds, or nothing if it does not hold all the lines of `before` in their order. */
function additions(before: readonly string[], after: readonly string[]): string[] | undefined {
  let kept = 0;
  const added: string[] = [];
  for (const line of after) {
    if (line === before[kept]) kept++;
    else added.push(line);
  }
  return kept === before.length ? added : undefined;
}

/** Whether the definition around this one is a suite, such as a `describe` block or a class of tests. */
const isInSuite = ({ titled, name, parent }: Sketched): boolean =>
  titled === true ||
  /^test/i.test(name) ||
  (!parent?.titled && /^(tests?|Test[A-Z]\w*Case|\w+Tests?)$/.test(parent?.name ?? ""));

interface Suite {
  /** Each test or helper by its label. A later one of the same name hides an earlier one. */
  bodies: Map<string, string[]>;
  topLevelNames: Set<string>;
  /** A `return` between the tests of a suite keeps the later ones from being declared. */
  strayReturns: number;
}

function suiteOf(path: string, lines: readonly string[]): Suite {
  const definitions = sketch(path, lines);
  const suites = new Set(definitions.flatMap((one) => (isInSuite(one) && one.parent) || []));
  const fullLabel = (one: Sketched): string => (one.parent ? `${fullLabel(one.parent)} ` : "") + labelOf(one);
  const own = definitions.filter((one) => !suites.has(one) && (!one.parent || suites.has(one.parent)));
  return {
    bodies: new Map(own.map((one) => [fullLabel(one), statements(lines.slice(one.line - 1, one.last))])),
    topLevelNames: new Set(definitions.flatMap(({ parent, titled, name }) => (parent || titled ? [] : name))),
    strayReturns: lines.filter((line, at) => /^\s*return;?\s*$/.test(line) && !around(own, at + 1)).length,
  };
}

/** Returns why a reviewer should look at the change, or nothing if it only adds tests. */
export function testChange(path: string, before: string, after: string): string | undefined {
  const changed = "existing test changed";
  const [old, now] = [before.split("\n"), after.split("\n")];
  const withoutImports = (lines: string[]): string[] => statements(lines).filter((line) => !importLine.test(line));
  const added = additions(withoutImports(old), withoutImports(now));
  const oldLines = new Set(statements(old));
  if ((added ?? statements(now).filter((line) => !oldLines.has(line))).some((line) => skips.test(line)))
    return "test skipped";
  // An import may gain names. One that loses a name, or takes it from elsewhere, changes what the tests run.
  const importedWords = (lines: string[]): string[] =>
    statements(lines).flatMap((line) => (importLine.test(line) ? (line.match(/[\w./@-]+/g) ?? []) : []));
  const imported = new Set([...importedWords(now), ...(added ?? [])]);
  if (!added || !importedWords(old).every((word) => imported.has(word))) return changed;
  if (/(^|\/)conftest\.py$/.test(path) || added.some((line) => disarmsAll.test(line))) return changed;
  const [was, is] = [suiteOf(path, old), suiteOf(path, now)];
  const shadows = importedWords(old).some((name) => is.topLevelNames.has(name) && !was.topLevelNames.has(name));
  if (shadows || is.strayReturns > was.strayReturns) return changed;
  for (const [label, body] of was.bodies) {
    const inserted = additions(body, is.bodies.get(label) ?? []);
    if (!inserted || inserted.some((line) => disarms.test(line))) return changed;
  }
  return undefined;
}

/** Rust keeps unit tests in the file that they test, by convention at its end. */
export function inlineTests(path: string, text: string): string {
  const start = path.endsWith(".rs") ? text.search(/^#\[cfg\(test\)\]\s+mod \w+ \{/m) : -1;
  return start < 0 ? "" : text.slice(start);
}
