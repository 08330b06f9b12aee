import { someOf } from "../../base/text.ts";
import { type Git, gitFailure } from "../../git/git.ts";
import { type GitPath, showPath, textOf } from "../../git/paths.ts";
import { diffTrees } from "../../git/trees.ts";
import { covers, type Guard, pathRules } from "../../permissions/paths.ts";

const maxReadBytes = 64 * 1024 * 1024;
const maxShownBytes = 400_000;
/** At about four bytes a token, this leaves more than half of the window for reading the code. */
const bytesPerWindowToken = 1.5;

export interface DiffToReview {
  text: string;
  /** Says which files' changes did not fit, if any. */
  notice?: string;
}

/** The changed paths that a permission rule keeps the model from reading unasked. */
export async function ruledChanges(git: Git, [from, to]: readonly [string, string], guard: Guard): Promise<GitPath[]> {
  const rules = pathRules(guard.rules, "read");
  const paths = rules.length > 0 ? (await diffTrees(git, from, to)).map(({ path }) => path) : [];
  return paths.filter((path) => rules.some((rule) => covers(rule, `${guard.top}/${textOf(path)}`)));
}

/** Makes the diff for a model with a window of that many tokens. If it is too long, the longest files' parts are left out. */
export async function diffToReview(
  git: Git,
  [from, to]: readonly [string, string],
  window: number,
  hidden: readonly GitPath[],
): Promise<DiffToReview> {
  const paths = ["--", ...hidden.map((path) => `:(exclude,literal)${textOf(path)}`)];
  const diff = ["-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv"];
  const args = [...diff, "-p", from, to, ...paths];
  const read = await git.attempt(args, { outputLimit: maxReadBytes });
  const isCut = read.stdout.length > maxReadBytes;
  if (!isCut && read.status !== 0) throw gitFailure(args, read);
  const parts = read.stdout.toString().split(/^(?=diff --git )/m);
  if (isCut) parts.pop();
  let room = Math.min(maxShownBytes, window * bytesPerWindowToken);
  const shown = new Set<string>();
  for (const part of parts.toSorted((one, other) => one.length - other.length)) {
    room -= Buffer.byteLength(part);
    if (room >= 0) shown.add(part);
  }
  const text = parts.filter((part) => shown.has(part)).join("");
  if (!isCut && room >= 0) return { text };
  const names = await git.records([...diff, "--name-only", "-z", from, to, ...paths]);
  const headers = [...shown].map((part) => part.slice(0, part.indexOf("\n")));
  const missing = names
    .filter((name) => !headers.some((header) => header.endsWith(` b/${textOf(name)}`)))
    .map(showPath);
  return {
    text: `${text}\nThe changes to these files were too long to show. Read the files instead: ${someOf(missing, 200)}`,
    notice: `The diff is too long for the model, which gets only the names of: ${someOf(missing)}`,
  };
}
