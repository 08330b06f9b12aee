/** Which paths the rules cover. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { attempt, existing, isWithin } from "../base/files.ts";
import { globsFrom, literalStart, matches } from "./path-patterns.ts";
import type { Effect, PathRule, Rule } from "./rules.ts";

export type Use = "read" | "edit";

/** What may not be read may not be edited either, so `edit` gives the rules of both kinds. */
export function pathRules(rules: readonly Rule[], use: Use, effect?: Effect): PathRule[] {
  return rules.filter(
    (rule): rule is PathRule =>
      (rule.kind === "read" || rule.kind === use) && rule.effect === (effect ?? rule.effect) && "patterns" in rule,
  );
}

export function covers({ patterns }: PathRule, path: string, isFolder = false): boolean {
  return patterns.some((pattern) => matches(pattern, path, isFolder));
}

/** The rule that denies reading this file of the user's, under the absolute `path` or where that leads. */
export function ruleAgainstReading(rules: readonly Rule[], path: string): Rule | undefined {
  return pathRules(rules, "read", "deny").find((rule) => [path, ...existing([path])].some((one) => covers(rule, one)));
}

/** Lines for git's `info/attributes` that keep the content of these paths out of every diff below `top`. */
export function withoutDiffs(rules: readonly PathRule[], top: string): string {
  const globs = rules.flatMap(({ patterns }) => patterns.flatMap((pattern) => globsFrom(top, pattern)));
  const lines = globs.map((glob) => `/${glob.replace(/\/$/, "")}`).flatMap((glob) => [glob, `${glob}/**`]);
  return lines.map((line) => `\n${JSON.stringify(line)} -diff\n`).join("");
}

/** These folders are large, and a rule such as `*.pem` is not meant for them. A rule that names one still applies. */
const notSearched = /\/(\.git|node_modules|site-packages)$/;
const depthOf = (path: string): number => (path === "/" ? 0 : path.split("/").length - 1);

/**
 * Finds the outermost entries below `top` that the rules cover. It enters only the folders where one can be, and follows
 * no link. `ruled` gives the path by which the rules know an entry. It gives up after `maxFolders`.
 */
export function coveredBelow(
  top: string,
  rules: readonly PathRule[],
  { ruled = (path: string): string => path, maxFolders = Number.POSITIVE_INFINITY } = {},
): { found: string[]; isWhole: boolean } {
  const reaches = rules.flatMap(({ patterns }) => patterns.map(literalStart));
  const mayHoldOne = (folder: string): boolean =>
    reaches.some(
      ({ start, rest }) =>
        isWithin(start, folder) ||
        (isWithin(folder, start) &&
          !notSearched.test(folder) &&
          (rest.includes("**") || depthOf(folder) < depthOf(start) + rest.length)),
    );
  const found: string[] = [];
  const folders = rules.length > 0 ? [top] : [];
  for (const folder of folders) {
    if (folders.length > maxFolders) return { found, isWhole: false };
    for (const entry of attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = join(folder, entry.name);
      const known = ruled(path);
      if (rules.some((rule) => covers(rule, known, entry.isDirectory()))) found.push(path);
      else if (entry.isDirectory() && mayHoldOne(known)) folders.push(path);
    }
  }
  return { found, isWhole: true };
}

/** The rules as the tool process gets them. A file of the worktree is matched as if it lay below `top`. */
export interface Guard {
  rules: readonly Rule[];
  top: string;
  /** Set once the user has allowed the call, which then passes the rules that ask. */
  approved?: boolean;
}
