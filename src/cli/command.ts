import type { Env } from "../base/programs.ts";
import type { Context } from "../settings/context.ts";
import type { Layer, SettingName } from "../settings/table.ts";

export interface Flag {
  about: string;
  /** The placeholder of its value. A switch has none. */
  value?: string;
  short?: string;
  /** Its values, for completion. */
  choices?: readonly string[];
}

export interface Invocation {
  /** The arguments that are not flags, as they were typed. */
  words: string[];
  /** By their names without dashes: text for a flag with a value, true for a switch. */
  flags: Record<string, string | boolean | undefined>;
  cwd: string;
  env: Env;
  /** Reads the settings, so a command that needs none works when they are broken. `above` beats the flags. */
  context(above?: Layer): Context;
}

export interface Command {
  /** The words that pick it, such as `agent apply`. */
  name: string;
  /** Its own words: `REF` is required, `[FILE]` optional, and `…` stands for any number. */
  words?: string;
  about: string;
  flags?: Record<string, Flag>;
  /** The settings that it takes as flags. */
  settings?: readonly SettingName[];
  /** Follows the flags in `--help`. */
  more?: string;
  /** It gets all its arguments as words, and parses them itself. */
  raw?: boolean;
  /** Returns the exit code, 0 if none. A `ProfferError` that it throws is printed, and gives the exit code. */
  run(invocation: Invocation): Promise<number | undefined>;
}

export const jsonFlag = { json: { about: "print JSON" } } satisfies Record<string, Flag>;

export function textFlag({ flags }: Invocation, name: string): string | undefined {
  const value = flags[name];
  return typeof value === "string" ? value : undefined;
}
