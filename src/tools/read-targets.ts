/** What a call of `read` asks for. */
import { type ParseArgsConfig, parseArgs } from "node:util";
import { asWrongCall, wrongCall } from "./arguments.ts";

export interface Target {
  /** A file, or with `isSymbol` the name of a definition. */
  name: string;
  isSymbol?: boolean;
  lines?: string;
  column?: string;
}

const options = {
  lines: { type: "string" },
  column: { type: "string" },
  symbol: { type: "string" },
  code: { type: "boolean" },
  all: { type: "boolean" },
  json: { type: "boolean" },
} as const satisfies ParseArgsConfig["options"];

/** Around a line that is named alone, as a stack trace names it, this many are shown on each side. */
const aroundLine = 20;

/** `exists` decides what a word means, since the name of a file may look like anything. */
function targetsOf(word: string, exists: (name: string) => boolean): Target[] {
  if (exists(word)) return [{ name: word }];
  const [, name, ranges] = /^(.+?):(\d+(?:[-:]\d*)?(?:,\d+(?:[-:]\d*)?)*)$/s.exec(word) ?? [];
  if (name && ranges) {
    const widened = (line: number): string => `${Math.max(1, line - aroundLine)}:${line + aroundLine}`;
    return ranges.split(",").map((lines) => ({ name, lines: /^\d+$/.test(lines) ? widened(Number(lines)) : lines }));
  }
  const looksLikeFile = /\/|\.[a-z]{1,4}$/.test(word) && !word.includes("::");
  return [{ name: word, isSymbol: word !== "" && !looksLikeFile }];
}

export function parseRead(
  args: string[],
  exists: (name: string) => boolean,
): { targets: Target[]; flags: { code?: boolean; all?: boolean; json?: boolean } } {
  const { values, tokens } = asWrongCall(() => parseArgs({ args, options, allowPositionals: true, tokens: true }));
  const targets: Target[] = [];
  /** `--lines` and `--column` go with the file before them, or with the first file if there is none before. */
  const early: Partial<Target> = {};
  const files = tokens.filter((token) => token.kind === "positional");
  // With one file, `--symbol` names a definition in it.
  const within = values.symbol !== undefined && files.length === 1 ? files[0] : undefined;
  for (const token of tokens) {
    if (token.kind === "positional" && token !== within) targets.push(...targetsOf(token.value, exists));
    if (token.kind !== "option" || token.value === undefined) continue;
    const last = targets.at(-1);
    if (token.name === "symbol") {
      targets.push({
        name: within && token.value.trim() ? `${within.value}::${token.value}` : token.value,
        isSymbol: true,
      });
    } else if (token.name === "lines" && last?.lines) targets.push({ name: last.name, lines: token.value });
    else Object.assign(last ?? early, { [token.name]: token.value });
  }
  const [first] = targets;
  if (!first) throw wrongCall("Expected a FILE or a NAME.");
  Object.assign(first, early);
  for (const target of targets) {
    if (!target.isSymbol || !(target.lines || target.column)) continue;
    if (values.symbol !== undefined) throw wrongCall("--symbol prints a whole definition, and takes no --lines.");
    target.isSymbol = false;
  }
  const { code, all, json } = values;
  if ((code || all || json) && !targets.every(({ isSymbol }) => isSymbol)) {
    throw wrongCall("--json, --all and --code go with --symbol.");
  }
  if (json && targets.length > 1) throw wrongCall("--json takes one NAME.");
  return { targets, flags: { code, all, json } };
}
