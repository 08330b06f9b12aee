/** Keeps what the user's permission rules cover out of the answers of the `git` verb. */
import { resolve } from "node:path";
import { type Env, runProgram } from "../base/programs.ts";
import { pathRules, withoutDiffs } from "../permissions/paths.ts";
import { refusal } from "./arguments.ts";
import { checkPaths, ruledPath } from "./permissions.ts";
import type { VerbContext } from "./verb.ts";

/** These show a file whatever its attributes say. Git also takes an option by the start of its name. */
const unmasking = ["--text", "--binary", "--no-index", "--contents"];
const isUnmasking = (arg: string): boolean =>
  /^-(?:[psuwbWRzrmct]|[UlMCBn]?\d+|[MCBD])*a/.test(arg) ||
  (arg.length > 3 && unmasking.some((name) => name.startsWith(arg.split("=")[0] ?? "")));

/**
 * Refuses arguments that name a covered file, or that name a file by its id alone. Returns the attributes that make
 * diffs treat covered files as binary.
 */
export async function checkGitArguments(args: readonly string[], env: Env, context: VerbContext): Promise<string> {
  const rules = pathRules(context.guard?.rules ?? [], "read");
  if (rules.length === 0) return "";
  const top = env.GIT_WORK_TREE ?? context.root;
  const bad = args.find(isUnmasking);
  if (bad) throw refusal(`${bad} is not taken, since a permission rule covers some files.`, "Leave it out.");
  // A path follows the colon of REVISION:PATH, of :STAGE:PATH and of -L RANGE:PATH.
  const lifted = args.flatMap((arg) => {
    const after = [...arg.matchAll(/:/g)].slice(0, 8).map(({ index }) => arg.slice(index + 1));
    const names = /^-[^L]/.test(arg) ? [] : [arg, ...after].filter((name) => name && name.length < 255);
    const paths = names.flatMap((name) => [resolve(top, name), resolve(context.root, name)]);
    return checkPaths(arg, paths, "read", context);
  });
  // The rules know paths only from the root, so a blob or a tree that is named directly cannot be checked.
  const objects = args.flatMap((arg) => (arg.startsWith("-") ? [] : arg.split(/\.{2,3}(?!\/)/))).filter(Boolean);
  const typeOf = async (name: string): Promise<string> =>
    (await runProgram("git", ["cat-file", "-t", "--", name], { cwd: context.root, env })).stdout.toString().trim();
  for (const name of objects) {
    const [revision = "", path] = name.split(":");
    const isBare = revision !== "" && /^(blob|tree)$/.test(await typeOf(revision));
    if (isBare || (path && args.length > 1 && (await typeOf(name)) === "tree")) {
      const message = `${name} is not taken, since a permission rule may cover what it holds.`;
      throw refusal(message, "Name a commit, and a path from the root.");
    }
  }
  const masked = rules.filter((rule) => !lifted.includes(rule));
  return withoutDiffs(masked, ruledPath(top, context));
}
