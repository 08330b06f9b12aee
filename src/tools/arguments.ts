import { type ParseArgsConfig, parseArgs } from "node:util";
import { messageOf, ProfferError } from "../base/errors.ts";

/** Creates the error for a malformed call. The tool process adds the verb's usage to the message. */
export function wrongCall(message: string, hint = ""): ProfferError {
  return new ProfferError("usage", message, hint);
}

export function refusal(message: string, hint: string): ProfferError {
  return new ProfferError("refused", message, hint);
}

/** `-e -x` gives the value `-x`, which Node's parser takes only in the form `--regexp=-x`. */
function withValuesAttached(args: string[], options: NonNullable<ParseArgsConfig["options"]>): string[] {
  const takingValues = Object.entries(options).filter(([, { type }]) => type === "string");
  const rest = [...args];
  const attached: string[] = [];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === "--") return [...attached, arg, ...rest];
    const [name] =
      takingValues.find(([long, { short }]) => arg === `--${long}` || (short && arg === `-${short}`)) ?? [];
    attached.push(name && rest.length > 0 ? `--${name}=${rest.shift()}` : arg);
  }
  return attached;
}

export function parseFlags<const T extends NonNullable<ParseArgsConfig["options"]>>(
  args: string[],
  options: T,
): ReturnType<typeof parseArgs<{ options: T; allowPositionals: true }>> {
  return asWrongCall(() => parseArgs({ args: withValuesAttached(args, options), options, allowPositionals: true }));
}

/** Runs a parser, and turns its error into that of a malformed call. */
export function asWrongCall<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw wrongCall(messageOf(error));
  }
}

export function onlyArgument(args: string[], name: string): string {
  if (args.length !== 1 || !args[0]) throw wrongCall(`Expected one ${name}.`);
  return args[0];
}

/** Lines and columns count from 1, and `last` is included. */
export interface Range {
  first: number;
  last: number;
  /** Each line is shown starting from this byte. */
  column: number;
}

export const rangeFlags = { lines: { type: "string" }, column: { type: "string" } } as const;

/** Takes `A:B`, `A:`, `:B` and `A`. */
export function parseRange({ lines = ":", column = "1" }: { lines?: string; column?: string }): Range {
  const match = /^(\d*)(?:[:-](\d*))?$/.exec(lines.trim());
  const first = Math.max(1, Number(match?.[1]));
  const last = Number((match?.[2] ?? match?.[1]) || Number.POSITIVE_INFINITY);
  if (!match || last < first) throw wrongCall("--lines takes A:B, from line A to line B, such as 401:800.");
  if (!/^[1-9]\d*$/.test(column)) throw wrongCall("--column takes a number from 1.");
  return { first, last, column: Number(column) };
}
