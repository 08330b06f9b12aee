import { type Expression, firstIn, isCallable, notCalled, step } from "../facts.ts";
import type { Layout } from "./layout.ts";
import type { Term } from "./mentions.ts";
import { type Binding, bindingOf } from "./scopes.ts";
import type { Declaration } from "./structure.ts";
import { typeSteps } from "./type-text.ts";

/** Longer chains of steps and variables count as unknown, which bounds the recursion. */
const maxDepth = 200;
const inProgress = -1;

/** A file's expressions as `Facts.steps` and `Facts.on`, with each local replaced by its type or value. */
export class Expressions {
  readonly steps: string[] = [];
  readonly on: number[] = [];
  readonly #interned = new Map<number, Map<string, Expression>>();
  readonly #known = new Map<Term | Declaration, Expression>();
  #depth = 0;

  constructor(private readonly layout: Layout) {}

  intern(on: number, name: string): Expression {
    const steps = this.#interned.get(on) ?? new Map<string, Expression>();
    let expression = steps.get(name);
    if (expression === undefined) {
      expression = this.steps.push(name) - 1;
      this.on.push(on);
      this.#interned.set(on, steps.set(name, expression));
    }
    return expression;
  }

  /** Returns an expression's first step: a local's value, or a name to look up from the enclosing definition. */
  #first(name: string, at: number, seesLocals = true, from?: number): Expression {
    if (/^[<"]/.test(name)) return this.intern(firstIn(-1), name);
    const scope = this.layout.scopeAt(at);
    const { self, base, traits } = this.layout.language;
    const holder = this.layout.around(
      from ?? scope.definition,
      ({ kind, owner }) => owner !== undefined || !isCallable(kind),
    );
    if (self.includes(name)) return this.intern(firstIn(holder), step.self);
    if (base.includes(name)) return this.intern(firstIn(holder), step.base);
    const binding = seesLocals ? bindingOf(name, at, scope, traits.includes("hoisting")) : undefined;
    return binding ? this.#bound(binding) : this.intern(firstIn(holder), name);
  }

  #bound({ declaration, definition }: Binding): Expression {
    return definition === undefined
      ? this.ofDeclaration(declaration)
      : this.intern(firstIn(definition), step.definition);
  }

  ofType(written: string, at: number, from?: number): Expression | undefined {
    const [first, ...rest] = typeSteps(written) ?? [];
    if (first === undefined) return undefined;
    // In `var http http.Client`, the `http` in the type is the package and not the variable.
    const seesLocals = rest.length === 0 || !/^[a-z]/.test(first);
    return rest.reduce((on, name) => this.intern(on, name), this.#first(first, at, seesLocals, from));
  }

  /** Caches the result of `compute`. An expression that depends on itself, or is nested too deeply, is unknown. */
  #once(key: Term | Declaration, compute: () => Expression | undefined): Expression {
    const known = this.#known.get(key);
    if (known !== undefined && known !== inProgress) return known;
    this.#known.set(key, inProgress);
    const computed = ++this.#depth < maxDepth && known === undefined ? compute() : undefined;
    this.#depth--;
    const expression = computed ?? this.intern(firstIn(-1), step.unknown + ("kind" in key ? key.name : ""));
    this.#known.set(key, expression);
    return expression;
  }

  ofDeclaration(declaration: Declaration): Expression {
    return this.#once(declaration, () => {
      const { type, value, part, kind, nameAt } = declaration;
      const term = value && this.layout.values.get(value.end);
      const typed = type === undefined ? undefined : this.ofType(type, nameAt);
      let expression = typed ?? (term && this.ofTerm(term));
      if (expression !== undefined && typed === undefined && kind === "element")
        expression = this.intern(expression, step.element);
      return expression !== undefined && part ? this.intern(expression, part) : expression;
    });
  }

  ofTerm(term: Term): Expression {
    return this.#once(term, () =>
      term.on ? this.intern(this.ofTerm(term.on), term.step) : this.#first(term.step, term.at, this.seesLocals(term)),
    );
  }

  seesLocals(term: Term): boolean {
    const isPath =
      this.layout.language.modules === "rust" && /^(::|!)/.test(this.layout.text.substr(term.at + term.step.length, 2));
    return (
      !(term.arguments !== notCalled && this.layout.language.traits.includes("separate-methods")) &&
      !(isPath && /^[a-z]/.test(term.step))
    );
  }
}
