/** Keeps the files that the user's permission rules deny out of a run's snapshot, and changes to them out of its proposal. */
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bytesOf } from "../base/files.ts";
import { type GitPath, textOf } from "../git/paths.ts";
import { covers, type Guard, pathRules, type Use } from "../permissions/paths.ts";
import { deniedReason, type PathRule } from "../permissions/rules.ts";
import type { Slot } from "./slot.ts";

export const deniedNoteFile = "denied-paths";

export const storedReason = `${deniedReason}; that is advisory for what git has stored of it, which a command can read`;

/** The text that `noteDenied` takes. It is empty if no path is denied. */
export function deniedNote({ rules, top }: Guard): string {
  const denying = pathRules(rules, "edit", "deny");
  return denying.length > 0 ? JSON.stringify({ version: 1, top, rules: denying }) : "";
}

/** Notes the rules in the slot, where a snapshot, a delivery and a later rescue find them. */
export function noteDenied(slot: Slot, note: string): void {
  if (note) writeFileSync(slot.path(deniedNoteFile), note);
  else rmSync(slot.path(deniedNoteFile), { force: true });
}

export const deniedNoteIn = (slot: Slot): string => bytesOf(slot.path(deniedNoteFile)).toString();

export function deniedIn(slot: Slot, use: Use): { rules: PathRule[]; top: string } {
  const { rules = [], top = "" }: Partial<Guard> = JSON.parse(deniedNoteIn(slot) || "{}");
  return { rules: pathRules(rules, use), top };
}

/** Returns a test for paths from the top of the checkout, or nothing if no rule denies that use. A folder ends in `/`. */
export function deniedTest(slot: Slot, use: Use): ((path: GitPath) => boolean) | undefined {
  const { rules, top } = deniedIn(slot, use);
  if (rules.length === 0) return undefined;
  return (path) => {
    const absolute = join(top, textOf(path).replace(/\/$/, ""));
    return rules.some((rule) => covers(rule, absolute, path.endsWith("/")));
  };
}
