import { type Definition, isCallable, isType, step } from "../facts.ts";
import type { Language } from "../languages.ts";
import { Lines } from "./lines.ts";
import type { Term } from "./mentions.ts";
import { bind, innermost, type Scope } from "./scopes.ts";
import type { Declaration, Span, Structure } from "./structure.ts";
import { typeSteps } from "./type-text.ts";

/** Deeper definitions count as part of the enclosing one. Code that recurses over parents relies on this limit. */
const maxNesting = 40;

/** A file's scopes, and its declarations sorted into definitions, locals and imports. */
export class Layout {
  readonly file: Scope;
  readonly lines: Lines;
  readonly definitions: Definition[] = [];
  /** The declaration of each definition, at the same index. */
  readonly declarations: Declaration[] = [];
  /** The declarations whose value comes from a `require` call. */
  readonly required: Declaration[] = [];
  readonly #depths: number[] = [];

  /** `values` maps the end offset of each declaration's value to its term. */
  constructor(
    readonly text: string,
    readonly language: Language,
    structure: Structure,
    readonly values: Map<number, Term | undefined>,
  ) {
    this.file = { start: 0, end: text.length, definition: -1, local: false, inner: [] };
    this.lines = new Lines(text);
    this.#nest(structure);
  }

  scopeAt(at: number): Scope {
    return innermost(this.file, at);
  }

  #nest({ declarations, scopes }: Structure): void {
    const fields = new Set<string>();
    const all: (Declaration | Span)[] = [...declarations, ...scopes];
    const isBinding = (one: Span): number =>
      Number("kind" in one && (one.kind === "parameter" || one.kind === "element"));
    all.sort((a, b) => a.start - b.start || b.end - a.end || isBinding(a) - isBinding(b));
    let scope = this.file;
    const open = ({ start, end }: Span, definition: number, local: boolean): void => {
      const inner: Scope = { start, end, outer: scope, definition, local, inner: [] };
      scope.inner.push(inner);
      scope = inner;
    };
    let previous: Span | undefined;
    for (const one of all) {
      // `int a, b;` declares two names with one node.
      const isSibling = "kind" in one && !isBinding(one) && previous?.start === one.start && previous.end === one.end;
      while (scope.outer && (scope.end <= one.start || (isSibling && scope.start === one.start))) scope = scope.outer;
      previous = "kind" in one ? one : undefined;
      if (!("kind" in one) || (this.#depths[scope.definition] ?? 0) >= maxNesting) {
        open(one, scope.definition, true);
        continue;
      }
      const { kind, owner } = one;
      const holdsValue = kind === "variable" || kind === "field";
      if (owner && this.language.self.includes(owner)) {
        const type = this.around(scope.definition, (outer) => isType(outer.kind));
        const key = `${type} ${one.name}`;
        if (type >= 0 && !fields.has(key))
          this.#define({ ...one, owner: undefined, kind: holdsValue ? "field" : kind }, type);
        fields.add(key);
        // A constructor's parameter can be a field too.
        if (scope.local && one.nameAt < (this.declarations[scope.definition]?.bodyAt ?? 0))
          bind(scope, { declaration: one });
      } else if (kind === "parameter" || kind === "element" || (kind === "variable" && scope.local)) {
        bind(scope, { declaration: one });
      } else if (holdsValue && this.#isRequired(one)) this.required.push(one);
      else {
        const definition = this.#define(one, scope.definition);
        if (holdsValue) fields.add(`${scope.definition} ${one.name}`);
        if (scope.local && !owner && !/^(test|method|field|impl)$/.test(kind))
          bind(scope, { declaration: one, definition });
        open(one, definition, isCallable(kind));
      }
    }
  }

  #isRequired({ value }: Declaration): boolean {
    let term = value && this.values.get(value.end);
    while (term?.on && term.step !== step.call) term = term.on;
    return term?.step.startsWith(step.module) ?? false;
  }

  #define(declaration: Declaration, parent: number): number {
    const { definitions, lines } = this;
    const { nameAt, start, end, bodyAt, arity, parameters, owner } = declaration;
    const around = definitions[parent]?.kind;
    const isMember = around ? isType(around) || around === "impl" : false;
    const written = declaration.kind as Definition["kind"];
    const kind =
      written === "function" && (isMember || (owner && !/exports$/.test(owner)))
        ? "method"
        : written === "variable" && isMember
          ? "field"
          : written;
    const name =
      kind === "impl" ? (typeSteps(owner ?? "")?.findLast((one) => /^\w/.test(one)) ?? "impl") : declaration.name;
    const line = lines.at(nameAt);
    const first = lines.withCommentAbove(lines.at(start));
    const last = lines.at(Math.max(start, end - 1));
    const bare = kind === "field" && this.language.name === "PHP" ? name.replace("$", "") : name;
    const definition: Definition = {
      name: bare,
      kind,
      line,
      first,
      last,
      parent,
      arity,
      parameters,
      owner: undefined,
      type: undefined,
    };
    if (bodyAt === undefined && (kind === "function" || kind === "method") && this.language.name !== "Ruby")
      definition.declared = true;
    if (
      parent < 0 &&
      this.language.traits.includes("preprocessor") &&
      /\b(static|define)\b/.test(this.text.slice(start, nameAt))
    ) {
      definition.internal = true;
    }
    this.declarations.push(declaration);
    this.#depths.push((this.#depths[parent] ?? 0) + 1);
    return definitions.push(definition) - 1;
  }

  /** Searches outwards from `definition` and returns the index of the first one that `accepts` allows, or -1. */
  around(definition: number, accepts: (one: Definition) => boolean): number {
    const { definitions } = this;
    let index = definition;
    for (let one = definitions[index]; one && !accepts(one); one = definitions[index]) index = one.parent;
    return index;
  }
}
