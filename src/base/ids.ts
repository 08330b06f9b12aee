import { randomInt } from "node:crypto";

/** Twelve characters of base 36. Ids sort by the millisecond in which they were made. */
export function newId(): string {
  const random = randomInt(36 ** 4).toString(36);
  return Date.now().toString(36) + random.padStart(4, "0");
}

/** Returns the earliest time, in epoch milliseconds, at which an id that starts with `prefix` can have been made. */
export const timeOfId = (prefix: string): number => Number.parseInt(prefix.slice(0, 8).padEnd(8, "0"), 36);

/** A subagent's run id sorts before all others, so `last` picks the parent's proposal if both share a second. */
export const childRunId = (parentRunId: string): string => `child-${parentRunId}-${newId().slice(-6)}`;

export const parentRunOf = (runId: string): string | undefined => /^child-(\w+)-/.exec(runId)?.[1];
