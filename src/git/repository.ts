import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { bytesOf, existing } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import type { Env } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import { type GitConfig, parseConfig } from "./config.ts";
import { Git, gitFailure } from "./git.ts";

/** The user's repository, as seen from one of its checkouts. */
export interface Repository {
  git: Git;
  root: string;
  /** The user's folder relative to the root, with a trailing slash. It is empty at the root. */
  subfolder: string;
  gitDir: string;
  /** Linked worktrees share this folder, so it identifies the project. */
  commonDir: string;
  project: string;
  objectFormat: "sha1" | "sha256";
  /** Null before the first commit. */
  head: string | null;
  config: GitConfig;
}

/** The checkout that contains this git directory. A bare repository and a submodule's have none. */
export const mainCheckoutOf = (commonDir: string): string | undefined =>
  basename(commonDir) === ".git" ? dirname(commonDir) : undefined;

export function projectNameOf(commonDir: string): string {
  const checkout = mainCheckoutOf(commonDir);
  return (checkout ? basename(checkout) : basename(commonDir, ".git")) || "root";
}

export async function openRepository(cwd: string, env: Env): Promise<Repository> {
  const git = Git.asUser(cwd, env);
  const places = ["--show-toplevel", "--show-prefix", "--git-dir", "--git-common-dir", "--show-object-format"];
  const [found, listing] = await together([
    git.attempt(["rev-parse", "--path-format=absolute", ...places, "--quiet", "--verify", "HEAD^{commit}"]),
    git.attempt(["config", "--list", "-z"]),
  ]);
  // Status 1 only means that HEAD names no commit yet.
  if (found.status !== 0 && found.status !== 1) {
    const hint = "Change to a git checkout, or make this folder one with `git init`.";
    throw new ProfferError("usage", `${cwd} is not in a git repository that proffer can use: ${found.stderr}`, hint);
  }
  if (listing.status !== 0) throw gitFailure(["config"], listing);
  const [root, subfolder = "", gitDir, commonDir, objectFormat, head] = found.stdout.toString().split("\n");
  if (!root || !gitDir || !commonDir || (objectFormat !== "sha1" && objectFormat !== "sha256") || !existsSync(root)) {
    const hint = "Use git 2.32 or later, in a folder whose path is UTF-8 without line breaks.";
    throw new ProfferError("usage", `Cannot tell where the repository around ${cwd} is.`, hint);
  }

  return {
    git: Git.asUser(root, env),
    root,
    subfolder,
    gitDir,
    commonDir,
    project: projectNameOf(commonDir),
    objectFormat,
    head: head || null,
    config: parseConfig(listing.stdout),
  };
}

/** Each operation that leaves a checkout half-way: the file that marks it, its name, and the way out. */
const operations = [
  ["rebase-merge", "rebase", "git rebase --abort"],
  ["rebase-apply/applying", "git am", "git am --abort"],
  ["rebase-apply", "rebase", "git rebase --abort"],
  ["MERGE_HEAD", "merge", "git merge --abort"],
  ["CHERRY_PICK_HEAD", "cherry-pick", "git cherry-pick --abort"],
  ["REVERT_HEAD", "revert", "git revert --abort"],
  ["sequencer/todo", "cherry-pick or revert", "git cherry-pick --quit"],
  ["BISECT_LOG", "bisect", "git bisect reset"],
] as const;

export function unfinishedOperation({ gitDir }: Repository): { name: string; wayOut: string } | undefined {
  const found = operations.find(([marker]) => existsSync(join(gitDir, marker)));
  return found && { name: found[1], wayOut: found[2] };
}

/** `otherWays` is added to the hint, except for a bisect, which has no conflicts. */
export function refuseUnfinishedOperation(repository: Repository, otherWays = ""): void {
  const { name, wayOut } = unfinishedOperation(repository) ?? {};
  if (!name) return;
  const message = `A ${name} is in progress, so the checkout is not a state to start from.`;
  const hint = `Finish it, or leave it with \`${wayOut}\`, then run proffer again.`;
  throw new ProfferError("usage", message, name === "bisect" ? hint : `${hint} ${otherWays}`.trim());
}

/** Returns the name under which the data folder keeps a project's files. */
export function projectKey(repository: Pick<Repository, "project" | "commonDir" | "objectFormat">): string {
  const hash = sha256(`${repository.objectFormat} ${repository.commonDir}`);
  return `${repository.project.slice(0, 60)}-${hash.slice(0, 8)}`;
}

export function isPartialClone({ config }: Repository): boolean {
  return [...config.keys()].some((name) => name === "extensions.partialclone" || /^remote\..*\.promisor$/.test(name));
}

/** Returns the real paths of the repository's object folder and of all its alternates. */
export function objectFolders({ commonDir }: Repository): string[] {
  const folders = new Set([realpathSync.native(join(commonDir, "objects"))]);
  for (const folder of folders) {
    const alternates = bytesOf(join(folder, "info", "alternates"))
      .toString()
      .split("\n");
    for (const path of existing(alternates.map((line) => resolve(folder, line)))) folders.add(path);
  }
  return [...folders];
}

/** Resolves a revision that the user typed to a commit. */
export async function resolveCommit({ git }: Repository, revision: string): Promise<string> {
  let reason = "";
  const idOf = async (name: string): Promise<string | null> => {
    const { status, stdout, stderr } = await git.attempt([
      "rev-parse",
      "--quiet",
      "--verify",
      "--end-of-options",
      name,
    ]);
    // Git also exits with 128 for some mistakes of the user's, such as `@{upstream}` on a branch that has none.
    if (status !== 0 && status !== 1 && stderr) reason = ` Git says: ${oneLine(stderr, 400)}`;
    return (status === 0 && /^[0-9a-f]+(?=\n$)/.exec(stdout.toString())?.[0]) || null;
  };
  // This takes two steps, since a suffix would become part of the pattern in `:/fix typo`.
  const object = revision.includes("\0") ? null : await idOf(revision.trim());
  const commit = object && (await idOf(`${object}^{commit}`));
  if (commit) return commit;
  const hint = "Give a branch, a tag or a commit id. If it is on a remote, run `git fetch` first.";
  throw new ProfferError("usage", `"${oneLine(revision, 200)}" names no commit in this repository.${reason}`, hint);
}

/** Reaches a repository's objects and refs without a checkout, since a linked worktree may be removed during a run. */
export function storeOf(commonDir: string, env: Env): Git {
  return Git.asUser(commonDir, env).with({ GIT_DIR: commonDir });
}
