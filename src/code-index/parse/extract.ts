/** Turns a file's structure and mentions into its facts, resolving all that its own scopes can resolve. */
import {
  type Definition,
  type Expression,
  emptyFacts,
  type Facts,
  firstArgumentList,
  firstIn,
  moduleMention,
  notCalled,
  step,
} from "../facts.ts";
import type { Language } from "../languages.ts";
import { Expressions } from "./expressions.ts";
import { Layout } from "./layout.ts";
import { mentionsIn, type Term } from "./mentions.ts";
import { bindingOf } from "./scopes.ts";
import type { Structure } from "./structure.ts";

export interface Extracted {
  facts: Facts;
  layout: Layout;
}

export function extract(text: string, language: Language, structure: Structure): Extracted {
  const values = new Map<number, Term | undefined>();
  for (const { value } of structure.declarations) if (value) values.set(value.end, undefined);
  const mentions = mentionsIn(text, language, structure, values);
  return new Extraction(new Layout(text, language, structure, values), structure, mentions);
}

class Extraction {
  readonly facts: Facts;
  readonly #expressions: Expressions;
  readonly #references = new Map<string, number[]>();
  readonly #argumentLists = new Map<string, number>();

  constructor(
    readonly layout: Layout,
    structure: Structure,
    mentions: Term[],
  ) {
    this.#expressions = new Expressions(layout);
    const { steps, on } = this.#expressions;
    this.facts = { ...emptyFacts(), definitions: layout.definitions, namespace: structure.namespace, steps, on };
    this.#describe(structure);
    for (const one of layout.required) this.#import(one.name, this.#expressions.ofDeclaration(one), one.start);
    for (const { name, module, path, at, exported } of structure.imports) {
      const root =
        module === undefined ? (layout.language.modules === "namespaces" ? [step.global] : []) : [step.module + module];
      const [first = "", ...rest] = [...root, ...path];
      const start = this.#expressions.intern(firstIn(this.#moduleAt(at)), first);
      this.#import(
        name,
        rest.reduce((on, next) => this.#expressions.intern(on, next), start),
        at,
        exported,
      );
    }
    for (const mention of mentions) this.#refer(mention);
    this.facts.references = [...this.#references];
  }

  /** Adds owners, types and bases, which can be read only when all scopes are known. */
  #describe({ bases }: Structure): void {
    const { definitions } = this.facts;
    for (const [index, declaration] of this.layout.declarations.entries()) {
      const definition = definitions[index] as Definition;
      const owner = declaration.owner?.replace(/\.prototype$|^(module\.)?exports$/, "");
      if (owner) definition.owner = this.#expressions.ofType(owner, declaration.nameAt, definition.parent);
    }
    for (const [index, declaration] of this.layout.declarations.entries()) {
      if (declaration.type || declaration.value)
        (definitions[index] as Definition).type = this.#expressions.ofDeclaration(declaration);
    }
    const implied = this.layout.declarations.flatMap(({ base, start }) => (base ? [{ text: base, start }] : []));
    for (const { text, start } of [...bases, ...implied]) {
      const definition =
        definitions[this.layout.around(this.layout.scopeAt(start).definition, ({ kind }) => kind !== "field")];
      const base = definition && this.#expressions.ofType(text, start, definition.parent);
      if (definition && base !== undefined) definition.bases = [...(definition.bases ?? []), base];
    }
  }

  #moduleAt(at: number): number {
    return this.layout.around(this.layout.scopeAt(at).definition, ({ kind }) => kind === "module");
  }

  #import(name: string, value: Expression, at: number, exported?: true): void {
    this.facts.imports.push({ name, value, scope: this.#moduleAt(at), exported });
    const last = this.facts.steps[value] ?? "";
    const module = last === "default" ? this.facts.steps[this.facts.on[value] ?? -1] : last;
    if (name === "*" && exported) this.#record(step.global, value, at, -1, notCalled);
    if (name === "*") return;
    if (!module?.startsWith(step.module)) this.#record(last, value, at, -1, notCalled);
    else if (this.layout.language.modules === "node")
      this.#record(moduleMention(module.slice(1)), value, at, -1, notCalled);
  }

  #refer(term: Term): void {
    const { self, base, traits } = this.layout.language;
    const scope = this.layout.scopeAt(term.at);
    const isSelf = !term.on && (self.includes(term.step) || base.includes(term.step));
    const binding =
      term.on || !this.#expressions.seesLocals(term)
        ? undefined
        : bindingOf(term.step, term.at, scope, traits.includes("hoisting"));
    const local = binding?.definition === undefined ? binding?.declaration : undefined;
    // These count only when called: `super(…)` as a constructor, and a local as an alias of a member.
    if ((isSelf || local) && term.arguments === notCalled) return;
    const expression = this.#expressions.ofTerm(term);
    const last = this.facts.steps[expression] ?? "";
    if (local && !isSelf) {
      const { part, type, value } = local;
      const renames =
        part ?? (!type && value && this.layout.text.slice(value.start, value.end).replace(/^[\w$.]+\./, ""));
      if (renames !== last) return;
    }
    this.#record(isSelf || local ? last : term.step, expression, term.at, scope.definition, this.#argumentsOf(term));
  }

  #argumentsOf({ passed, arguments: count }: Term): number {
    if (!passed) return count;
    const list = passed.map((one) =>
      one ? this.#expressions.ofTerm(one) : this.#expressions.intern(firstIn(-1), step.unknown),
    );
    const index = this.#argumentLists.get(list.join()) ?? this.facts.argumentLists.push(list) - 1;
    this.#argumentLists.set(list.join(), index);
    return firstArgumentList + index;
  }

  #record(name: string, expression: Expression, at: number, from: number, count: number): void {
    const uses = this.#references.get(name) ?? [];
    if (uses.push(expression, this.layout.lines.at(at), from, count) === 4) this.#references.set(name, uses);
  }
}
