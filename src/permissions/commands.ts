/** Finds the rules that match a shell command. It reads only the text, so it stops mistakes but is not a sandbox. */
import { basename, resolve } from "node:path";
import { covers, pathRules, type Use } from "./paths.ts";
import { fitsPattern, type Rule } from "./rules.ts";
import { type SimpleCommand, simpleCommandsIn, TooDeep } from "./shell-syntax.ts";

const oneOf = (names: string): RegExp => new RegExp(`^(${names.replaceAll(" ", "|")})$`);

const keyword = oneOf("if then elif else while until do coproc ! \\{");
const assignment = /^[A-Za-z_]\w*\+?=/;
/** These run the command that follows their own options. */
const wrapper = oneOf(
  "timeout time nice nohup stdbuf command builtin noglob exec env sudo doas xargs setsid ionice watch",
);
const shell = oneOf("sh bash zsh dash ksh");
const gitOptionWithValue = oneOf("-C -c --git-dir --work-tree --namespace");
const readsOperands = oneOf(
  "cat tac head tail less more nl od xxd hexdump strings base64 cut sort uniq diff cmp cp mv source \\. git",
);
/** The first operand of these is a pattern or a script. */
const filtersOperands = oneOf("grep egrep fgrep rg sed awk jq");
const writesOperands = oneOf("tee rm mv touch truncate chmod");
/** Each wrapper and inner shell multiplies the ways to read a command. */
const maxReadings = 20_000;
const maxFolders = 16;

/** The commands that this one runs in its turn. */
function innerCommands(command: SimpleCommand, depth: number): SimpleCommand[] {
  const [first = "", ...rest] = command.words;
  const from = (words: string[]): SimpleCommand => ({ ...command, text: "", words });
  if (keyword.test(first) || assignment.test(first)) {
    const start = rest.findIndex((word) => !assignment.test(word));
    return start < 0 ? [] : [from(rest.slice(start))];
  }
  if (first === "function") return [from(rest.slice(1))];
  if (first.includes("/")) return [from([basename(first), ...rest])];
  if (first === "git" && rest[0]?.startsWith("-"))
    return [from([first, ...rest.slice(gitOptionWithValue.test(rest[0]) ? 2 : 1)])];
  if (first === "eval") return simpleCommandsIn(rest.join(" "), depth);
  if (first === "find") return rest.flatMap((word, at) => (/^-exec(dir)?$/.test(word) ? from(rest.slice(at + 1)) : []));
  if (shell.test(first)) {
    const flag = rest.findIndex((word) => /^-[a-z]*c[a-z]*$/.test(word));
    const scripts = flag < 0 ? command.input : [rest.slice(flag).find((word) => !word.startsWith("-")) ?? ""];
    return scripts.flatMap((script) => simpleCommandsIn(script, depth));
  }
  if (!wrapper.test(first) || (first === "command" && /^-[vV]$/.test(rest[0] ?? ""))) return [];
  const inner: SimpleCommand[] = [];
  for (const [at, word] of rest.entries()) {
    if (/^[-\d]/.test(word) || assignment.test(word)) continue;
    inner.push(from(rest.slice(at)));
    // After an option, the word may have been its value.
    if (!rest[at - 1]?.startsWith("-")) break;
  }
  return inner;
}

/** Each command of the script, followed by what it runs. */
function readingsOf(script: string): SimpleCommand[] {
  const readings: SimpleCommand[] = [];
  const add = (command: SimpleCommand, depth: number): void => {
    if (readings.push(command) > maxReadings || depth > 24) throw new TooDeep();
    for (const inner of innerCommands(command, depth)) add(inner, depth + 1);
  };
  for (const command of simpleCommandsIn(script)) add(command, 0);
  return readings;
}

function filesOf({ words: [program = "", ...rest], reads, writes }: SimpleCommand): Record<Use, string[]> {
  const operands = rest.filter((word) => word && !word.startsWith("-"));
  const filtered = filtersOperands.test(program) ? operands.slice(1) : [];
  const inPlace = program === "sed" && rest.some((word) => /^-(\w*i|-in-place)/.test(word));
  // Git names a stored file as REVISION:PATH. Its other words are too often no paths.
  const named = program === "git" ? operands.flatMap((word) => /^\S*:(\S+)$/.exec(word)?.[1] ?? []) : operands;
  const shown =
    program === "git" && /^(show|diff|log|blame|cat-file)$/.test(operands[0] ?? "") ? operands.slice(1) : [];
  return {
    read: [...reads, ...filtered, ...shown, ...(readsOperands.test(program) ? named : [])],
    edit: [
      ...writes,
      ...(inPlace ? filtered : []),
      ...(writesOperands.test(program) ? operands : program === "cp" ? operands.slice(-1) : []),
    ],
  };
}

/** A pattern that ends in ` *` and has no other wildcard also takes the command without arguments. */
function fitsCommand(text: string, pattern: string): boolean {
  return fitsPattern(text, pattern) || (pattern.indexOf("*") === pattern.length - 1 && `${text} *` === pattern);
}

/** Returns the rules that match a part of the script. If it is too complex to read, all possible rules match. */
export function rulesForCommand(
  rules: readonly Rule[],
  script: string,
  places: { root: string; home: string },
): Rule[] {
  const applicable = rules.filter(({ kind }) => kind === "command" || kind === "read" || kind === "edit");
  if (applicable.length === 0) return [];
  let readings: SimpleCommand[];
  try {
    readings = readingsOf(script);
  } catch (error) {
    if (error instanceof TooDeep || error instanceof RangeError) return applicable;
    throw error;
  }
  const spaced = (text: string): string => text.replace(/\s+/g, " ").trim();
  const texts = [...new Set(readings.flatMap(({ text, words }) => [text, words.join(" ")].map(spaced)))];
  // A rule such as `curl * | sh` is about several commands in a row.
  const fitsSeveral = (pattern: string): boolean =>
    /[|&;]/.test(pattern) && fitsPattern(spaced(script), `*${pattern}*`);
  const met = new Set(
    applicable.filter(
      (rule) =>
        rule.kind === "command" && (texts.some((text) => fitsCommand(text, rule.pattern)) || fitsSeveral(rule.pattern)),
    ),
  );
  const byUse = (["read", "edit"] as const).map((use) => [use, pathRules(rules, use)] as const);
  const expanded = (name: string): string => name.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => places.home);
  // A `cd` in a subshell does not last, so each folder that the script has been in stays a candidate.
  const folders = [places.root];
  for (const command of readings) {
    const [program, target] = command.words;
    if (program === "cd" && target && folders.length < maxFolders)
      folders.push(...folders.map((folder) => resolve(folder, expanded(target))));
    const files = filesOf(command);
    for (const [use, ofUse] of byUse) {
      const paths = files[use].flatMap((name) => folders.map((folder) => resolve(folder, expanded(name))));
      const short = paths.filter((path) => path.length < 1024);
      for (const rule of ofUse) if (short.some((path) => covers(rule, path, true))) met.add(rule);
    }
  }
  return applicable.filter((rule) => met.has(rule));
}
