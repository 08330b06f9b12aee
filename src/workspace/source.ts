import type { Git } from "../git/git.ts";
import type { GitPath } from "../git/paths.ts";
import type { IgnoredRules, LeftOut } from "./survey.ts";

/** One repository's own files, from its checkout or from a commit, once their objects are in the slot. */
export interface Source {
  /** A git whose index has the files in their stored form. */
  git: Git;
  /** The tree of that index. */
  tree: string;
  /** The files as they are on disk, without gitlinks. */
  rawTree: string;
  ignoreFiles: GitPath[];
  ignoredRules: IgnoredRules[];
  /** `commit` is set when that commit is to be used instead of the submodule's checkout. */
  gitlinks: Array<{ path: GitPath; commit?: string }>;
  leftOut: LeftOut[];
}
