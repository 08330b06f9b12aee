/** Tells whether an edit broke a file's syntax. It needs one grammar, and neither the index nor its process. */
import type { Node } from "web-tree-sitter";
import { oneLine } from "../base/text.ts";
import { languageOf } from "./languages.ts";
import { parserFor, withTree } from "./parse/grammar.ts";
import { sourceText } from "./parse/source-text.ts";

/** A tree uses about fifty times the memory of its text, and the tool process has to stay small. */
const maxCheckedBytes = 200_000;
const limitMs = 400;

interface Fault {
  line: number;
  missing?: string;
  /** The text of the line, which identifies an existing error even if the edit has moved it. */
  text: string;
}

function faultsIn(root: Node, lines: string[]): Fault[] {
  const faults: Fault[] = [];
  for (const pending = [root]; pending.length > 0; ) {
    const node = pending.pop() as Node;
    const inner = node.children.filter((child) => child.hasError);
    pending.push(...inner.reverse());
    // Recovery may wrap a whole file in one error. The innermost one is nearest to the cause.
    if (!(node.isMissing || (node.isError && inner.length === 0))) continue;
    const { row } = node.startPosition;
    faults.push({ line: row + 1, missing: node.isMissing ? node.type : undefined, text: lines[row]?.trim() ?? "" });
  }
  return faults;
}

/** Describes the first new syntax error, if there are more errors than before. Calls `before` only when needed. */
export async function newSyntaxError(path: string, after: Buffer, before: () => Buffer): Promise<string | undefined> {
  const language = languageOf(path);
  if (!language || after.length > maxCheckedBytes) return undefined;
  const parser = await parserFor(language);
  const check = (bytes: Buffer): Fault[] | undefined => {
    const text = sourceText(bytes);
    return withTree(parser, text, limitMs, ({ rootNode }) =>
      rootNode.hasError ? faultsIn(rootNode, text.split("\n")) : [],
    );
  };
  const faults = check(after) ?? [];
  const earlier = faults.length > 0 ? before() : undefined;
  const old = earlier && earlier.length <= maxCheckedBytes ? check(earlier) : undefined;
  if (!old || faults.length <= old.length) return undefined;
  const { line, missing, text } =
    faults.find((fault) => !old.some((one) => one.text === fault.text)) ?? (faults[0] as Fault);
  return `New syntax error at ${path}:${line}${missing ? ` (missing ${missing})` : ""}: ${oneLine(text, 120)}`;
}
