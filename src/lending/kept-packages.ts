/** Hands the packages that the agent installed in its worktree on to the session's next run. */

import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { bytesOf, entryAt, removeTree, writeWithFolders } from "../base/files.ts";
import { runProgram } from "../base/programs.ts";
import { parseJson, someOf } from "../base/text.ts";
import { type GitPath, liesBelow, onDisk, showPath } from "../git/paths.ts";
import { hasRealParents } from "../workspace/folders.ts";
import { worktreeGit } from "../workspace/private-git.ts";
import type { Slot } from "../workspace/slot.ts";
import { ignoredOrInstalled } from "./choose.ts";
import { declaresPackages, lentOf, withoutReinstalled } from "./conventions.ts";
import { isInstalledSince, packageFoldersNear } from "./installed-since.ts";
import { list } from "./listing.ts";
import { outermost } from "./outermost.ts";
import { exclude, movable, move } from "./placing.ts";
import { repoint } from "./repoint.ts";
import { digestOf, editedSince } from "./watch.ts";

interface Kept {
  version: 1;
  /** The path that the worktree had for the tools, which installers build into their files. */
  root: string;
  /** When the user's folders were copied. What the user installs later is missing from the kept ones. */
  since: number;
  paths: GitPath[];
  /** The manifests and lock files that the session has delivered. */
  manifests?: DeliveredManifest[];
}

interface DeliveredManifest {
  path: GitPath;
  digest: string;
  /** When it was last delivered. It explains nothing that was written later. */
  time: number;
}

export const keptPackagesFolder = (data: string, sessionId: string): string =>
  join(data, "caches", `packages-${sessionId}`);

export class KeptPackages {
  /** The paths that take the place of the user's. */
  readonly paths: GitPath[];
  /** What the model has to be told if the session had earlier runs. */
  readonly loss: string | undefined;
  readonly #record: string;
  readonly #files: string;
  readonly #earlier: Kept | undefined;
  readonly #since: number;
  #placed: GitPath[] = [];
  /** When the tools were given the files, by the file system's clock. */
  #handedOver: number | undefined;

  constructor(
    private readonly store: string,
    private readonly slot: Slot,
    private readonly places: { checkout: string; root: string },
  ) {
    this.#record = join(store, "kept.json");
    this.#files = join(store, "files");
    const kept = parseJson(bytesOf(this.#record).toString()) as Kept | undefined;
    const outdated = kept?.paths?.filter((path) => isInstalledSince(places.checkout, path, kept.since)) ?? [];
    if (kept?.version !== 1) this.loss = "Any packages that you installed in the project are gone.";
    else if (outdated.length > 0) {
      this.loss = `The user has installed into ${someOf(outdated.map(showPath))} since. You have their packages, and those that only you installed are gone.`;
    } else if (kept.paths.length > 0) this.#earlier = kept;
    this.paths = this.#earlier?.paths ?? [];
    this.#since = this.#earlier?.since ?? Date.now();
  }

  /** Moves the packages into the worktree, which must hold the session's earlier changes. */
  async restore(): Promise<void> {
    const { slot, places } = this;
    // A run that is killed leaves no record, so the next one says that the packages are gone.
    rmSync(this.#record, { force: true });
    if (!this.#earlier) return;
    const { root, paths } = this.#earlier;
    const files = this.#files;
    this.#placed = movable(files, slot.tree, paths);
    if (this.#placed.length === 0) return;
    if (root !== places.root) repoint(await list(files, this.#placed, slot.env), files, root, [[root, places.root]]);
    exclude(slot, this.#placed, []);
    for (const path of this.#placed) move(files, slot.tree, path);
  }

  /**
   * The files of the user's packages that differ in the kept ones, since the session has changed them. What an earlier
   * run installed for a manifest that it delivered is left out, as long as the worktree has that manifest.
   */
  async edited(): Promise<GitPath[]> {
    const { slot, places } = this;
    let edited = await editedSince(slot, places.checkout, this.#placed, this.#since);
    for (const { path, time } of this.#standingManifests()) {
      const ofOtherManifests = new Set(withoutReinstalled(slot.tree, edited, [path]));
      const isLater = (file: GitPath): boolean => (entryAt(onDisk(slot.tree, file))?.mtimeMs ?? 0) > time;
      edited = edited.filter((file) => ofOtherManifests.has(file) || isLater(file));
    }
    return edited;
  }

  #digestOf(path: GitPath): string {
    return (hasRealParents(this.slot.tree, path) && digestOf(this.slot.tree, path)) || "";
  }

  /** The manifests that earlier runs delivered and that the worktree still has in that form. */
  #standingManifests(): DeliveredManifest[] {
    return this.#earlier?.manifests?.filter(({ path, digest }) => this.#digestOf(path) === digest) ?? [];
  }

  #manifestsAfter(delivered: readonly GitPath[]): DeliveredManifest[] {
    const changed = delivered.filter(declaresPackages);
    const earlier = this.#earlier?.manifests?.filter(({ path }) => !changed.includes(path)) ?? [];
    return [...earlier, ...changed.map((path) => ({ path, digest: this.#digestOf(path), time: Date.now() }))];
  }

  /** Notes the time. Whatever is installed after it counts as the agent's. */
  handOver(): void {
    const mark = this.slot.path("handed-over");
    writeWithFolders(mark, ".");
    this.#handedOver = entryAt(mark)?.mtimeMs;
  }

  /** Moves what the agent has installed out of the worktree, except for the `delivered` files. No tool may be running. */
  async keep(delivered: readonly GitPath[], ranCommands: boolean): Promise<void> {
    const { slot, store } = this;
    const time = this.#handedOver;
    if (time === undefined) return;
    const isNew = (path: GitPath): boolean =>
      hasRealParents(slot.tree, path) && isInstalledSince(slot.tree, path, time);
    const hasInstalled = ranCommands && [...new Set([...slot.excluded, ...packageFoldersNear(slot.tree)])].some(isNew);
    const ignored = hasInstalled ? await ignoredOrInstalled(worktreeGit(slot)) : [];
    const installed = ignored.flatMap((path) => lentOf(slot.tree, path)).filter(isNew);
    const paths = outermost([...this.#placed, ...installed]).filter(
      (path) =>
        hasRealParents(slot.tree, path) &&
        entryAt(onDisk(slot.tree, path)) &&
        !delivered.some((file) => file === path || liesBelow(file, path)),
    );
    const manifests = this.#manifestsAfter(delivered);
    removeTree(this.#files);
    mkdirSync(store, { recursive: true, mode: 0o700 });
    for (const path of paths) move(slot.tree, this.#files, path);
    // After a power cut, the record must not vouch for files that never reached the disk.
    const scope = process.platform === "linux" ? ["-f", store] : [];
    if (installed.length > 0 && (await runProgram("sync", scope, { env: slot.env })).status !== 0) return;
    const kept: Kept = { version: 1, root: this.places.root, since: this.#since, paths, manifests };
    writeWithFolders(this.#record, JSON.stringify(kept));
  }
}
