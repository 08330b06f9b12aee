/** Finds the users of a definition and what it calls, with a certainty for each link. */
import { isCallable, isType, moduleMention, notCalled, step } from "../facts.ts";
import { areRelated } from "../languages.ts";
import { addTo, preferring } from "../lists.ts";
import { isConstructor, isInside, parentOf, type Reference, type SourceFile, type Sym } from "../source-file.ts";
import { fits, Guesses, mayMean, mentionsOrDefines } from "./guesses.ts";
import { bestOverloads } from "./overloads.ts";
import type { Resolver } from "./resolver.ts";
import { symbolsOf, type Value } from "./value.ts";

/**
 * `resolved`: scope, imports or the receiver's type lead to the definition. `via`: they lead to a method that it
 * overrides. `guess`: only the name matches. `unlikely`: the name matches, but something else is probably meant.
 */
export const certainties = ["resolved", "via", "guess", "unlikely"] as const;
export type Certainty = (typeof certainties)[number];

export const isGuess = (certainty: Certainty | undefined): boolean => certainty === "guess" || certainty === "unlikely";

export interface Link {
  reference: Reference;
  target: Sym;
  certainty: Certainty;
  /** The overridden method. */
  via?: Sym;
}

export const isCall = (reference: Reference): boolean => reference.arguments !== notCalled;

export class Graph {
  readonly #guesses: Guesses;
  readonly #calls = new Map<SourceFile, Map<Sym, Reference[]>>();

  constructor(readonly resolver: Resolver) {
    this.#guesses = new Guesses(resolver);
  }

  #valueOf(reference: Reference): Value {
    const { file, expression, arguments: count } = reference;
    let value = this.resolver.evaluate(file, expression);
    if (count !== notCalled) value = this.resolver.called(value);
    const [held] = symbolsOf(value);
    // After `const { load } = api`, `load` is an alias of `api.load`.
    const original =
      held?.kind === "variable" && held.file.facts.steps[held.type ?? -1] === held.name && count !== notCalled
        ? this.resolver.evaluate(held.file, held.type)
        : undefined;
    if (original?.is === "symbols") value = original;
    if (value.is !== "symbols" || value.symbols.length === 1) return value;
    let symbols = preferring(
      value.symbols,
      ({ kind }) => (count === notCalled ? kind !== "method" : kind !== "field"),
      (symbol) => fits(symbol, count),
    );
    if (symbols.every(({ parameters }) => parameters)) symbols = bestOverloads(symbols, reference, this.resolver);
    const bodies = symbols.filter(({ declared, kind }) => !declared && isCallable(kind));
    const isAmbiguous =
      file.language.traits.includes("overloads") && new Set(bodies.map((one) => one.file)).size < bodies.length;
    return { ...value, symbols, guessed: value.guessed || isAmbiguous };
  }

  /** Finds every reference to `targets`, which share a name. Creating an object counts as a use of its constructor. */
  usesOf(targets: Sym[], callsOnly: boolean): Link[] {
    const [first] = targets;
    if (!first) return [];
    const { catalogue, members } = this.resolver;
    const constructed = targets.filter(isConstructor).flatMap((one) => members.holders(one));
    const names = new Set([first.name, ...constructed.flatMap(({ name }) => [name, "new", step.self, step.base])]);
    const wanted = new Set([...targets, ...constructed]);
    if (first.name === "default") names.add(moduleMention(first.file.path));

    const links: Link[] = [];
    for (const name of names) {
      // An import of "." or ".." does not say which folder it means.
      if (name.startsWith(step.module)) names.add(step.module);
      for (const file of catalogue.mentioning(name)) {
        if (
          name !== first.name &&
          /^(<|new$)/.test(name) &&
          !constructed.some((type) => mentionsOrDefines(file, type.name))
        )
          continue;
        if (!areRelated(file.language, first.file.language)) continue;
        for (const alias of this.#aliases(file, name, wanted)) names.add(alias);
        for (const reference of file.references(name)) {
          if (callsOnly && !isCall(reference)) continue;
          const link = this.#link(reference, targets, constructed);
          if (link) links.push(link);
        }
      }
    }
    return links;
  }

  /** The other names under which a file imports or exports one of `wanted`. */
  #aliases(file: SourceFile, name: string, wanted: Set<Sym>): string[] {
    const { imports, steps } = file.facts;
    return imports.flatMap((one) => {
      if (one.name === "*" || (steps[one.value] !== name && !name.startsWith(step.module))) return [];
      const value = this.resolver.evaluate(file, one.value);
      const symbols = symbolsOf(this.resolver.called(value));
      if (!symbols.some((symbol) => wanted.has(symbol))) return [];
      return one.name === "default" ? moduleMention(file.path) : one.name;
    });
  }

  #link(reference: Reference, targets: Sym[], constructed: Sym[]): Link | undefined {
    const value = this.#valueOf(reference);
    if (value.is !== "symbols") {
      const target = targets.find((one) => mayMean(reference, one));
      return (
        target && {
          reference,
          target,
          certainty: this.#guesses.isLikely(reference, value, target) ? "guess" : "unlikely",
        }
      );
    }
    const certainty = value.guessed ? "guess" : "resolved";
    const creates = isCall(reference) && value.symbols.some((one) => constructed.includes(one));
    const fitting = creates
      ? value.symbols.flatMap((one) => this.constructorsOf(one)).filter((one) => fits(one, reference.arguments))
      : [];
    const meant = [...value.symbols, ...bestOverloads(fitting, reference, this.resolver)];
    const target = targets.find((one) => meant.includes(one));
    if (target) return { reference, target, certainty };
    const { steps, on } = reference.file.facts;
    const receiver = on[reference.expression] ?? -1;
    // `super.f()` runs exactly the method that it names, never an override.
    if (steps[receiver] === step.base || steps[on[receiver] ?? -1] === step.base) return undefined;
    for (const via of value.symbols) {
      const target = targets.find((one) => this.resolver.members.overrides(one, via));
      if (target) return { reference, target, certainty: value.guessed ? "guess" : "via", via };
    }
    return undefined;
  }

  /** The calls inside each definition of a file, at any depth. */
  #callsIn(file: SourceFile): Map<Sym, Reference[]> {
    let calls = this.#calls.get(file);
    if (calls) return calls;
    calls = new Map();
    for (const reference of file.references().filter(isCall)) {
      for (let one = reference.from; one; one = parentOf(one)) addTo(calls, one, reference);
    }
    this.#calls.set(file, calls);
    return calls;
  }

  /** Finds what `callers` call. Calls that leave the repository or cannot be followed are listed by name only. */
  callsOf(callers: Sym[]): { links: Link[]; unresolved: string[] } {
    const links: Link[] = [];
    const unresolved = new Set<string>();
    const within = [...new Set(callers.flatMap((caller) => this.#callsIn(caller.file).get(caller) ?? []))];
    for (const reference of within.sort((a, b) => a.line - b.line)) {
      const value = this.#valueOf(reference);
      const targets = value.is === "symbols" ? value.symbols : this.#guesses.candidates(reference, value);
      const certainty = value.is === "symbols" && !value.guessed ? "resolved" : "guess";
      const bodies = targets.filter(({ declared }) => !declared);
      for (const target of bodies.length > 0 ? bodies : targets.slice(0, 1)) {
        if (!callers.some((caller) => target !== caller && !isType(caller.kind) && isInside(target, caller)))
          links.push({ reference, target, certainty });
      }
      if (targets.length === 0 && !reference.name.startsWith("<")) unresolved.add(reference.name);
    }
    return { links, unresolved: [...unresolved] };
  }

  constructorsOf(type: Sym): Sym[] {
    if (!isType(type.kind)) return [];
    return symbolsOf(this.resolver.members.of(type, type.file.language.initialiser ?? type.name)).filter(isConstructor);
  }

  /** The methods that override or implement `method`. */
  overridesOf(method: Sym): Sym[] {
    if (method.kind !== "method") return [];
    return this.resolver.catalogue
      .named(method.name)
      .filter((one) => one !== method && this.resolver.members.overrides(one, method));
  }
}
