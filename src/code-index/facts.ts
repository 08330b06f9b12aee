/** The facts that are extracted from one file's bytes. They do not depend on its path or on any other file. */

const callableKinds = ["function", "method", "macro", "test"] as const;
const typeKinds = ["class", "struct", "interface", "enum", "type"] as const;
/** An `impl` is a block that adds methods to a type which is defined elsewhere. */
export const kinds = [...callableKinds, ...typeKinds, "module", "impl", "variable", "field"] as const;
/** A `section` is a part of a document. No query captures one. */
export type Kind = (typeof kinds)[number] | "section";

export const isCallable = (kind: Kind): boolean => (callableKinds as readonly Kind[]).includes(kind);
export const isType = (kind: Kind): boolean => (typeKinds as readonly Kind[]).includes(kind);

/** An index into `Facts.steps`. */
export type Expression = number;

export interface Definition {
  name: string;
  kind: Kind;
  /** The line of the name. `first` and `last` span the whole definition, with the comment above it. */
  line: number;
  first: number;
  last: number;
  /** The index of the definition around it, or -1. */
  parent: number;
  /** The type that it belongs to when it is defined outside that type, such as a Go method's receiver. */
  owner?: Expression;
  /** The type of a variable, or the result of a function. */
  type?: Expression;
  bases?: Expression[];
  /** The fewest and the most arguments that it takes. */
  arity?: [number, number];
  /** In a language with overloads: the name of each parameter's type. */
  parameters?: string[];
  /** A signature without a body. */
  declared?: true;
  /** Invisible to the files that do not include this one. */
  internal?: true;
}

/** A name that an import brings in. The name `*` brings in all members. */
export interface Import {
  name: string;
  value: Expression;
  /** The index of the module definition that contains it, or -1. */
  scope: number;
  /** Set if the name is visible to other files but not inside this one. */
  exported?: true;
}

/** The steps of an expression that are not names. */
export const step = {
  call: "()",
  element: "[]",
  listOf: "[*]",
  /** The variable's name is appended, if the value is a variable. */
  unknown: "<unknown>",
  /** The literal's type is appended, if it is obvious. */
  literal: "<literal>",
  self: "<self>",
  base: "<base>",
  /** The global namespace. */
  global: "<global>",
  /** Refers directly to the definition that is the step's scope. */
  definition: "<definition>",
  /** The module path from the import statement is appended. */
  module: '"',
} as const;

/** Special argument counts: the reference is not a call, or the call's arguments cannot be counted. */
export const notCalled = -1;
export const uncounted = -2;
/** An argument count of this or more is an index into `Facts.argumentLists`, offset by this number. */
export const firstArgumentList = 1000;

export interface Facts {
  definitions: Definition[];
  imports: Import[];
  namespace: string;
  /**
   * Expressions as a tree of steps, with local variables already replaced by their type or value. `a.b()` is the step
   * `()` on `b` on `a`. A negative `on` marks a first step and names its scope: see `firstIn`.
   */
  steps: string[];
  on: number[];
  /** Each name, with four numbers for each use: expression, line, enclosing definition or -1, and arguments. */
  references: [string, number[]][];
  /** The arguments of calls. They are recorded only for languages with overloads. */
  argumentLists: Expression[][];
}

/** Turns a definition's index (-1 for the file) into the `on` of a first step, and back. */
export const firstIn = (scope: number): number => -2 - scope;

/**
 * Returns the mention that is recorded when a file imports a whole module or its default export under any name. It is
 * the last word of the path, so the import path and the module's own file give the same result.
 */
export function moduleMention(path: string): string {
  const word =
    path
      .replace(/\.\w+$/, "")
      .replace(/(^|\/)index$|\/$/, "")
      .split("/")
      .at(-1) ?? "";
  return step.module + (/^\.*$/.test(word) ? "" : word);
}

/** Returns the name, as written, of the type or module that a definition belongs to. It is empty at the top level. */
export function holderName({ definitions, steps, on }: Facts, { owner, parent, kind }: Definition): string {
  if (owner === undefined || kind === "impl") return definitions[parent]?.name ?? "";
  return steps[owner] === step.definition ? (definitions[firstIn(on[owner] ?? 0)]?.name ?? "") : (steps[owner] ?? "");
}

/** The reasons why a source file can be wholly or partly missing from the index. */
export const flaws = ["partly parsed", "generated", "minified", "binary", "too large", "unreadable"] as const;
export type Flaw = (typeof flaws)[number];

export const maxSourceBytes = 2 * 1024 * 1024;

export const emptyFacts = (): Facts => ({
  definitions: [],
  imports: [],
  namespace: "",
  steps: [],
  on: [],
  references: [],
  argumentLists: [],
});

export const noFacts = emptyFacts();
