/** The text files that no grammar parses: docs, configuration and other code. Only `semantic-search` reads them. */
import { type Language, languageOf } from "./languages.ts";

/** How a document marks the start of a section. */
export type DocumentFormat = "markdown" | "underlined" | "asciidoc" | "ini" | "yaml" | "json" | "make" | "plain";

const extensions: Record<DocumentFormat, string> = {
  markdown: "md mdx markdown",
  underlined: "rst txt",
  asciidoc: "adoc asciidoc",
  ini: "toml ini cfg conf",
  yaml: "yml yaml",
  json: "json jsonc json5",
  make: "mk am",
  plain:
    "1 5 8 ac astro bash bat bazel bzl clj cmake cmd csproj css dart dockerfile erb erl ex exs fish gemspec gradle " +
    "graphql groovy hcl hs html in j2 jinja jl kt kts l less lua m m4 ml mm mod nix org pl pm pod prisma properties " +
    "props proto ps1 r rdoc sass scala scss service sh sql svelte swift tex tf tmpl vim vue xml y zig zsh",
};

/** Stands in for a language, so that documents are listed, stored and checked for changes as source files are. */
const asLanguage = (format: string): Language => ({
  ...{ name: format, grammar: format, extensions: extensions[format as DocumentFormat].split(" "), modules: "global" },
  ...{ queries: [], separators: [], self: [], base: [], keywords: "", traits: [] },
});

export const documentFormats: ReadonlyMap<string, Language> = new Map(
  Object.keys(extensions).map((format) => [format, asLanguage(format)]),
);
const byExtension = new Map(
  [...documentFormats.values()].flatMap((format) => format.extensions.map((extension) => [extension, format])),
);

export const isDocument = ({ name }: Language): boolean => documentFormats.has(name);

/** A larger document is nearly always data. */
export const maxDocumentBytes = 512 * 1024;
export const maxDocuments = 10_000;

const unwantedName =
  /^(licen[sc]e|copying|notice|authors|contributors)([.-]|$)|[.-](lock|shrinkwrap|min)\.\w+$|^id_[a-z\d]+$|^\.(env|netrc|npmrc|pypirc|mailmap|git-credentials)$|^(credentials|secrets?)(\.(json|ya?ml|toml))?$/i;
const testData = /(^|\/)(testdata|test-data|_*fixtures?_*|__snapshots__|corpus)\//;

function formatOf(path: string): Language | undefined {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if (languageOf(path) || unwantedName.test(name) || testData.test(path)) return undefined;
  if (/^((GNU)?makefile|justfile)$/i.test(name)) return documentFormats.get("make");
  const dot = name.lastIndexOf(".");
  if (dot <= 0 || /^(Dockerfile\.|\.env\.(example|sample)$)/.test(name)) return documentFormats.get("plain");
  return byExtension.get(name.slice(dot + 1).toLowerCase());
}

/** Gives the format of each document among `paths`. Of too many, it keeps those nearest to the root. */
export function documentsAmong(paths: string[]): { chosen: Map<string, Language>; leftOut: number } {
  const all = paths.flatMap((path) => {
    const format = formatOf(path);
    return format ? [{ path, format, depth: path.split("/").length }] : [];
  });
  if (all.length > maxDocuments) all.sort((a, b) => a.depth - b.depth);
  const chosen = new Map(all.slice(0, maxDocuments).map(({ path, format }) => [path, format]));
  return { chosen, leftOut: all.length - chosen.size };
}
