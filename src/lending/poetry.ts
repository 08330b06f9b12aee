/**
 * Poetry keeps a project's virtualenv in the user's cache, under a name with a hash of the project's path. In a worktree
 * with another path it would start an empty one. It prefers a `.venv` beside the project, so a copy is lent there.
 */

import { createHash } from "node:crypto";
import { renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { bytesOf, entryAt, existing, namesIn } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { type GitPath, onDisk, textOf, toGitPath } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { hasRealParents, isRealFolder } from "../workspace/folders.ts";
import type { Slot } from "../workspace/slot.ts";
import { exclude, mirrorFiles } from "./placing.ts";
import { type Move, repoint } from "./repoint.ts";

interface Virtualenv {
  /** Its name among the user's. */
  name: GitPath;
  /** Its place in the worktree. */
  path: GitPath;
}

/** Follows `EnvManager.generate_env_name`: a virtualenv is named PROJECT-HASH-pyX.Y. */
const hashOf = (folder: string): string => createHash("sha256").update(folder).digest("base64url").slice(0, 8);

/** Takes the version that `poetry env use` chose, or else the newest virtualenv. */
function virtualenvOf(store: string, project: string): string | undefined {
  const hash = hashOf(project);
  const madeAt = (name: string): number => entryAt(join(store, name))?.mtimeMs ?? 0;
  const names = namesIn(store)
    .filter((name) => name.includes(`-${hash}-py`))
    .sort((one, other) => madeAt(other) - madeAt(one));
  const choices = bytesOf(join(store, "envs.toml")).toString();
  const chosen = new RegExp(String.raw`-${hash}"?\]\s+minor = "([\d.]+)"`).exec(choices)?.[1];
  return names.find((name) => name.endsWith(`-py${chosen}`)) ?? names[0];
}

export class PoetryLoan {
  readonly #mirror: string;
  #placed: Virtualenv[] = [];

  private constructor(
    private readonly slot: Slot,
    private readonly checkout: string,
    private readonly store: string,
    private readonly virtualenvs: readonly Virtualenv[],
  ) {
    this.#mirror = slot.path("poetry");
  }

  /** Returns nothing unless one of the repository's projects has its virtualenv in the user's cache. */
  static async find({ git, root }: Repository, slot: Slot, env: Env, home: string): Promise<PoetryLoan | undefined> {
    const usual = process.platform === "darwin" ? join(home, "Library", "Caches") : join(home, ".cache");
    const cache = env.POETRY_CACHE_DIR || join(env.XDG_CACHE_HOME || usual, "pypoetry");
    const [store] = existing([env.POETRY_VIRTUALENVS_PATH || join(cache, "virtualenvs")]);
    if (!store) return undefined;
    const manifests = await git.records(["ls-files", "-z", "--", ":(glob)**/pyproject.toml"]);
    const virtualenvs = [...new Set([".", ...manifests.map((path) => dirname(textOf(path)))])].flatMap((folder) => {
      const name = virtualenvOf(store, join(root, folder));
      const path = join(folder, ".venv");
      return name && !entryAt(join(root, path)) ? { name: toGitPath(name), path: toGitPath(path) } : [];
    });
    return virtualenvs.length > 0 ? new PoetryLoan(slot, root, store, virtualenvs) : undefined;
  }

  /** Call it once the worktree is filled. The session has its own virtualenvs at the `taken` paths. */
  async lend(signal: AbortSignal, plainCopies: boolean, taken: readonly GitPath[]): Promise<void> {
    const { slot, store } = this;
    const wanted = this.virtualenvs.filter(
      ({ path }) => !taken.includes(path) && hasRealParents(slot.tree, path) && entryAt(dirname(this.#placeOf(path))),
    );
    if (wanted.length === 0) return;
    const names = wanted.map(({ name }) => name);
    const { refreshMirror } = await import("./mirror.ts");
    const { listing } = await refreshMirror(this.#mirror, store, names, { env: slot.env, signal, plainCopies });
    const moves = wanted.map(({ name, path }): Move => [join(store, textOf(name)), this.#placeOf(path)]);
    repoint(listing, mirrorFiles(this.#mirror), store, [...moves, [this.checkout, slot.tree]]);
    this.#placed = wanted.filter(({ path }) => !entryAt(this.#placeOf(path)));
    const paths = this.#placed.map(({ path }) => path);
    exclude(slot, paths, []);
    for (const { name, path } of this.#placed) renameSync(onDisk(mirrorFiles(this.#mirror), name), this.#placeOf(path));
  }

  /** Moves the copies back, so that the next run copies only what differs. No tool may be running. */
  takeBack(): void {
    for (const { name, path } of this.#placed.splice(0)) {
      try {
        if (isRealFolder(this.slot.tree, path))
          renameSync(this.#placeOf(path), onDisk(mirrorFiles(this.#mirror), name));
      } catch {
        // The run made the folder inaccessible. The next run copies it again.
      }
    }
  }

  #placeOf(path: GitPath): string {
    return join(this.slot.tree, textOf(path));
  }
}
