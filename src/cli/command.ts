import type { Env } from "../base/programs.ts";
import type { Context } from "../settings/context.ts";
import type { Layer, SettingName } from "../settings/table.ts";

export interface Flag {
  about: string;
  /** The placeholder of its value. A switch has none. */
  value?: string;
  short?: string;
  /** Whether its value may be left out. It is then true, like a switch. */
  mayBeBare?: boolean;
  /** Whether it may be given several times. `listFlag` reads such a flag. */
  repeats?: boolean;
  /** Its values, for completion. */
  choices?: readonly string[];
}

export interface Invocation {
  /** The arguments that are not flags, as they were typed. */
  words: string[];
  /** The flags by name, without dashes. The value is text for a flag that takes one, and a boolean for a switch. */
  flags: Record<string, string | string[] | boolean | undefined>;
  cwd: string;
  env: Env;
  /** Loads the settings on demand, so a command that needs none works if they are broken. `above` overrides flags. */
  context(above?: Layer): Context;
}

export interface Command {
  /** The words that pick it, such as `workspace gc`. */
  name: string;
  /** Other words that pick it. Help and hints do not use them. */
  aliases?: readonly string[];
  /** Its positional arguments: `REF` is required, `[FILE]` is optional, and `…` allows any number. */
  words?: string;
  about: string;
  flags?: Record<string, Flag>;
  /** The settings that it takes as flags. */
  settings?: readonly SettingName[];
  /** Extra text that `--help` prints after the flags. */
  more?: string;
  /** If set, the command gets all its arguments as `words` and parses them itself. */
  raw?: boolean;
  /** Returns the exit code, 0 if none. A `ProfferError` that it throws is printed, and gives the exit code. */
  run(invocation: Invocation): Promise<number | undefined>;
}

export const jsonFlag = { json: { about: "print JSON" } } satisfies Record<string, Flag>;

export function textFlag({ flags }: Invocation, name: string): string | undefined {
  const value = flags[name];
  return typeof value === "string" ? value : undefined;
}

export function listFlag({ flags }: Invocation, name: string): string[] {
  const value = flags[name];
  return Array.isArray(value) ? value : [];
}

/** These commands were released with `agent` before them, and that spelling stays. */
export const formerlyUnderAgent = /^(apply|proposals|pr|sessions)( |$)/;

/** Lists every way to type a command's name. */
export function spellingsOf({ name, aliases = [] }: Command): string[] {
  const short = [name, ...aliases];
  return [...short, ...short.filter((one) => formerlyUnderAgent.test(one)).map((one) => `agent ${one}`)];
}
