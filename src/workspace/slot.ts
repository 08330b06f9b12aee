import { chmodSync, existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { basename, join } from "node:path";
import { bytesOf, entryAt, ifPresent, namesIn, removeTree } from "../base/files.ts";
import { Lock } from "../base/lock.ts";
import { mountIdOf } from "../base/mount.ts";
import type { Env } from "../base/programs.ts";
import { type GitPath, top } from "../git/paths.ts";
import { projectKey, type Repository } from "../git/repository.ts";
import { modeOfNewFolder } from "./folders.ts";

/** How many idle worktrees a project keeps. */
const poolSize = 4;

export const runsFolder = (data: string): string => join(data, "workspace", "runs");
/** Holds the scratch files of sessions that edit a folder in place. */
export const inPlaceFolder = (data: string): string => join(data, "in-place");
export const poolFolder = (data: string): string => join(data, "workspace", "pool");
export const poolOf = (data: string, repository: Repository): string => join(poolFolder(data), projectKey(repository));

/**
 * A worktree with the host's state for it. The whole folder moves between the pool and the runs folder by rename,
 * which is atomic and keeps every file's stat data. Whoever uses it holds its lock.
 */
export class Slot {
  /** The worktree. Tools may write to it, to `scratch` and to `outputs`, and to nothing else in the slot. */
  readonly tree: string;
  readonly scratch: string;
  readonly outputs: string;
  /** The paths that this run keeps out of its proposal, such as lent files. */
  excluded: GitPath[] = [];
  /** Whether it was empty when it was claimed. */
  isNew = false;

  private constructor(
    readonly folder: string,
    readonly lock: Lock,
    readonly env: Env,
  ) {
    this.tree = this.path("tree");
    this.scratch = this.path("tmp");
    this.outputs = this.path("outputs");
  }

  path(...names: string[]): string {
    return join(this.folder, ...names);
  }

  /** A slot in a folder of this one, under the same lock, for a snapshot that is only looked at. */
  inside(name: string): Slot {
    return new Slot(this.path(name), this.lock, this.env);
  }

  /** Null while a live process has it. */
  static async open(folder: string, env: Env, waitMs: number): Promise<Slot | null> {
    const lock = await Lock.take(folder, env, waitMs);
    return lock && new Slot(folder, lock, env);
  }

  /** Takes the most recent slot of the pool, or makes an empty one. */
  static async claim(data: string, pool: string, runId: string, env: Env): Promise<Slot> {
    const folder = join(runsFolder(data), runId);
    mkdirSync(runsFolder(data), { recursive: true, mode: 0o700 });
    const take = (name: string): boolean | undefined =>
      ifPresent(() => {
        renameSync(join(pool, name), folder);
        return true;
      });
    const pooled = namesIn(pool).reverse().some(take);
    if (!pooled) mkdirSync(folder);
    // The run that gave it back may hold the lock for a moment longer.
    const slot = await Slot.open(folder, env, 10_000);
    if (!slot) throw new Error(`Another process holds the lock on ${folder}.`);
    const mountId = mountIdOf(folder);
    // Nothing in a slot is synced, so after a reboot or a remount any of its files may be empty.
    slot.isNew = !pooled || slot.#mountId() !== mountId || slot.#modesDiffer();
    if (slot.isNew) {
      if (pooled) slot.#empty();
      writeFileSync(slot.path("mount"), mountId);
    }
    for (const path of [slot.tree, slot.scratch, slot.outputs]) mkdirSync(path, { recursive: true });
    return slot;
  }

  #mountId(): string {
    return bytesOf(this.path("mount")).toString();
  }

  /** Whether the machine or the disk has been restarted since the slot was made. */
  wasRemounted(): boolean {
    if (existsSync(this.path("mount"))) return this.#mountId() !== mountIdOf(this.folder);
    // Version 0.1 left no mark.
    return (entryAt(this.tree)?.ctimeMs ?? 0) < Date.now() - uptime() * 1000;
  }

  /** After a change of umask, or a default ACL on the worktree, its files have other modes than new ones would. */
  #modesDiffer(): boolean {
    const { mode } = statSync(this.folder);
    mkdirSync(this.tree, { recursive: true });
    chmodSync(this.tree, mode);
    return modeOfNewFolder(this.tree, top) !== mode;
  }

  #empty(): void {
    for (const name of namesIn(this.folder)) removeTree(this.path(name));
    chmodSync(this.folder, modeOfNewFolder(this.folder, top));
  }

  /** Sets the record aside. It then shows that the run ended properly, and that its record was not lost. */
  #endRecord(): void {
    rmSync(this.path("run.json.new"), { force: true });
    ifPresent(() => renameSync(this.path("run.json"), this.path("ended")));
  }

  /** Gives the slot to the pool. Call it only when the worktree holds nothing that is not saved. */
  recycle(pool: string): void {
    if (namesIn(pool).length >= poolSize) {
      this.discard();
      return;
    }
    this.#endRecord();
    for (const path of [this.scratch, this.outputs]) removeTree(path);
    mkdirSync(pool, { recursive: true });
    renameSync(this.folder, join(pool, basename(this.folder)));
    this.lock.release();
  }

  discard(): void {
    // The record goes first: a half-deleted worktree must never be rescued as if the agent had deleted those files.
    this.#endRecord();
    removeTree(this.tree);
    removeTree(this.folder);
    this.lock.release();
  }
}
