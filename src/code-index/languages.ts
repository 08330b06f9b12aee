/** The index's settings for a language, in addition to its query files. */
export interface Language {
  name: string;
  extensions: readonly string[];
  /** The `tree-sitter-NAME.wasm` that parses it. */
  grammar: string;
  /** Files in `queries/`. The first one also names the family: languages that can use each other's definitions. */
  queries: readonly string[];
  /** Selects how imports are resolved, and which names a file sees without an import. */
  modules: "node" | "python" | "go" | "rust" | "namespaces" | "global";
  /** The tokens that can separate a receiver from its member. */
  separators: readonly string[];
  /** Names for the object or type that a method belongs to, and for its base. */
  self: readonly string[];
  base: readonly string[];
  /** Words that are never a reference, in addition to `commonKeywords`. */
  keywords: string;
  /** The name of a constructor, where it is not that of its class. */
  initialiser?: string;
  traits: readonly Trait[];
}

type Trait =
  /** A method reaches the members of its class by their bare names. */
  | "implicit-self"
  /** A variable hides outer names throughout its scope, also before its declaration. */
  | "hoisting"
  /** Definitions may share a name and differ in their parameters. */
  | "overloads"
  /** Every call passes exactly as many arguments as there are parameters. */
  | "fixed-arity"
  /** A variable never hides a method. */
  | "separate-methods"
  /** A name can be a call even without parentheses. */
  | "bare-calls"
  /** A type implements every interface whose methods it has. */
  | "structural"
  /** Strings inside macro bodies are not in the tree. */
  | "preprocessor";

const javascript: Language = {
  name: "JavaScript",
  extensions: ["js", "jsx", "mjs", "cjs"],
  grammar: "javascript",
  queries: ["javascript", "untyped", "jsx"],
  modules: "node",
  separators: [".", "?."],
  self: ["this"],
  base: ["super"],
  keywords:
    "as async await case catch class const default delete export extends from function implements in instanceof " +
    "interface let new null of private public readonly static switch throw try typeof undefined var void yield",
  initialiser: "constructor",
  traits: ["hoisting"],
};

const cpp: Language = {
  name: "C++",
  extensions: ["cc", "cpp", "cxx", "hh", "hpp", "hxx", "ipp", "inl"],
  grammar: "cpp",
  queries: ["cpp"],
  modules: "global",
  separators: [".", "->", "::"],
  self: ["this"],
  base: [],
  keywords:
    "auto case catch char class const constexpr define defined delete endif enum ifdef ifndef include inline int new " +
    "NULL nullptr sizeof static struct switch template throw typedef typename unsigned void",
  traits: ["implicit-self", "overloads", "preprocessor"],
};

export const languages: readonly Language[] = [
  javascript,
  {
    ...javascript,
    name: "TypeScript",
    extensions: ["ts", "mts", "cts"],
    grammar: "typescript",
    queries: ["javascript", "typescript"],
  },
  { ...javascript, name: "TSX", extensions: ["tsx"], grammar: "tsx", queries: ["javascript", "typescript", "jsx"] },
  {
    name: "Python",
    extensions: ["py", "pyi"],
    grammar: "python",
    queries: ["python"],
    modules: "python",
    separators: ["."],
    self: ["self", "cls"],
    base: ["super"],
    keywords:
      "and as assert async await class def del elif except False from import in is lambda None not or pass raise " +
      "True try with yield",
    initialiser: "__init__",
    traits: ["hoisting"],
  },
  {
    name: "Go",
    extensions: ["go"],
    grammar: "go",
    queries: ["go"],
    modules: "go",
    separators: ["."],
    self: [],
    base: [],
    keywords: "case chan const defer func go import interface map nil package range struct switch type var",
    traits: ["structural", "fixed-arity"],
  },
  {
    name: "Rust",
    extensions: ["rs"],
    grammar: "rust",
    queries: ["rust"],
    modules: "rust",
    separators: [".", "::"],
    self: ["self", "Self"],
    base: [],
    keywords: "as async const dyn enum fn impl in let loop match mod move mut pub ref static struct unsafe use where",
    traits: ["fixed-arity"],
  },
  {
    name: "Java",
    extensions: ["java"],
    grammar: "java",
    queries: ["java"],
    modules: "namespaces",
    separators: [".", "::"],
    self: ["this"],
    base: ["super"],
    keywords:
      "boolean case catch class extends final implements instanceof int new null private protected public static " +
      "switch synchronized throw throws try void",
    traits: ["implicit-self", "overloads", "separate-methods"],
  },
  { ...cpp, name: "C", extensions: ["c", "h"] },
  cpp,
  {
    name: "C#",
    extensions: ["cs"],
    grammar: "c-sharp",
    queries: ["c-sharp"],
    modules: "namespaces",
    separators: [".", "?."],
    self: ["this"],
    base: ["base"],
    keywords:
      "as async await bool case catch class foreach in int is lock new null out override private protected public " +
      "readonly ref static string switch throw try using var void",
    traits: ["implicit-self", "overloads"],
  },
  {
    name: "Ruby",
    extensions: ["rb", "rake"],
    grammar: "ruby",
    queries: ["ruby"],
    modules: "global",
    separators: [".", "&.", "::"],
    self: ["self"],
    base: [],
    keywords: "and begin case class def elsif end ensure in module nil not or rescue then unless until when yield",
    initialiser: "initialize",
    traits: ["implicit-self", "bare-calls"],
  },
  {
    name: "PHP",
    extensions: ["php"],
    grammar: "php",
    queries: ["php"],
    modules: "namespaces",
    separators: ["->", "?->", "::", "\\"],
    self: ["$this", "self", "static"],
    base: ["parent"],
    keywords:
      "as case catch class const echo elseif extends fn foreach function implements instanceof new null private " +
      "protected public switch throw try use",
    initialiser: "__construct",
    traits: ["hoisting"],
  },
];

const byExtension = new Map(languages.flatMap((language) => language.extensions.map((one) => [one, language])));

export function languageOf(path: string): Language | undefined {
  const dot = path.lastIndexOf(".");
  return dot < 0 ? undefined : byExtension.get(path.slice(dot + 1));
}

export function areRelated(one: Language, other: Language): boolean {
  return one.queries[0] === other.queries[0];
}
