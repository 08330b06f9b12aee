/** What a task names: files, lines of a stack trace, identifiers and messages. */

export interface Mentions {
  files: Array<{ path: string; line?: number }>;
  /** Each identifier, with how surely the task means a definition by it. */
  names: Map<string, number>;
  /** Runs of words from quoted text, which may be found in the source of a message. */
  phrases: string[];
  /** The task without its blocks of code. */
  prose: string;
}

/** Only the start and the end of a longer task are looked at. A stack trace mostly stands at one of them. */
const maxEndLength = 8000;
const limits = { files: 30, names: 60, phrases: 30 };

const filePattern = /(?<![\w./-])([\w./@-]*\w\.[a-zA-Z]\w{0,5})(?![\w(])(?:(?::|", line |\(|#L)(\d+))?/g;
const codeBlock = /^ *```[\s\S]*?^ *```|^(?: {4}|\t).*/gm;
const codeLike = /[a-z][A-Z]|[a-zA-Z]_|_[a-zA-Z]/;

export function mentionsIn(whole: string): Mentions {
  const task =
    whole.length > 2 * maxEndLength ? `${whole.slice(0, maxEndLength)}\n${whole.slice(-maxEndLength)}` : whole;
  const blocks = task.match(codeBlock) ?? [];
  const prose = task.replace(codeBlock, "");
  const spans = prose.match(/`[^`\n]+`/g) ?? [];
  const title = task.trimStart().split("\n", 1)[0] ?? "";

  const names = new Map<string, number>();
  const weigh = (text: string, weightOf: (isCodeLike: boolean) => number): void => {
    const best = new Map<string, number>();
    for (const { 0: name, index } of text.matchAll(/[A-Za-z_]\w{2,60}/g)) {
      const isCodeLike =
        codeLike.test(name) ||
        text[index + name.length] === "(" ||
        /[\w)](\.|::|#)$/.test(text.slice(Math.max(0, index - 3), index));
      best.set(name, Math.max(best.get(name) ?? 0, weightOf(isCodeLike)));
    }
    for (const [name, weight] of best) if (weight > 0) names.set(name, (names.get(name) ?? 0) + weight);
  };
  weigh(spans.join("\n"), () => 2);
  weigh(prose, (isCodeLike) => (isCodeLike ? 2 : 0));
  weigh(title.length < 200 ? title : "", (isCodeLike) => (isCodeLike ? 2 : 0));
  weigh(blocks.join("\n"), (isCodeLike) => (isCodeLike ? 1 : 0));

  const quoted = [...spans, ...(prose.match(/"[^"\n]+"/g) ?? []), ...blocks].join("\n");
  const phrases = [...quoted.matchAll(/(?<![\w-])(?=([A-Za-z]{2,} [a-z]+ [a-z]{2,})\b)/g)].flatMap(([, phrase = ""]) =>
    phrase.length >= 14 ? phrase : [],
  );
  const files = [...task.matchAll(filePattern)].map(([, path = "", line]) => ({
    path: path.replace(/^(\.\.?\/)+/, ""),
    line: line ? Number(line) : undefined,
  }));
  return {
    files: files.slice(0, limits.files),
    names: new Map([...names].sort(([, one], [, other]) => other - one).slice(0, limits.names)),
    prose,
    phrases: [...new Set(phrases)].slice(0, limits.phrases),
  };
}

/** The paths from the root that a mention may stand for, since a stack trace has the paths of another machine. */
export function possiblePaths(path: string): string[] {
  const parts = path.split("/").filter((part) => part && part !== "." && part !== "..");
  return parts.map((_, at) => parts.slice(at).join("/")).slice(-8);
}
