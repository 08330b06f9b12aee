/** Finds the members of types and how types relate: bases, interfaces, and methods defined outside their type. */
import { holderName, isCallable, isType, notCalled } from "../facts.ts";
import { areRelated } from "../languages.ts";
import { parentOf, qualifiedName, type Sym } from "../source-file.ts";
import { type Evaluator, external, firstOf, foreign, found, symbolsOf, unknown, type Value } from "./value.ts";

const maxDepth = 12;

/** A type parameter, such as `T`, stands for any type. */
function sameParameters(one: Sym, other: Sym): boolean {
  const agrees = (type: string, at: number): boolean =>
    [type, other.parameters?.[at] ?? ""].some((name) => name.length < 2) || type === other.parameters?.[at];
  return one.arity?.[1] === other.arity?.[1] && (one.parameters ?? []).every(agrees);
}

export class Members {
  readonly #bases = new Map<Sym, Sym[]>();
  readonly #own = new Map<Sym, Map<string, Sym[]>>();

  constructor(private readonly resolver: Evaluator) {}

  /** Resolves `this` inside a definition. */
  self(scope: Sym | undefined): Value | undefined {
    if (!scope) return undefined;
    if (scope.owner !== undefined && !isType(scope.kind)) return this.resolver.evaluate(scope.file, scope.owner);
    // In an object literal, `this` is the object, which is represented by its variable.
    const isObject = scope.kind === "variable" && scope.file.language.modules === "node";
    return isType(scope.kind) || isObject ? found([scope]) : this.self(parentOf(scope));
  }

  /** The types that a method or a field belongs to. */
  holders(symbol: Sym): Sym[] {
    const parent = parentOf(symbol);
    const owned = symbol.owner !== undefined ? symbol : parent?.kind === "impl" ? parent : undefined;
    if (owned) return symbolsOf(this.resolver.evaluate(owned.file, owned.owner));
    return parent && !isCallable(parent.kind) ? [parent] : [];
  }

  /** Whether two definitions are parts of one type: a reopened or partial class, or a struct and its typedef. */
  #same(one: Sym, other: Sym): boolean {
    if (one === other) return true;
    const { language, facts } = one.file;
    if (!(language.modules === "global" || language.name === "C#") || !areRelated(language, other.file.language))
      return false;
    return qualifiedName(one) === qualifiedName(other) && facts.namespace === other.file.facts.namespace;
  }

  #declaredBy(type: Sym, name: string): Sym[] {
    const known = this.#own.get(type) ?? new Map<string, Sym[]>();
    let members = known.get(name);
    if (members) return members;
    const inside = type.file.named(name).filter(({ parent, kind }) => parent === type.index && kind !== "test");
    const { modules, name: language } = type.file.language;
    const isClosed =
      modules === "python" ||
      (modules === "namespaces" && language !== "C#") ||
      (modules === "node" && inside.length > 0);
    const belongs = (member: Sym): boolean =>
      member.kind !== "impl" && this.holders(member).some((one) => this.#same(one, type));
    this.#own.set(type, known.set(name, inside));
    members = isClosed
      ? inside
      : [...new Set([...inside, ...this.resolver.catalogue.held(type.name, name).filter(belongs)])];
    known.set(name, members);
    return members;
  }

  bases(type: Sym): Sym[] {
    let bases = this.#bases.get(type);
    if (bases) return bases;
    this.#bases.set(type, []);
    const { modules, name } = type.file.language;
    const others =
      modules === "rust" || modules === "global" || name === "C#" ? this.resolver.catalogue.defining(type.name) : [];
    const parts = others
      .flatMap((file) => file.named(type.name))
      .filter(
        (one) =>
          one.bases && one !== type && (one.kind === "impl" ? this.holders(one).includes(type) : this.#same(one, type)),
      );
    bases = [type, ...parts].flatMap(({ file, bases = [] }) =>
      bases.flatMap((base) => symbolsOf(this.resolver.evaluate(file, base))),
    );
    bases = bases.filter((base) => base !== type);
    this.#bases.set(type, bases);
    return bases;
  }

  /** Returns a type's own methods, including those that are defined outside its body. */
  methodsOf(type: Sym): Sym[] {
    const files = new Set([type.file, ...this.resolver.catalogue.holding(type.name)]);
    const methods = [...files].flatMap((file) =>
      file.symbols.filter((one) => one.kind === "method" && holderName(file.facts, one) === type.name),
    );
    return methods.filter((method) => this.holders(method).some((one) => this.#same(one, type)));
  }

  /** The type and all that it derives from, nearest first. */
  lineage(type: Sym): Sym[] {
    const all = new Set([type]);
    for (const one of all) for (const base of this.bases(one)) all.add(base);
    return [...all];
  }

  /** Looks up a member of a type, or of the type of a variable, field or property. */
  of(symbol: Sym, name: string, depth = 0): Value | undefined {
    if (isType(symbol.kind)) {
      const declared = this.lineage(symbol).map((type) => this.#declaredBy(type, name));
      if (!symbol.file.language.traits.includes("overloads")) return firstOf(declared, (members) => found(members));
      // A subclass can add overloads. It hides only those with the same parameters.
      const visible: Sym[] = [];
      for (const members of declared)
        visible.push(...members.filter((one) => !visible.some((other) => sameParameters(one, other))));
      return found(visible);
    }
    const own =
      symbol.file.language.modules === "node"
        ? this.#declaredBy(symbol, name).filter((one) => one.kind !== "function")
        : [];
    if (own.length > 0 || depth > maxDepth) return found(own);
    // In `const api = { load }`, the member refers to a definition elsewhere.
    const isObject = symbol.kind === "variable" && symbol.file.language.modules === "node";
    const gathered = isObject
      ? symbol.file
          .references(name)
          .find(
            (one) =>
              one.from === symbol && (symbol.file.facts.on[one.expression] ?? 0) < 0 && one.arguments === notCalled,
          )
      : undefined;
    if (gathered) return this.resolver.evaluate(symbol.file, gathered.expression);
    const parent = parentOf(symbol);
    const type =
      parent?.kind === "enum" && symbol.type === undefined
        ? found([parent])
        : this.resolver.evaluate(symbol.file, symbol.type);
    if (type?.is !== "symbols") return type && type.is !== "unknown" ? this.resolver.member(type, name) : undefined;
    return firstOf(type.symbols, (one) => this.of(one, name, depth + 1)) ?? this.missingMember(type.symbols, name);
  }

  /** Returns the value to assume for a member that none of `symbols` has. */
  missingMember(symbols: Sym[], name: string): Value {
    const types = symbols.filter(({ kind }) => isType(kind));
    const language = types[0]?.file.language;
    if (!language) return unknown;
    if (name === "new" && language.name === "Ruby") return found(types) ?? unknown;
    // A dynamic language may call a member that only a subclass has, and a type alias may stand for anything.
    const isOpen =
      language.traits.includes("hoisting") || language.name === "Ruby" || types.some(({ kind }) => kind === "type");
    return isOpen ? unknown : language.modules === "go" ? external : foreign;
  }

  /** Whether a call of `base` may run `method`, which overrides or implements it. */
  overrides(method: Sym, base: Sym): boolean {
    const { initialiser, traits } = method.file.language;
    if (method.name !== base.name || method.name === initialiser || !sameParameters(method, base)) return false;
    const above = this.holders(base);
    const parent = parentOf(method);
    const traitsOfImpl =
      parent?.kind === "impl"
        ? (parent.bases ?? []).flatMap((one) => symbolsOf(this.resolver.evaluate(method.file, one)))
        : undefined;
    if (traitsOfImpl) return traitsOfImpl.some((one) => above.includes(one));
    return this.holders(method).some((type) =>
      above.some(
        (one) =>
          one !== type &&
          (traits.includes("structural") ? this.#satisfies(type, one) : this.lineage(type).includes(one)),
      ),
    );
  }

  #satisfies(type: Sym, wanted: Sym): boolean {
    const methods = this.lineage(wanted).flatMap((one) =>
      one.file.symbols.filter(({ parent, kind }) => parent === one.index && kind === "method"),
    );
    return wanted.kind === "interface" && methods.every(({ name }) => this.of(type, name));
  }
}
