/** Applies the user's rules on paths and hosts inside the tool process, where links and redirections are followed. */
import { join, relative } from "node:path";
import { attempt, entryAt, isWithin } from "../base/files.ts";
import { covers, type Guard, pathRules, type Use } from "../permissions/paths.ts";
import { deniedBy, isForHost, type PathRule, type Rule, whatToDoInstead } from "../permissions/rules.ts";
import { denying } from "../permissions/tools.ts";
import { refusal } from "./arguments.ts";

interface Guarded {
  root: string;
  guard?: Guard;
}

/** Ends a call before it has done anything. The host asks the user, and then sends the call again. */
export class NeedsApproval extends Error {
  constructor(readonly rule: Rule) {
    super(`The permission rule ${rule.text} asks the user first.`);
  }
}

/** The path by which the rules know a file of the worktree: that of the user's own copy. */
export function ruledPath(path: string, { root, guard }: Guarded): string {
  return guard && isWithin(path, root) ? join(guard.top, relative(root, path)) : path;
}

function enforce(met: readonly Rule[], what: string, guard: Guard | undefined): void {
  const denial = denying(met);
  if (denial) throw refusal(`${what}: ${deniedBy(denial)}.`, whatToDoInstead);
  if (met[0] && !guard?.approved) throw new NeedsApproval(met[0]);
}

/** Throws unless the rules allow this use of each of `paths`. Returns the rules that the user's approval has lifted. */
export function checkPaths(name: string, paths: readonly string[], use: Use, places: Guarded): PathRule[] {
  // A missing path counts as a folder, because it may be one that was kept out of the worktree.
  const met = pathRules(places.guard?.rules ?? [], use).filter((rule) =>
    paths.some((path) => covers(rule, ruledPath(path, places), !attempt(() => entryAt(path))?.isFile())),
  );
  enforce(met, `${name} cannot be ${use === "read" ? "read" : "changed"}`, places.guard);
  return met;
}

export function checkHost({ hostname }: URL, guard: Guard | undefined): void {
  enforce(guard?.rules.filter((rule) => isForHost(rule, hostname)) ?? [], `${hostname} cannot be fetched`, guard);
}
