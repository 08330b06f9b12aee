/**
 * Finds a file's definitions by the look of their first line and by indentation. The index is more exact, but its
 * grammars take longer to load than a first request or a search may wait, and it knows fewer languages.
 */

export interface Sketched {
  name: string;
  /** Lines count from 1. `first` includes the comments and decorators above `line`. */
  first: number;
  line: number;
  last: number;
  parent?: Sketched;
  /** The receiver or prefix of a method that is defined outside its type. */
  owner?: string;
  /** Set for a test that is named by a string. */
  titled?: boolean;
}

const languageNames: Record<string, string> = {
  JavaScript: "js jsx mjs cjs",
  TypeScript: "ts tsx mts cts",
  Python: "py pyi",
  Go: "go",
  Rust: "rs",
  Java: "java",
  Kotlin: "kt kts",
  Scala: "scala",
  C: "c h",
  "C++": "cc cpp cxx hh hpp hxx",
  "C#": "cs",
  Ruby: "rb rake",
  PHP: "php",
  Swift: "swift",
  Dart: "dart",
  Elixir: "ex exs",
  Lua: "lua",
  Perl: "pl pm",
  Zig: "zig",
  Vue: "vue",
  Svelte: "svelte",
  shell: "sh bash",
};
const byExtension = new Map(
  Object.entries(languageNames).flatMap(([name, extensions]) => extensions.split(" ").map((one) => [one, name])),
);

/** The language of a file whose definitions can be sketched. */
export function languageNameOf(path: string): string | undefined {
  return byExtension.get(/\.(\w+)$/.exec(path)?.[1] ?? "");
}

export const maxSketchedBytes = 512 * 1024;
/** A longer line is data or minified code. The limit also bounds the time that the patterns take. */
const maxLineLength = 300;
const maxHeaderLines = 30;
const maxDepth = 20;

const modifiers =
  "(?:(?:export|default|declare|pub(?:\\([\\w ]+\\))?|public|private|protected|internal|static|final|abstract|async|" +
  'unsafe|const|extern(?: "C")?|override|open|sealed|partial|data|local|suspend|typedef) +)*';
const byKeyword = new RegExp(
  `^${modifiers}(?:(?:def|defp|defmodule|class|function\\*?|fn|fun|sub|interface|trait|module|namespace|object|record|` +
    "protocol|macro_rules!|func(?: \\(\\w* ?\\*?(?<receiver>\\w+)[^)]*\\))?) +(?=[\\w$])|(?:struct|enum|union|mod)(?: class)? +(?=\\w+[^;*=]*$)|" +
    "type +(?=\\w+(?:[<[ ]))|impl(?:<.*?>)? +(?:.* for +&?)?)(?<name>[\\w$.]+[?!]?)",
);
const byAssignment =
  /^(?:(?:export|const|let|var|static|readonly|private) +)*(?<name>[\w$.#]+)(?:: [^=]+)? ?[=:] ?(?:async )?(?:function\b|(?:\([^()]*\)(?:: [^=]+)?|\w+) => \{$)/;
const atTopLevel =
  /^(?:(?:export |pub )?(?:const|let|var|static) |#define |(?=\w+(?:: [^=]+)? = ))(?<name>[\w$]+)(?!.*\brequire\()/;
const byTitle = /^(?:it|test|describe|context|suite|t\.Run)(?:\.\w+)?[( ](["'`])(?<name>.+?)\1/;
/** Types and modifiers, then a name and its parameters, as in C, Java and the methods of JavaScript. */
const bySignature = /^(?:[A-Z_]+\([^()]*\) +)?(?:[\w<>[\]*&?,.:@]+ +)*[*&#]*(?<name>[\w$:~]+)(?:<[^()]*>)? ?\(/;
const statement =
  /^(?:if|else|elif|for|foreach|while|do|switch|case|match|catch|try|with|using|lock|return|throw|new|await|yield|go|defer|func|function|async(?= ?\()|synchronized(?= ?\()|let|assert\w*)\b/;
/** These languages start every definition with a keyword, and have calls that look like signatures. */
const keywordsOnly = /^(Python|Go|Rust|Ruby|Kotlin|Scala|Swift|Elixir|Lua|Perl|Zig)$/;

const indentOf = (line: string): number => line.search(/\S/);

/** Whether the parameters that open in this line are followed by a body. Otherwise it is a call or a prototype. */
function hasBody(lines: readonly string[], at: number, column: number): boolean {
  let depth = 0;
  for (let row = at; row < Math.min(lines.length, at + maxHeaderLines); row++) {
    const line = (lines[row] as string).slice(row === at ? column : 0, maxLineLength);
    for (const { 0: bracket, index } of line.matchAll(/[()]/g)) {
      depth += bracket === "(" ? 1 : -1;
      if (depth > 0) continue;
      const rest = `${line.slice(index + 1)}\n${lines[row + 1]?.slice(0, maxLineLength) ?? ""}`;
      return /^(?:[ \t]*|:[^\n;]*|\s+(?:const|throws|noexcept|override|->|async)\b[^\n;]*)\s*\{/.test(rest);
    }
  }
  return false;
}

function definedAt(
  lines: readonly string[],
  at: number,
  language: string,
): Omit<Sketched, "first" | "last"> | undefined {
  const line = lines[at] as string;
  if (line.length > maxLineLength) return undefined;
  const text = line.trim();
  const title = byTitle.exec(text)?.groups?.name;
  if (title) return { name: title, line: at + 1, titled: true };
  const signature = !keywordsOnly.test(language) && !statement.test(text) && bySignature.exec(text);
  const found =
    byKeyword.exec(text) ??
    byAssignment.exec(text) ??
    (signature && hasBody(lines, at, indentOf(line) + signature[0].length - 1)
      ? signature
      : indentOf(line) === 0 && atTopLevel.exec(text));
  if (!found) return undefined;
  const parts = (found.groups?.name ?? "").split(/\.|::/).filter((part) => !/^(prototype|self|this|)$/.test(part));
  const name = parts.pop();
  return name ? { name, line: at + 1, owner: found.groups?.receiver ?? parts.at(-1) } : undefined;
}

/** Marks the lines that start inside a string or a comment of several lines, where indentation means nothing. */
function insideText(lines: readonly string[], language: string): boolean[] {
  const opening = /Script|Go|Vue|Svelte/.test(language)
    ? /\/\/.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.|(`|^\s*\/\*)/g
    : /#\s.*|\/\/.*|("""|'''|^\s*\/\*|r#")|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/g;
  const closers: Record<string, string> = { "/*": "*/", 'r#"': '"#' };
  let closer = "";
  return lines.map((line) => {
    const startsInside = closer !== "";
    if (!startsInside && line.length > maxLineLength) return false;
    for (let at = 0; at < line.length; ) {
      if (closer) {
        const end = line.indexOf(closer, at);
        if (end < 0) break;
        at = end + closer.length;
        if (line[end - 1] !== "\\") closer = "";
      } else {
        opening.lastIndex = at;
        const match = opening.exec(line);
        if (!match) break;
        const opener = match[1]?.trim() ?? "";
        [at, closer] = [opening.lastIndex, closers[opener] ?? opener];
      }
    }
    return startsInside;
  });
}

/** The last line of the block that starts at `at`. */
function endOf(lines: readonly string[], inText: readonly boolean[], at: number): number {
  const indent = indentOf(lines[at] as string);
  let last = at;
  for (let row = at + 1; row < lines.length; row++) {
    const line = lines[row] as string;
    const own = indentOf(line);
    if (own < 0) continue;
    if (own > indent || inText[row]) {
      last = row;
      continue;
    }
    const text = line.trim();
    if (/^(#(?!\[|define)|\/\/|(public|private|protected):|\w+:$)/.test(text) && !/^(else|try):/.test(text)) continue;
    if (own < indent || !/^([)\]}>{]|(end|where|rescue|ensure)\b)/.test(text)) break;
    last = row;
    if (/^(end\b|[}\])].*(?<![{([:]|=>)$)/.test(text) && !/^\s*(\{|where\b)/.test(lines[row + 1] ?? "")) break;
  }
  return last + 1;
}

function startOf(lines: readonly string[], inText: readonly boolean[], at: number): number {
  let first = at;
  while (first > 0 && /^\s*(\/\/|\/\*|\*|#[ [!]|#$|@|\[\w)/.test(lines[first - 1] as string)) first--;
  while (first > 0 && first < at && inText[first]) first--;
  return first + 1;
}

/** Returns the definitions in the order of their lines. */
export function sketch(path: string, lines: readonly string[]): Sketched[] {
  const language = languageNameOf(path);
  if (!language) return [];
  const inText = insideText(lines, language);
  const all: Sketched[] = [];
  const open: Sketched[] = [];
  for (const [at, line] of lines.entries()) {
    const found = !inText[at] && /[({=]|^\s*[a-z#]+ [\w$]/.test(line) && definedAt(lines, at, language);
    if (!found) continue;
    while ((open.at(-1)?.last ?? at + 1) <= at) open.pop();
    if (open.length >= maxDepth) continue;
    const one = { ...found, first: startOf(lines, inText, at), last: endOf(lines, inText, at), parent: open.at(-1) };
    all.push(one);
    open.push(one);
  }
  return all;
}

/** Whether `text`, which starts at the start of a line, begins with a definition of `name`. */
export function isDefinition(path: string, text: string, name: string): boolean {
  return definedAt(text.split(/\r?\n/), 0, languageNameOf(path) ?? "")?.name === name;
}

/** The innermost definition that holds the line. */
export function around(definitions: readonly Sketched[], line: number): Sketched | undefined {
  return definitions.findLast(({ first, last }) => first <= line && line <= last);
}

/** The name with its type or the function around it, such as `Cache.get`. */
export function labelOf({ name, owner, parent, titled }: Sketched): string {
  if (titled) return JSON.stringify(name);
  const outer = owner ?? (parent?.titled ? undefined : parent?.name);
  return outer ? `${outer}.${name}` : name;
}

export const spanOf = ({ first, last }: Pick<Sketched, "first" | "last">): string =>
  first === last ? `${first}` : `${first}-${last}`;
