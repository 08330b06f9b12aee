/** Makes planned commits as the user. This is the only part of apply that writes the index or moves HEAD. */

import { constants, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { together } from "../base/concurrency.ts";
import { messageOf, ProfferError } from "../base/errors.ts";
import { bytesOf, canAccess, existing } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { inTemporaryFolder } from "../base/temporary-folder.ts";
import { oneLine, someOf } from "../base/text.ts";
import { isOff, parseConfig } from "../git/config.ts";
import type { Git } from "../git/git.ts";
import { type GitPath, joinRecords, showPath, textOf } from "../git/paths.ts";
import { type Repository, refuseUnfinishedOperation } from "../git/repository.ts";
import { type Change, diffIndex, diffTrees, emptyTree, executableMode } from "../git/trees.ts";
import { UsersGit } from "../git/users-git.ts";
import { throughIndexCopy } from "../workspace/survey.ts";
import type { Step } from "./apply-step.ts";
import type { PlannedCommit } from "./commit-plan.ts";
import { changesToHooks, type Hooks } from "./hook-changes.ts";
import { changesBeyond, reversed } from "./ledger.ts";

const runByCommit = [
  "pre-commit",
  "prepare-commit-msg",
  "commit-msg",
  "post-commit",
  "post-index-change",
  "reference-transaction",
];

export interface CommitOptions {
  /** Opens the message in the user's editor, which gets this process's terminal. */
  edit?: boolean;
  signal?: AbortSignal;
  notify?(message: string): void;
}

export const headOf = ({ git }: Repository): Promise<string | null> =>
  git.lookUp(["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]);

const indexInfo = (changes: readonly Change[]): Buffer =>
  joinRecords(
    changes
      .toSorted((one, other) => Number(Boolean(one.after)) - Number(Boolean(other.after)))
      .map(({ path, before, after }) => `${after?.mode ?? 0} ${(after ?? before)?.oid}\t${path}`),
  );

const setEntries = ["update-index", "--replace", "-z", "--index-info"];

/** The files, untracked ones too, that differ from the index of `git`. */
async function differingFrom(git: Git): Promise<Set<GitPath>> {
  return new Set(await git.records(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]));
}

export class Committer {
  private constructor(
    private readonly repository: Repository,
    private readonly git: UsersGit,
    private readonly options: CommitOptions,
    readonly identity: { author: string; committer: string },
    private readonly hooks: Hooks,
    /** Whether hooks, signing or an editor need `git commit` for each commit. If not, all are written at once. */
    readonly needsGitCommit: boolean,
  ) {}

  static async open(repository: Repository, env: Env, options: CommitOptions): Promise<Committer> {
    refuseUnfinishedOperation(repository);
    const git = new UsersGit(repository, env);
    const identityOf = async (role: string): Promise<string> => {
      const { status, stdout, stderr } = await git.attempt(["var", `GIT_${role}_IDENT`]);
      if (status === 0) return stdout.toString().trim();
      const message = `Nothing was applied: git cannot tell who commits: ${oneLine(stderr.split("\n").at(-1) ?? "")}`;
      throw new ProfferError("refused", message, "Set user.name and user.email with `git config`, then try again.");
    };
    const [author, committer, listing, hooksPath] = await together([
      identityOf("AUTHOR"),
      identityOf("COMMITTER"),
      git.bytes(["config", "--list", "-z"]),
      git.bytes(["rev-parse", "--git-path", "hooks"]),
    ]);
    const config = parseConfig(listing);
    const folder = resolve(repository.root, hooksPath.toString().trimEnd());
    const files = runByCommit.map((name) => join(folder, name)).filter((file) => canAccess(file, constants.X_OK));
    const any = files.length > 0 || [...config.keys()].some((name) => name.startsWith("hook."));
    const isSigned = !isOff(config.get("commit.gpgsign") ?? "false");
    const needsGitCommit = any || isSigned || config.has("i18n.commitencoding") || Boolean(options.edit);
    return new Committer(repository, git, options, { author, committer }, { folder, files, any }, needsGitCommit);
  }

  /** Hooks run unconfined, so the commit must not run one that this very proposal writes. */
  async refuseAgentsHooks({ toCommit, proposal }: Step): Promise<void> {
    const isExecutable = ({ after }: Change): boolean => after?.mode === executableMode;
    const changed = await changesToHooks(this.repository, this.hooks, toCommit, isExecutable);
    const found = changed.map(({ path }) => oneLine(textOf(path)));
    if (found.length === 0) return;
    throw new ProfferError(
      "refused",
      `Nothing was applied: the commit would run your git hooks, and the proposal changes them: ${someOf(found)}.`,
      `Hooks run unconfined. Read the change, run \`proffer apply ${proposal.runId}\`, and commit it yourself.`,
    );
  }

  #stage(changes: readonly Change[]): Promise<void> {
    return this.git.locking([this.git.indexLock], setEntries, indexInfo(changes));
  }

  /**
   * Runs `moveHead` with the changes staged, and unstages them if it fails. The index comes first, so that a kill in
   * between leaves the changes staged. In the other order, the index would take the new commit back.
   */
  async #whileStaged(staged: readonly Change[], moveHead: () => Promise<string>): Promise<string> {
    const isLocked = existing([this.git.indexLock]).length > 0;
    if (isLocked) throw new Error(`another git holds ${this.git.indexLock}`);
    try {
      await this.#stage(staged);
      return await moveHead();
    } catch (error) {
      await this.#stage(reversed(staged)).catch((cause) =>
        this.options.notify?.(`The change may still be staged: ${messageOf(cause)}`),
      );
      throw error;
    } finally {
      // New entries have no stat data yet. Any later git refreshes them too, so a failure does not matter.
      await this.git.locking([this.git.indexLock], ["update-index", "-q", "--unmerged", "--refresh"]).catch(() => {});
    }
  }

  /** Moves HEAD from `head` to the last of some commits that are stored already. */
  async advance(head: string | null, tip: string, staged: readonly Change[], reason: string): Promise<void> {
    const { git, gitDir, commonDir } = this.repository;
    const branch = await git.lookUp(["symbolic-ref", "--quiet", "HEAD"]);
    const locks = [join(gitDir, "HEAD.lock"), ...(branch ? [join(commonDir, `${branch}.lock`)] : [])];
    await this.#whileStaged(staged, async () => {
      await this.git.locking(locks, ["update-ref", "-m", reason, "HEAD", tip, head ?? ""]).catch(async (error) => {
        // A git that was killed may have moved it after all.
        if ((await headOf(this.repository)) !== tip) throw error;
      });
      return tip;
    });
  }

  /** Runs `git commit` on a private index, as `git commit --only` does, and returns the new commit. */
  async commit(head: string | null, { message, changes, staged }: PlannedCommit): Promise<string> {
    const { repository } = this;
    const { edit, signal, notify } = this.options;
    return inTemporaryFolder("commit", async (folder) => {
      const [index, messageFile, log] = [join(folder, "index"), join(folder, "message"), join(folder, "log")];
      const overCopy = throughIndexCopy(repository, index);
      await overCopy.bytes(["read-tree", ...(head ? ["--reset", head] : ["--empty"])]);
      await overCopy.bytes(setEntries, indexInfo(changes));
      writeFileSync(messageFile, message);
      const uncommitted = this.hooks.any ? await differingFrom(overCopy) : new Set<GitPath>();
      const start = head ?? (await emptyTree(repository.git));
      const ownStaged = this.hooks.any ? await diffIndex(repository.git, start) : [];
      return this.#whileStaged(staged, async () => {
        if ((await headOf(repository)) !== head) throw new Error("HEAD has moved meanwhile");
        // The usual clean-up after an editor would remove the body's Markdown headings as comments.
        const how = edit ? ["--edit", "--cleanup=scissors"] : ["--cleanup=whitespace"];
        const args = ["commit", "--quiet", "--file", messageFile, ...how];
        const status = await this.git.inForeground(args, { GIT_INDEX_FILE: index }, edit ? undefined : log, signal);
        const output = bytesOf(log).toString().trim().slice(-8000);
        const commit = await headOf(repository);
        const parents = commit && (await repository.git.text(["rev-parse", `${commit}^@`]));
        // A git that was stopped in the post-commit hook has made the commit.
        if (!commit || commit === head || (status !== 0 && (status !== null || parents !== (head ?? "")))) {
          throw new Error(`\`git commit\` ${status === null ? "was stopped" : "failed"}${output && `:\n${output}`}`);
        }
        const added = this.hooks.any ? changesBeyond(await diffTrees(repository.git, start, commit), changes) : [];
        const left = added.length > 0 ? await differingFrom(overCopy) : uncommitted;
        const swallowed = added.filter(({ path }) => uncommitted.has(path) && !left.has(path));
        if (swallowed.length > 0) {
          const move = head ? ["HEAD", head] : ["-d", "HEAD"];
          await this.git.bytes(["update-ref", "-m", "proffer apply: a hook added other work", ...move, commit]);
          throw new Error(
            `a hook added your uncommitted work to it, in ${someOf(swallowed.map(({ path }) => showPath(path)))}`,
          );
        }
        if (output) notify?.(output);
        // A hook may format files and add them again. The index would otherwise take that back.
        const toStage = added.filter(({ path }) => !ownStaged.some((own) => own.path === path));
        await (toStage.length > 0 ? this.#stage(toStage) : Promise.resolve()).catch((cause) =>
          notify?.(`The index lacks what your hooks added to the commit: ${messageOf(cause)}`),
        );
        return commit;
      });
    });
  }
}
