/** Interprets a list of verbs, from `--verbs` or from an agent's definition. */
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { hostVerbs, replaceableVerbs } from "../tools/host-verbs.ts";
import { verbsFor } from "../tools/verb-table.ts";

/** Without a list, every verb is chosen. `expand`, `help` and `wait` are implied, since other verbs need them. */
export function isChosen(name: string, list: readonly string[] | undefined): boolean {
  if (!list || list.includes(name) || name === "expand" || name === "help") return true;
  return name === "wait" && (list.includes("bash-smart") || list.includes("delegate"));
}

export function refuseUnknownVerbs(list: readonly string[] = [], added: ReadonlyArray<{ name: string }> = []): void {
  const names = [...verbsFor("full"), ...hostVerbs, ...added].map(({ name }) => name);
  const known = new Set([...names, ...replaceableVerbs]);
  const unknown = list.find((name) => !known.has(name));
  if (unknown === undefined) return;
  const message = `--verbs names "${oneLine(unknown, 60)}", and there is no such verb.`;
  throw new ProfferError("usage", message, `Choose from ${[...known].join(", ")}.`);
}
