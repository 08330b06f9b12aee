/** Reads a merge, rebase, cherry-pick or revert that git has stopped for the user. It writes nothing. */
import type { GitPath } from "./paths.ts";
import { type Repository, unfinishedOperation } from "./repository.ts";
import type { Entry } from "./trees.ts";

export interface Unmerged {
  path: GitPath;
  base?: Entry;
  ours?: Entry;
  theirs?: Entry;
}

export interface Stopped {
  /** Undefined for conflicts that belong to no operation, as after `git stash pop`. */
  name?: string;
  /** The commit that is being merged, replayed or reverted, where git has recorded it. */
  other: string | null;
  unmerged: Unmerged[];
}

const otherHeads: Record<string, string> = {
  merge: "MERGE_HEAD",
  rebase: "REBASE_HEAD",
  "cherry-pick": "CHERRY_PICK_HEAD",
  revert: "REVERT_HEAD",
};

export async function readStopped(repository: Repository): Promise<Stopped> {
  const { git } = repository;
  const byPath = new Map<GitPath, Unmerged>();
  // "MODE OID STAGE\tPATH"
  for (const line of await git.records(["ls-files", "--unmerged", "-z"])) {
    const [mode = "", oid = "", stage] = line.split(/[ \t]/, 3);
    const path = line.slice(line.indexOf("\t") + 1) as GitPath;
    const side = stage === "1" ? "base" : stage === "2" ? "ours" : "theirs";
    byPath.set(path, { path, ...byPath.get(path), [side]: { mode, oid } });
  }
  const operation = unfinishedOperation(repository)?.name;
  const name = operation === "bisect" ? undefined : operation;
  const head = otherHeads[name ?? ""];
  const other = head ? await git.lookUp(["rev-parse", "--quiet", "--verify", `${head}^{commit}`]) : null;
  return { name, other, unmerged: [...byPath.values()] };
}
