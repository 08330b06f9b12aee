/** Reads a syntax tree with its language's query. docs/reference/navigation.md lists the captures. */
import type { Node, Query } from "web-tree-sitter";
import { isCallable, type Kind, kinds } from "../facts.ts";
import type { Language } from "../languages.ts";
import { type ImportPath, importPaths } from "./import-paths.ts";
import { arityOf, parametersIn, typeNameOf } from "./parameters.ts";

export interface Span {
  start: number;
  end: number;
}

/** Ways to bind a name that are always local: for the whole scope, or to each element of a value. */
const localKinds = ["parameter", "element"] as const;

/** A definition or a local variable, depending on the scope in which it appears. */
export interface Declaration extends Span {
  kind: Kind | (typeof localKinds)[number];
  name: string;
  nameAt: number;
  owner?: string;
  type?: string;
  value?: Span;
  /** The member of the value that a destructuring takes. */
  part?: string;
  /** The base class of an anonymous class. */
  base?: string;
  bodyAt?: number;
  arity?: [number, number];
  parameters?: string[];
}

export interface Structure {
  declarations: Declaration[];
  scopes: Span[];
  bases: (Span & { text: string })[];
  imports: (ImportPath & { at: number })[];
  namespace: string;
  /** Maps the start of each range without references to its end. The end is negated for a literal. */
  skipped: Map<number, number>;
  /** Names that are called without parentheses, by their start. */
  called: Set<number>;
}

/** A `property` becomes a field of the enclosing class, wherever in the class it appears. */
type Captured = Declaration["kind"] | "property";
type Captures = Partial<Record<string, Node>>;

const maxNameLength = 200;
const declaring = new Set<string>([...kinds, ...localKinds, "property"]);
const spanOf = (node: Node): Span => ({ start: node.startIndex, end: node.endIndex });
const unquoted = (text: string): string => text.replace(/^(["'`])(.*)\1$/s, "$2");

export function structureOf(root: Node, text: string, query: Query, language: Language): Structure {
  const found: Structure = {
    ...{ declarations: [], scopes: [], bases: [], imports: [], namespace: "" },
    ...{ skipped: new Map(), called: new Set() },
  };
  const source = (node: Node): string => text.slice(node.startIndex, node.endIndex);
  /** Of the patterns that declare one name, the first in the query file counts. */
  const declared = new Map<number, { pattern: number; declaration: Declaration }>();

  for (const { captures, patternIndex } of query.matches(root)) {
    for (const { name, node } of captures) {
      const at = node.startIndex;
      if (name === "literal") found.skipped.set(at, -node.endIndex);
      else if (name === "skip") found.skipped.set(at, node.endIndex);
      else if (name === "scope") found.scopes.push(spanOf(node));
      else if (name === "call") found.called.add(at);
      else if (name === "base") found.bases.push({ ...spanOf(node), text: source(node) });
      else if (name === "namespace") found.namespace ||= source(node).replaceAll("\\", ".");
      else if (name === "use" || name === "use.all") {
        found.imports.push(...importPaths(source(node), name === "use.all").map((path) => ({ ...path, at })));
        found.skipped.set(at, node.endIndex);
      } else if (name.startsWith("import") || declaring.has(name)) {
        const named: Captures = {};
        for (const capture of captures) named[capture.name] = capture.node;
        if (name.startsWith("import")) {
          found.imports.push({ ...importOf(name, named, source), at });
          found.skipped.set(at, node.endIndex);
          continue;
        }
        const declaration = declarationOf(name as Captured, node, named, source, language);
        if (declaration && patternIndex < (declared.get(declaration.nameAt)?.pattern ?? Number.POSITIVE_INFINITY)) {
          declared.set(declaration.nameAt, { pattern: patternIndex, declaration });
        }
      }
    }
  }
  // `a.f = function f() {}` is one function. It takes the outer name, unless that is a default export.
  const bodies = new Set<number | undefined>();
  const rank = ({ pattern, declaration }: { pattern: number; declaration: Declaration }): number =>
    declaration.name === "default" ? 1000 : pattern;
  for (const { declaration } of [...declared.values()].sort(
    (a, b) => rank(a) - rank(b) || a.declaration.nameAt - b.declaration.nameAt,
  )) {
    if (declaration.bodyAt !== undefined && bodies.has(declaration.bodyAt))
      found.skipped.set(declaration.nameAt, declaration.nameAt + declaration.name.length);
    else found.declarations.push(declaration);
    bodies.add(declaration.bodyAt);
  }
  return found;
}

function importOf(
  capture: string,
  { source: from, name, alias }: Captures,
  source: (node: Node) => string,
): ImportPath {
  const module = from && unquoted(source(from));
  const path = capture === "import.default" ? ["default"] : name ? [source(name)] : [];
  const local =
    capture === "import.all"
      ? "*"
      : alias
        ? source(alias)
        : capture === "import.export" && !(from && name)
          ? "default"
          : undefined;
  // An import without a name binds the last word of its path that is not a version: yaml for "gopkg.in/yaml.v3".
  const implied = module?.replace(/[./]v\d+$/, "").replace(/^.*\/(go-)?/, "");
  return { module, path, name: local ?? path[0] ?? implied ?? "", exported: capture === "import.export" || undefined };
}

function field(node: Node, ...names: string[]): Node | undefined {
  for (const name of names) {
    const child = node.childForFieldName(name);
    if (child) return child;
  }
  return undefined;
}

/** Unwraps a C declarator to its name. `int (*f)(void)` is a variable, and `int *f(void)` a function. */
function unwrap(declarator: Node): { name: Node; parameters?: Node; value?: Node } {
  const found: ReturnType<typeof unwrap> = { name: declarator };
  for (let node: Node | null = declarator; node; ) {
    found.name = node;
    const { type }: Node = node;
    if (!type.endsWith("_declarator")) break;
    if (type === "init_declarator") found.value = field(node, "value");
    else if (type === "function_declarator") found.parameters = field(node, "parameters");
    else if (type === "pointer_declarator") found.parameters = undefined;
    node = field(node, "declarator") ?? node.lastNamedChild;
  }
  return found;
}

/** Sets every field, so that all declarations have one shape and V8 keeps the code that reads them optimised. */
function declare(
  kind: Declaration["kind"],
  name: string,
  nameAt: number,
  { startIndex: start, endIndex: end }: Node,
): Declaration {
  const _ = undefined;
  return {
    kind,
    name,
    nameAt,
    start,
    end,
    owner: _,
    type: _,
    value: _,
    part: _,
    base: _,
    bodyAt: _,
    arity: _,
    parameters: _,
  };
}

function declarationOf(
  captured: Captured,
  node: Node,
  captures: Captures,
  source: (node: Node) => string,
  language: Language,
): Declaration | undefined {
  if (captures.anonymous) {
    return Object.assign(declare("class", "(anonymous)", node.startIndex, node), { base: source(captures.anonymous) });
  }
  const named = captures.declarator ? { ...captures, ...unwrap(captures.declarator) } : captures;
  const nameNode = named.name ?? field(node, "name") ?? node;
  const holder = named.holder ?? node;
  const isPrototype = captures.declarator && captured === "variable" && named.parameters;
  const kind = isPrototype ? "function" : captured === "property" ? "field" : captured;
  const written = source(nameNode);
  const declaration = declare(kind, written, nameNode.startIndex, node);

  if (kind === "test") declaration.name = unquoted(written).replace(/\s+/g, " ").slice(0, 100) || "test";
  else if (written === "module.exports") declaration.name = "default";
  else if (!/^[\w$]+$|^["'[]/.test(written)) {
    const [, owner, name = ""] = /^(?:(.+)(?:::|\.|->))?:?(.+)$/s.exec(written) ?? [];
    Object.assign(declaration, { name, owner, nameAt: nameNode.endIndex - name.length });
  }
  if (declaration.name === "" || declaration.name === "_" || declaration.name.length > maxNameLength) return undefined;
  if (named.owner) declaration.owner = source(named.owner);
  if (captured === "property") declaration.owner = language.self[0];
  if (named.part) declaration.part = source(named.part);

  const isLocal = kind === "parameter" || kind === "element";
  const callable = !isLocal && isCallable(kind);
  if (isLocal || kind === "variable" || kind === "field") {
    const type = named.typed ?? field(holder, "type");
    const value = named.value ?? field(holder, "value", "right");
    return Object.assign(declaration, { type: type && source(type), value: value && spanOf(value) });
  }
  const body = field(holder, "body");
  declaration.bodyAt = body?.startIndex;
  if (!callable || kind === "test" || kind === "macro") return declaration;

  const type = field(holder, "return_type", "result", "returns", "type");
  const parameters = named.parameters ?? field(holder, "parameters");
  if (type) declaration.type = source(type);
  else if (body) declaration.value = returned(body);
  if (parameters && (language.traits.includes("overloads") || language.traits.includes("fixed-arity"))) {
    const list = parametersIn(source(parameters));
    declaration.arity = arityOf(list);
    if (language.traits.includes("overloads")) declaration.parameters = list.map(typeNameOf);
  }
  // `TEST(Suite, Name) { … }` parses as a function without a result.
  if (captures.declarator && !type && parameters && /^[A-Z][A-Z_]{3,}$/.test(written)) {
    return {
      ...declaration,
      kind: "test",
      name: `${written}${source(parameters)}`.replace(/\s+/g, " ").slice(0, maxNameLength),
    };
  }
  return declaration;
}

/** Returns the span of the value in a body's final `return`, or of the body itself if it is an expression. */
function returned(body: Node): Span | undefined {
  if (!/block$|_statement$/.test(body.type)) return spanOf(body);
  const last = body.lastNamedChild;
  const value = last?.type === "return_statement" ? last.firstNamedChild : null;
  return value ? spanOf(value) : undefined;
}
