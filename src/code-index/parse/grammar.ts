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
 * Gives `use` the tree of `text`. Undefined if parsing takes longer than `limitMs`, as error recovery can. Time in which
 * the process did not run is not counted, or a busy machine would have a sound file stored as unreadable.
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
