/** Resolves names by scope, imports and the types that can be read from the syntax. */
import type { Codebase } from "../codebase.ts";
import { type Expression, firstIn, isCallable, isType, step } from "../facts.ts";
import { parentOf, type SourceFile, type Sym } from "../source-file.ts";
import { Catalogue } from "./catalogue.ts";
import { Members } from "./members.ts";
import { Modules } from "./modules.ts";
import { Names } from "./names.ts";
import {
  elementMethods,
  external,
  firstOf,
  foreign,
  found,
  passThroughMethods,
  symbolsOf,
  unknown,
  type Value,
} from "./value.ts";

const maxDepth = 150;

/** A resolver caches its results, so it is valid for only one state of the codebase. */
export class Resolver {
  readonly files: SourceFile[];
  readonly catalogue: Catalogue;
  readonly members: Members;
  readonly #names: Names;
  readonly #modules: Modules;
  readonly #values = new Map<SourceFile, (Value | undefined)[]>();
  #depth = 0;

  constructor(readonly codebase: Codebase) {
    this.files = codebase.files;
    this.catalogue = new Catalogue(codebase.files);
    this.#modules = new Modules(codebase);
    this.members = new Members(this);
    this.#names = new Names(this, this.#modules);
  }

  evaluate(file: SourceFile, expression: Expression | undefined): Value {
    if (expression === undefined || this.#depth > maxDepth) return unknown;
    const values = this.#values.get(file) ?? [];
    const known = values[expression];
    if (known) return known;
    // An expression that depends on itself evaluates to unknown.
    this.#values.set(file, values);
    values[expression] = unknown;
    this.#depth++;
    const value = this.#compute(file, file.facts.steps[expression] ?? "", file.facts.on[expression] ?? -1);
    this.#depth--;
    values[expression] = value;
    return value;
  }

  #compute(file: SourceFile, name: string, on: number): Value {
    if (on < 0) return this.#first(file, name, file.symbols[firstIn(on)]);
    const subject = this.evaluate(file, on);
    if (name === step.listOf) return { is: "list", of: subject };
    if (name === step.element) return this.#listIn(subject)?.of ?? (subject.is === "external" ? foreign : unknown);
    if (name !== step.call) return this.member(subject, name);

    const [method = "", receiver = -1] = [file.facts.steps[on], file.facts.on[on]];
    if (subject.is !== "symbols" && receiver >= 0) {
      const owner = this.evaluate(file, receiver);
      const list = this.#listIn(owner);
      if (list && elementMethods.has(method)) return list.of;
      if (passThroughMethods.has(method) && (list || owner.is === "symbols")) return owner;
      if (method === "default" && owner.is === "symbols") return owner;
    }
    return this.#result(subject, 0);
  }

  #first(file: SourceFile, name: string, scope: Sym | undefined): Value {
    if (name.startsWith(step.literal)) return external;
    if (name.startsWith(step.unknown)) return unknown;
    if (name === step.definition)
      return (
        found(
          scope
            ? file.named(scope.name).filter((one) => one === scope || (one.declared && one.parent === scope.parent))
            : [],
        ) ?? unknown
      );
    if (name === step.self) return this.members.self(scope) ?? unknown;
    if (name === step.base) {
      const bases = symbolsOf(this.members.self(scope)).flatMap((type) => this.members.bases(type));
      return found(bases) ?? external;
    }
    if (!name.startsWith(step.module)) return this.#names.lookUp(file, scope, name);
    const module = this.#modules.imported(name.slice(1), file);
    return module ? { is: "module", from: file, ...module } : /^"[.~#]|^"@\//.test(name) ? unknown : external;
  }

  member(subject: Value, name: string): Value {
    if (subject.is === "module" || subject.is === "namespace") return this.#names.within(subject, name) ?? unknown;
    if (subject.is === "list" || name === "class") return external;
    if (subject.is !== "symbols") return subject;
    // If a field and a method share a name, a use that is not a call means the field.
    const symbols = subject.symbols.toSorted((a, b) => Number(isCallable(a.kind)) - Number(isCallable(b.kind)));
    const values = symbols.map((symbol) =>
      symbol.kind === "module" ? this.#names.inModule(symbol, name) : this.members.of(symbol, name),
    );
    const value =
      values.find((one) => one?.is === "symbols") ?? values.find(Boolean) ?? this.members.missingMember(symbols, name);
    return value.is === "symbols" && subject.guessed ? { ...value, guessed: true } : value;
  }

  /** Resolves the target of a call. Calling a CommonJS module calls its export, which may be another module. */
  called(value: Value, depth = 0): Value {
    return value.is === "module" && depth < 5 ? this.called(this.member(value, "default"), depth + 1) : value;
  }

  /** Returns the result of calling a value. */
  #result(callee: Value, depth: number): Value {
    if (callee.is === "module" && depth < 5) return this.#result(this.called(callee), depth + 1);
    // In Java, only a constructor's name starts with a capital.
    if (callee.is === "namespace" && callee.from.language.name === "Java" && /(^|\.)[A-Z]\w*$/.test(callee.name))
      return callee;
    if (callee.is === "external" || callee.is === "namespace") return foreign;
    if (callee.is !== "symbols" || depth > 5) return callee.is === "foreign" ? foreign : unknown;
    const functions = callee.symbols.filter(({ kind }) => isCallable(kind));
    const types = callee.symbols.filter(({ kind }) => isType(kind));
    if (types.length > 0 && functions.length === 0) return { ...callee, symbols: types };
    const value = firstOf(functions.length > 0 ? functions : callee.symbols, (symbol) => {
      const parent = parentOf(symbol);
      // Calling a variant of an enum creates a value of that enum.
      if (symbol.kind === "field" && parent?.kind === "enum") return found([parent]);
      // A capitalised JavaScript function is treated as a constructor.
      if (
        symbol.kind === "function" &&
        symbol.type === undefined &&
        /^[A-Z]/.test(symbol.name) &&
        symbol.file.language.modules === "node"
      ) {
        return found([symbol]);
      }
      const type = this.evaluate(symbol.file, symbol.type);
      const result = functions.length > 0 ? type : this.#result(type, depth + 1);
      return result.is === "unknown" ? undefined : result;
    });
    return value?.is === "symbols" && callee.guessed ? { ...value, guessed: true } : (value ?? unknown);
  }

  /** Returns the list behind a value: the value itself, the type of a variable, or the target of a type alias. */
  #listIn(value: Value, depth = 0): Extract<Value, { is: "list" }> | undefined {
    if (value.is === "list") return value;
    for (const { file, type, kind, bases } of depth < 5 ? symbolsOf(value) : []) {
      const list = this.#listIn(this.evaluate(file, kind === "type" ? bases?.[0] : type), depth + 1);
      if (list) return list;
    }
    return undefined;
  }
}
