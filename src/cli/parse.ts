/** Parses the command line into a command and its arguments. It never splits a word or converts it to a number. */
import { parseArgs } from "node:util";
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { type Setting, toggle } from "../settings/kinds.ts";
import { allSettings, flagName, settingsTable } from "../settings/table.ts";
import { type Command, type Flag, type Invocation, spellingsOf } from "./command.ts";
import { isWithinOneEdit } from "./misspelling.ts";

export function flagsOf(command: Command): Record<string, Flag> {
  const fromSettings = (command.settings ?? []).map((name): [string, Flag] => {
    const { about, flag, variable, choices, short, repeats }: Setting = settingsTable[name];
    return [
      flagName(name),
      { about: variable ? `${about} [${variable}]` : about, value: flag || undefined, choices, short, repeats },
    ];
  });
  return { ...Object.fromEntries(fromSettings), ...command.flags, help: { about: "show this help", short: "h" } };
}

export const usageOf = ({ name, words }: Command): string => ["proffer", name, words].filter(Boolean).join(" ");

export function wrongUsage(command: Command | undefined, message: string): ProfferError {
  return new ProfferError(
    "usage",
    message,
    `See \`${["proffer", command?.name, "--help"].filter(Boolean).join(" ")}\`.`,
  );
}

/** Whether all that follows `--` is another program's command line. */
export const takesCommand = ({ words }: Command): boolean => words?.startsWith("-- ") ?? false;

function noSuchFlag(command: Command, typed: string): ProfferError {
  const flag = typed.replace(/=.*/s, "");
  if (flag === "--api-key")
    return new ProfferError("usage", "A key never goes on a command line.", "Set PROFFER_API_KEY.");
  if (
    takesCommand(command) &&
    allSettings.some(([name, row]) => row.flag !== undefined && flag === `--${flagName(name)}`)
  )
    return wrongUsage(command, `${flag} does not apply to \`proffer ${command.name}\`, which runs no model.`);
  const meant = Object.keys(flagsOf(command)).find((name) => isWithinOneEdit(flag, `--${name}`));
  return wrongUsage(command, `There is no flag ${oneLine(flag, 60)}.${meant ? ` Did you mean --${meant}?` : ""}`);
}

function isOn(command: Command, flag: string, value: string): boolean {
  const on = toggle.fromText(value);
  if (typeof on !== "boolean") throw wrongUsage(command, `${flag} must be ${toggle.expects}.`);
  return on;
}

/** The command with the longest name that the line starts with. `-p` may stand anywhere among the flags. */
export function pickCommand(commands: readonly Command[], argv: readonly string[]): [Command, string[]] | undefined {
  const [named] = commands
    .flatMap((command) => spellingsOf(command).map((spelling) => ({ command, words: spelling.split(" ") })))
    .filter(({ words }) => words.every((word, at) => word === argv[at]))
    .sort((one, other) => other.words.length - one.words.length);
  // `agent help` asks for help. It is not a task for `agent`.
  if (argv.join("\0") === "agent\0help") return undefined;
  const at = argv.findIndex((word) => word === "-p" || word === "--print");
  // `review the parser -p` is a task, as it was before there were commands of these names.
  const isTask = at >= 0 && /^(resolve|review)$/.test(argv[0] ?? "");
  if (named && !isTask) return [named.command, argv.slice(named.words.length)];
  const headless = commands.find(({ name }) => name === "-p");
  return at >= 0 && headless ? [headless, argv.toSpliced(at, 1)] : undefined;
}

/** Without the `--`, a flag that was meant for the program could be taken for one of proffer's, such as `--apply`. */
function parseWithCommand(command: Command, args: readonly string[]): Pick<Invocation, "words" | "flags"> {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const words = args.slice(end + 1);
  if (words.length === 0 && !args.some((arg) => /^(-h|--help)$/.test(arg))) {
    const hint = `Run \`proffer ${command.name} [FLAGS] -- CMD…\`. A task for a model goes after -p.`;
    throw new ProfferError("usage", "The command to run goes after `--`.", hint);
  }
  const own = parseOwn(command, args.slice(0, end));
  const [stray] = own.flags.help ? [] : own.words;
  if (stray !== undefined)
    throw wrongUsage(command, `"${oneLine(stray, 60)}" is no flag. The command goes after \`--\`.`);
  return { words, flags: own.flags };
}

export function parseArguments(command: Command, args: readonly string[]): Pick<Invocation, "words" | "flags"> {
  return takesCommand(command) ? parseWithCommand(command, args) : parseOwn(command, args);
}

function parseOwn(command: Command, args: readonly string[]): Pick<Invocation, "words" | "flags"> {
  if (command.raw) return { words: [...args], flags: { help: args.length === 1 && /^(-h|--help)$/.test(args.join()) } };
  const known = new Map(Object.entries(flagsOf(command)));
  const options = [...known].map(([name, { value, short }]) => [
    name,
    { type: value ? "string" : "boolean", ...(short && { short }) },
  ]);
  const takesTask = command.words?.includes("TASK");
  // The parser would read "-1 is wrong" as a group of short flags, so arguments that cannot be flags are masked.
  const masked = args.map((arg) =>
    /^(-(-\d?)?[a-z][\w-]*(=|$)|--$)/i.test(arg) || !arg.startsWith("-") ? arg : "text",
  );
  // A flag whose value is optional is masked too, or the parser would take the next flag as its value.
  const bare = new Set<number>();
  for (const [name, { mayBeBare, short }] of known) {
    for (const [at, arg] of mayBeBare ? args.entries() : []) {
      if (![`--${name}`, `-${short}`].includes(arg) || !(args[at + 1] ?? "-").startsWith("-")) continue;
      masked[at] = `--${name}=`;
      bare.add(at);
    }
  }
  const { tokens } = parseArgs({ args: masked, options: Object.fromEntries(options), strict: false, tokens: true });
  const words: string[] = [];
  const flags: Invocation["flags"] = {};
  const unknown = new Set<string>();
  for (const token of tokens) {
    if (token.kind === "positional") words.push(args[token.index] ?? "");
    if (token.kind !== "option") continue;
    const flag = known.get(token.name);
    const value = token.inlineValue ? token.value : args[token.index + 1];
    if (!flag) unknown.add(args[token.index] ?? "");
    else if (bare.has(token.index)) flags[token.name] = true;
    else if (!flag.value) flags[token.name] = token.value === undefined || isOn(command, token.rawName, token.value);
    else if (value === undefined || (!token.inlineValue && value.startsWith("--") && known.has(value.slice(2)))) {
      throw wrongUsage(command, `${token.rawName} needs a value: ${token.rawName} ${flag.value}`);
    } else if (flag.repeats) flags[token.name] = [...((flags[token.name] as string[] | undefined) ?? []), value];
    else flags[token.name] = flag.value.includes(",") && flags[token.name] ? `${flags[token.name]},${value}` : value;
  }
  const [stray] = unknown;
  if (stray !== undefined) {
    if (command.name !== "-p" || unknown.size > 1 || words.length > 0 || stray !== args[0])
      throw noSuchFlag(command, stray);
    words.push(stray);
  }

  if (takesCommand(command)) return { words, flags };
  const slots = command.words?.split(" ") ?? [];
  const missing = slots.filter((slot) => !slot.startsWith("["))[words.length];
  const extra = command.words?.includes("…") || takesTask ? undefined : words[slots.length];
  if (!flags.help && missing && !takesTask)
    throw wrongUsage(command, `${missing.replace("…", "")} is missing: ${usageOf(command)}`);
  if (!flags.help && extra !== undefined)
    throw wrongUsage(command, `"${oneLine(extra, 60)}" is one argument too many.`);
  return { words, flags };
}
