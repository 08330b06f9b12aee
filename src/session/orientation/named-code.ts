/** Picks the code that a task names, and the tests of it, for the first message. */

import { isTestFile } from "../../base/test-files.ts";
import { around, isDefinition, labelOf, type Sketched, sketch, spanOf } from "../../code-index/sketch.ts";
import { isProduct, isSource, type ListedFile } from "./files.ts";
import { type Mentions, possiblePaths } from "./mentions.ts";
import { relatedNames } from "./related-names.ts";

const room = { code: 6000, oneDefinition: 3500, wholeFile: 3000, test: 900 };
const limits = {
  searchedBytes: 1024 * 1024,
  searchedFiles: 200,
  sketchedBytes: 60_000,
  namedBytes: 512 * 1024,
  sketchedFiles: 6,
  hitsOfName: 200,
  pointers: 8,
  tests: 5,
};
/** A definition with a lower score is named, and not shown. */
const worthShowing = 2;
/** A longer block is a suite. */
const maxTestLines = 150;
const secret = /(^|\/)\.env|\.(pem|key|p12|pfx)$|secret|credential/i;

interface Candidate {
  path: string;
  first: number;
  last: number;
  score: number;
  definition?: Sketched;
}

/** The files that a mention stands for. A name that many files have stands for none. */
function filesMeant(mention: string, files: readonly ListedFile[]): ListedFile[] {
  if (/(node_modules|site-packages|dist-packages)\//.test(mention)) return [];
  const paths = possiblePaths(mention);
  const ending = files.filter(
    ({ path }) => paths.includes(path) || path.endsWith(`/${paths.slice(mention.includes("/") ? -2 : -1)[0]}`),
  );
  const exact = paths.flatMap((path) => ending.filter((file) => file.path === path)).slice(0, 1);
  const found = exact.length > 0 ? exact : ending;
  return found.length > 2 ? [] : found.filter(({ path, size }) => !secret.test(path) && size <= limits.namedBytes);
}

/** The files to read for `namedCode`: those that are named, then as much of the source as there is time for. */
export function filesToSearch(
  { files: named, names, phrases, prose }: Mentions,
  files: readonly ListedFile[],
): ListedFile[] {
  const plain = (name: string): string => name.toLowerCase().replace(/[-_]|\.\w+$|^test|(test|spec)s?(?=\.)/g, "");
  const wanted = new Set([...names.keys()].map(plain));
  const rank = (file: ListedFile): number =>
    wanted.has(plain(file.path.slice(file.path.lastIndexOf("/") + 1))) ? 0 : isProduct(file) ? 1 : 2;
  const wantsTests = names.size + phrases.length > 0;
  const isWanted = (file: ListedFile): boolean => isProduct(file) || (wantsTests && isTestFile(file.path));
  const source = wantsTests || prose.trim() ? files.filter((file) => isSource(file) && isWanted(file)) : [];
  const ranked = source.map((file) => ({ file, rank: rank(file) })).sort((one, other) => one.rank - other.rank);
  let left = limits.searchedBytes;
  return [
    ...new Set([...named.flatMap(({ path }) => filesMeant(path, files)), ...ranked.map(({ file }) => file)]),
  ].filter(({ size }, at) => {
    left -= size;
    return left >= 0 && at < limits.searchedFiles;
  });
}

class Sources {
  readonly #lines = new Map<string, string[]>();
  readonly #definitions = new Map<string, Sketched[]>();

  constructor(readonly texts: ReadonlyMap<string, string>) {}

  lines(path: string): string[] {
    const lines = this.#lines.get(path) ?? (this.texts.get(path) ?? "").replace(/\r?\n$/, "").split(/\r?\n/);
    this.#lines.set(path, lines);
    return lines;
  }

  definitions(path: string): Sketched[] {
    const definitions = this.#definitions.get(path) ?? sketch(path, this.lines(path));
    this.#definitions.set(path, definitions);
    return definitions;
  }

  numbered({ path, first, last }: Omit<Candidate, "score">): string {
    return this.lines(path)
      .slice(first - 1, last)
      .map((text, at) => `${first + at}\t${text}`)
      .join("\n");
  }
}

const wordPattern = (names: Iterable<string>): RegExp => new RegExp(`\\b(?:${[...names].join("|")})\\b`, "g");
const isInTests = (one: Sketched | undefined): boolean => !!one && (/^tests?$/.test(one.name) || isInTests(one.parent));

function definitionsNamed(names: Mentions["names"], sources: Sources, namedFiles: ReadonlySet<string>): Candidate[] {
  if (names.size === 0) return [];
  const pattern = wordPattern(names.keys());
  const hits = new Map<string, number>();
  const defining = new Map<string, Set<string>>();
  for (const [path, text] of sources.texts) {
    if (isTestFile(path) && !namedFiles.has(path)) continue;
    for (const { 0: name, index } of text.matchAll(pattern)) {
      const start = text.lastIndexOf("\n", index) + 1;
      if (index - start > 100 || defining.get(name)?.has(path)) continue;
      if (/[=,"'`]|\/[/*]|^\s*[*#] /.test(text.slice(start, index))) continue;
      hits.set(name, (hits.get(name) ?? 0) + 1);
      if ((hits.get(name) ?? 0) > limits.hitsOfName || !isDefinition(path, text.slice(start, start + 600), name))
        continue;
      defining.set(name, (defining.get(name) ?? new Set<string>()).add(path));
    }
  }
  // A name that many files define says little about any of them.
  const weightOf = (name: string, path: string): number =>
    (names.get(name) ?? 0) * (namedFiles.has(path) ? 1.5 : 1 / Math.sqrt(defining.get(name)?.size ?? 1));
  const best = new Map<string, number>();
  for (const [name, paths] of defining)
    for (const path of paths) best.set(path, Math.max(best.get(path) ?? 0, weightOf(name, path)));
  const paths = [...best].sort(([, one], [, other]) => other - one).slice(0, limits.sketchedFiles);
  let left = limits.sketchedBytes;
  return paths.flatMap(([path]) => {
    if (left < 0) return [];
    left -= sources.texts.get(path)?.length ?? 0;
    const named = sources.definitions(path).filter((one) => names.has(one.name) && !one.titled && !isInTests(one));
    return named.map((definition) => {
      const { name, owner, parent, first, last } = definition;
      const alike = named.filter((one) => one.name === name).length;
      const score = names.has(owner ?? parent?.name ?? "")
        ? (names.get(name) ?? 0) * 1.25
        : weightOf(name, path) / Math.sqrt(alike);
      return { path, first, last, definition, score };
    });
  });
}

function atLine(path: string, line: number, score: number, sources: Sources): Candidate {
  const definition = around(sources.definitions(path), line);
  const whole = definition && { path, first: definition.first, last: definition.last, definition, score };
  if (whole && whole.last > whole.first && sources.numbered(whole).length <= room.oneDefinition) return whole;
  return {
    path,
    first: Math.max(1, line - 15),
    last: Math.min(sources.lines(path).length, line + 15),
    definition,
    score,
  };
}

function sourcesOfMessages(phrases: readonly string[], sources: Sources): Candidate[] {
  const product = [...sources.texts].filter(([path]) => !isTestFile(path));
  const found = phrases.flatMap((phrase) => {
    const places = product.flatMap(([path, text]) => {
      const index = text.indexOf(phrase);
      const before = index < 0 ? "" : text.slice(text.lastIndexOf("\n", index) + 1, index);
      return /["'`]/.test(before) && !/^\s*(\/\/|\*|#)/.test(before)
        ? [{ path, line: text.slice(0, index).split("\n").length }]
        : [];
    });
    return places.length > 2 ? [] : places;
  });
  return found.slice(0, 4).map(({ path, line }) => atLine(path, line, 5, sources));
}

/** Names the tests that use the definitions, and shows a short one for its style. */
function testsOf(chosen: readonly Candidate[], sources: Sources): { pointer: string; example?: Candidate } | undefined {
  const names = chosen
    .flatMap(({ definition }) => (definition && /^\w+$/.test(definition.name) ? definition.name : []))
    .slice(0, 2);
  if (names.length === 0) return undefined;
  const pattern = wordPattern(names);
  const uses = [...sources.texts].flatMap(([path, text]) => {
    const hasTests = isTestFile(path) || (path === chosen[0]?.path && text.includes("#[test]"));
    const amount = hasTests && names.some((name) => text.includes(name)) ? (text.match(pattern)?.length ?? 0) : 0;
    const isNamesake = path.toLowerCase().includes(names[0]?.toLowerCase() ?? "");
    return amount > 0 ? [{ path, amount: amount * (isNamesake ? 5 : 1) }] : [];
  });
  const path = uses.sort((one, other) => other.amount - one.amount)[0]?.path;
  if (!path) return undefined;
  const definitions = sources.definitions(path);
  const tests = new Set<Sketched>();
  for (const [at, text] of sources.lines(path).entries()) {
    let test = names.some((name) => text.includes(name)) ? around(definitions, at + 1) : undefined;
    while (test && !test.titled && !/^test/i.test(test.name) && test.parent && !isInTests(test.parent))
      test = test.parent;
    if (test && test.last > test.line && test.last - test.line < maxTestLines && (isTestFile(path) || isInTests(test)))
      tests.add(test);
  }
  const listed = [...tests]
    .slice(0, limits.tests)
    .map((one) => `${one.titled ? labelOf(one) : one.name} ${spanOf(one)}`);
  const example = [...tests]
    .map(({ first, last }) => ({ path, first, last, score: 0 }))
    .findLast((one) => sources.numbered(one).length <= room.test);
  const more = tests.size > listed.length ? ` and ${tests.size - listed.length} more` : "";
  return {
    pointer: `Its tests are in ${path} (${sources.lines(path).length} lines)${listed.length > 0 ? `: ${listed.join(", ")}` : ""}${more}`,
    example,
  };
}

/** Gives the text for the model, and the files that it shows. */
export function namedCode(
  mentions: Mentions,
  files: readonly ListedFile[],
  texts: ReadonlyMap<string, string>,
): { text: string; paths: string[] } {
  const sources = new Sources(texts);
  const named = mentions.files.flatMap(({ path, line }) =>
    filesMeant(path, files).flatMap((file) =>
      texts.get(file.path)?.includes("\0") === false ? [{ ...file, line }] : [],
    ),
  );
  const candidates = [
    ...named.slice(0, limits.sketchedFiles).map(({ path, line, size }): Candidate => {
      const last = sources.lines(path).length;
      return line && line <= last && size > room.wholeFile
        ? atLine(path, line, 10, sources)
        : { path, first: 1, last, score: size > room.wholeFile ? 1 : 10 };
    }),
    ...sourcesOfMessages(mentions.phrases, sources),
    ...definitionsNamed(mentions.names, sources, new Set(named.map(({ path }) => path))),
  ].sort((one, other) => other.score - one.score);

  const [shown, pointers]: [Candidate[], Candidate[]] = [[], []];
  let left = room.code;
  for (const one of candidates) {
    const isSame = ({ path, first, last }: Candidate): boolean =>
      path === one.path && first === one.first && last === one.last;
    if (
      pointers.some(isSame) ||
      shown.some(({ path, first, last }) => path === one.path && first <= one.last && one.first <= last)
    )
      continue;
    const size =
      one.score < worthShowing || one.last - one.first > 300
        ? Number.POSITIVE_INFINITY
        : Buffer.byteLength(sources.numbered(one));
    if (size > Math.min(left, room.oneDefinition + room.wholeFile / 3)) pointers.push(one);
    else {
      shown.push(one);
      left -= size;
    }
  }
  const tests = testsOf(
    candidates.filter(({ score, last, first }) => score >= worthShowing && last - first <= 300),
    sources,
  );
  const { example } = tests ?? {};
  if (
    example &&
    !shown.some(({ path, first, last }) => path === example.path && first <= example.first && example.last <= last)
  )
    shown.push(example);
  const paths = [...new Set(shown.map(({ path }) => path))];
  const excerpts = paths.map((path) => {
    const parts = shown.filter((one) => one.path === path).sort((one, other) => one.first - other.first);
    return `== ${path}\n${parts.map((one) => sources.numbered(one)).join("\n…\n")}`;
  });
  const others = pointers
    .slice(0, limits.pointers)
    .map((one) => `${one.definition ? `${labelOf(one.definition)} ` : ""}${one.path}:${spanOf(one)}`);
  const product = new Map(
    files.flatMap((file) => (isSource(file) && isProduct(file) ? [[file.path, texts.get(file.path) ?? ""]] : [])),
  );
  const known = new Set(
    [...shown, ...pointers.slice(0, limits.pointers)].map(({ definition }) => definition?.name ?? ""),
  );
  const related = relatedNames(mentions.prose, product, known);
  const lines = [
    excerpts.length > 0 && "Code that the task names, as read would show it:",
    ...excerpts,
    others.length > 0 && `${excerpts.length > 0 ? "Also named" : "Named in the task"}: ${others.join(", ")}`,
    tests?.pointer,
    related.length > 0 && `Names that share words with the task: ${related.join("; ")}`,
  ];
  return { text: lines.filter(Boolean).join("\n"), paths };
}
