/** Removes from an instruction file what the model should not read, and finds its imports. */

/** `proffer prompt --mode external` tells other agents to hand their work to proffer, which must not read that itself. */
const handOff =
  /(?:^#+ Handing a task to proffer\s+)?proffer\s+is\s+a\s+coding\s+agent\s+that\s+never\s+touches\s.{0,3000}?saved\s+as\s+a\s+proposal\.\s*/gms;

export const withoutHandOff = (text: string): string => text.replace(handOff, "");

/** Splits Markdown into its lines, each with the kind of block that it is in. */
function* blocksIn(text: string): Generator<[kind: "prose" | "code" | "comment", line: string]> {
  const lines = text.split("\n");
  const lastClosing = lines.findLastIndex((line) => line.includes("-->"));
  let fence: string | undefined;
  let inComment = false;
  for (const [at, line] of lines.entries()) {
    const [, mark, after = ""] = /^\s*(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    inComment ||= !fence && at <= lastClosing && /^ {0,3}<!--/.test(line);
    if (inComment) {
      const end = line.indexOf("-->");
      inComment = end < 0;
      const rest = inComment ? "" : line.slice(end + 3).trim();
      yield rest ? ["prose", rest] : ["comment", line];
    } else if (fence) {
      if (mark?.startsWith(fence) && !after.trim()) fence = undefined;
      yield ["code", line];
    } else {
      if (!after.includes("`")) fence = mark;
      yield [fence ? "code" : "prose", line];
    }
  }
}

/** Claude Code keeps block comments from the model, so their authors write them for people. */
export function withoutComments(text: string): string {
  if (!text.includes("<!--")) return text;
  return [...blocksIn(text)].flatMap(([kind, line]) => (kind === "comment" ? [] : line)).join("\n");
}

/** The paths that follow an `@`, outside code. Many are names of people or packages, and lead to no file. */
export function importsIn(text: string): string[] {
  if (!text.includes("@")) return [];
  const paths = [...blocksIn(text)].flatMap(([kind, line]) => {
    const prose = kind === "prose" ? line.replace(/``[^`]*(?:`[^`]+)*``|`[^`]*`/g, " ") : "";
    return [...prose.matchAll(/(?<![^\s*_([])@((?:\\ |[^\s#\\\]])+)/g)].map(([, path = ""]) => path);
  });
  return [...new Set(paths.map((path) => path.replaceAll("\\ ", " ")))];
}
