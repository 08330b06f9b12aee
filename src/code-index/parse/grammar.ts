import type { Parser, Tree } from "web-tree-sitter";
import { packageFile } from "../../base/installation.ts";
import type { Language } from "../languages.ts";

let runtime: Promise<void> | undefined;
const parsers = new Map<string, Promise<Parser>>();

async function load(grammar: string): Promise<Parser> {
  const { Language: Grammar, Parser } = await import("web-tree-sitter");
  runtime ??= Parser.init({ locateFile: () => packageFile("dist", "grammars", "web-tree-sitter.wasm") });
  await runtime;
  return new Parser().setLanguage(await Grammar.load(packageFile("dist", "grammars", `tree-sitter-${grammar}.wasm`)));
}

export function parserFor({ grammar }: Language): Promise<Parser> {
  const parser = parsers.get(grammar) ?? load(grammar);
  parsers.set(grammar, parser);
  return parser;
}

/**
 * Parses `text` and passes the tree to `use`. Returns undefined if parsing exceeds `limitMs`, as error recovery can.
 * The limit must also pass in CPU time, or a busy machine would cause a valid file to be stored as unreadable.
 */
export function withTree<T>(parser: Parser, text: string, limitMs: number, use: (tree: Tree) => T): T | undefined {
  const giveUpAt = performance.now() + limitMs;
  const start = process.cpuUsage();
  const isLate = (): boolean => performance.now() > giveUpAt && process.cpuUsage(start).user > limitMs * 1000;
  parser.reset();
  const tree = parser.parse(text, null, { progressCallback: isLate });
  if (!tree) return undefined;
  try {
    return use(tree);
  } finally {
    tree.delete();
  }
}
