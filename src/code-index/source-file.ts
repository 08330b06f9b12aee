import { posix } from "node:path";
import { type Definition, type Facts, firstArgumentList, holderName } from "./facts.ts";
import type { Language } from "./languages.ts";
import { addTo } from "./lists.ts";
import { compoundsIn, stemsIn } from "./search/words.ts";
import type { FileRecord } from "./store/record.ts";

/** A definition in its file. */
export interface Sym extends Definition {
  file: SourceFile;
  index: number;
}

interface Decoded {
  facts: Facts;
  symbols: Sym[];
  named: Map<string, Sym[]>;
  references: Map<string, number[]>;
}

const testPath =
  /(^|\/)(tests?|__tests__|specs?|testdata|benches)\/|[._-](test|spec)s?\.\w+$|(^|\/)test[_-]|Tests?\.\w+$|(^|\/)conftest\.py$/;

/** One version of one source file. Its facts are decoded when first asked for. */
export class SourceFile {
  readonly isTest: boolean;
  #decoded: Decoded | undefined;
  #pathTerms: { folder: string[]; name: string[] } | undefined;

  constructor(
    readonly path: string,
    readonly language: Language,
    readonly key: string,
    readonly record: FileRecord,
  ) {
    this.isTest = testPath.test(path);
  }

  /** The search terms in its path. */
  get pathTerms(): { folder: string[]; name: string[] } {
    if (this.#pathTerms) return this.#pathTerms;
    const termsIn = (text: string): string[] => [...stemsIn(text), ...compoundsIn(text)];
    const { dir, name } = posix.parse(this.path);
    this.#pathTerms = { folder: termsIn(dir), name: termsIn(name) };
    return this.#pathTerms;
  }

  get #content(): Decoded {
    if (this.#decoded) return this.#decoded;
    const facts = this.record.facts();
    const symbols = facts.definitions.map((definition, index) => Object.assign(definition, { file: this, index }));
    const named = new Map<string, Sym[]>();
    for (const symbol of symbols) addTo(named, symbol.name, symbol);
    this.#decoded = { facts, symbols, named, references: new Map(facts.references) };
    return this.#decoded;
  }

  get isDecoded(): boolean {
    return this.#decoded !== undefined;
  }

  forget(): void {
    this.#decoded = undefined;
  }

  get facts(): Facts {
    return this.#content.facts;
  }

  get symbols(): Sym[] {
    return this.#content.symbols;
  }

  named(name: string): Sym[] {
    return this.#content.named.get(name) ?? [];
  }

  /** Every reference in the file, or those by one name. */
  references(only?: string): Reference[] {
    const { references, symbols, facts } = this.#content;
    const found: Reference[] = [];
    for (const name of only === undefined ? references.keys() : [only]) {
      const uses = references.get(name) ?? [];
      for (let at = 0; at < uses.length; at += 4) {
        const [expression = 0, line = 0, from = -1, count = 0] = uses.slice(at, at + 4);
        const passed = count >= firstArgumentList ? facts.argumentLists[count - firstArgumentList] : undefined;
        found.push({
          file: this,
          name,
          expression,
          line,
          from: symbols[from],
          arguments: passed?.length ?? count,
          passed,
        });
      }
    }
    return found;
  }
}

export interface Reference {
  file: SourceFile;
  name: string;
  expression: number;
  line: number;
  /** Undefined at the top level. */
  from: Sym | undefined;
  arguments: number;
  passed?: number[];
}

export const parentOf = ({ file, parent }: Sym): Sym | undefined => file.symbols[parent];

/** Returns the name prefixed by the enclosing types and functions, such as `Cache.get`. */
export function qualifiedName(symbol: Sym): string {
  if (symbol.kind === "test") return /^[A-Z_]+\(/.test(symbol.name) ? symbol.name : JSON.stringify(symbol.name);
  const parent = parentOf(symbol);
  const outer = parent && parent.kind !== "test" ? qualifiedName(parent) : "";
  const owner = symbol.owner === undefined || symbol.kind === "impl" ? "" : holderName(symbol.file.facts, symbol);
  return [outer, /^[<[]/.test(owner) ? "" : owner, symbol.name].filter(Boolean).join(".");
}

export function isConstructor(symbol: Sym): boolean {
  const { kind, name, file } = symbol;
  const { initialiser, traits } = file.language;
  return (
    kind === "method" &&
    (name === initialiser || (traits.includes("overloads") && name === holderName(file.facts, symbol)))
  );
}

export function isInside(symbol: Sym | undefined, outer: Sym): boolean {
  return symbol !== undefined && (symbol === outer || isInside(parentOf(symbol), outer));
}

/** Whether a symbol is test code, judging by its file and its enclosing definitions. */
export function isTestCode(symbol: Sym): boolean {
  const parent = parentOf(symbol);
  return (
    symbol.kind === "test" ||
    (symbol.kind === "module" && /^tests?$/.test(symbol.name)) ||
    (parent ? isTestCode(parent) : symbol.file.isTest)
  );
}
