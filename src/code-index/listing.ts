import { execFile } from "node:child_process";
import { type Dirent, readdirSync } from "node:fs";
import type { Env } from "../base/programs.ts";
import { covers, type Guard, pathRules } from "../permissions/paths.ts";
import { settledTime, statOf } from "./stat.ts";

export const isThirdParty = (path: string): boolean => /(^|\/)node_modules\//.test(path);

const ignoreRules = ["--hidden", "--no-require-git", "--no-ignore-parent", "--no-ignore-dot", "--glob=!.git"];

interface Watched {
  path: string;
  /** NaN if it may have changed without the listing noticing. */
  ctime: number | undefined;
  /** A folder's entries. Undefined for an ignore file, or if the folder may have changed since it was listed. */
  names?: string;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

const namesOf = (entries: Dirent[]): string =>
  entries.map((entry) => `${entry.name}/${entry.isFile()}/${entry.isDirectory()}`).join("/");

interface Listed {
  paths: string[];
  /** The paths that ripgrep skipped. A folder that is missing from this set is watched needlessly, which is safe. */
  ignored: Set<string>;
  at: number;
}

/**
 * Lists the files that git's ignore rules allow. It uses ripgrep because the agent may break the worktree's `.git`.
 * Listing takes longer than a query should, so it is repeated only when a folder or an ignore file has changed.
 */
export class Listing {
  #listed: Listed | undefined;
  #watched: Watched[] | undefined;

  constructor(
    private readonly ripgrep: string,
    private readonly root: string,
    private readonly env: Env,
    private readonly guard?: Guard,
  ) {}

  /** Returns the sorted paths. It returns the same array until the listing has to be repeated. */
  async current(): Promise<string[]> {
    if (this.#listed) {
      // Watching starts at the second question, because a command on the checkout asks only one.
      this.#watched ??= this.#watch(this.#listed);
      if (this.#watched.every(isUnchanged)) return this.#listed.paths;
    }
    this.#listed = await this.#list();
    this.#watched = undefined;
    return this.#listed.paths;
  }

  #list(): Promise<Listed> {
    const at = Date.now();
    const args = ["--files", "--null", "--no-config", "--no-messages", "--debug", ...ignoreRules, "."];
    const options = { cwd: this.root, env: this.env, maxBuffer: Number.POSITIVE_INFINITY };
    return new Promise((resolve, reject) => {
      execFile(this.ripgrep, args, options, (error, stdout, log) => {
        // Status 1 means no files, and 2 that a folder could not be read.
        if (error && error.code !== 1 && error.code !== 2)
          return reject(new Error(`Cannot list the files: ripgrep ended with ${error.signal ?? error.code}.`));
        const paths = stdout.split("\0").flatMap((path) => path.slice("./".length) || []);
        const ignored = [...log.matchAll(/^rg: DEBUG\S* ignoring (.+?): Ignore\(/gm)].map(([, path = ""]) => path);
        resolve({ paths: this.#permitted(paths).sort(), ignored: new Set(ignored), at });
      });
    });
  }

  #permitted(paths: string[]): string[] {
    const { rules = [], top = "" } = this.guard ?? {};
    const against = pathRules(rules, "read");
    return paths.filter((path) => !against.some((rule) => covers(rule, `${top}/${path}`)));
  }

  /** Watches every folder that is not ignored, even an empty one, since it can gain a file, and the ignore files. */
  #watch({ ignored, at }: Listed): Watched[] {
    const watched: Watched[] = [];
    const add = (path: string, names?: string): void => {
      const stats = statOf(path);
      const ctime = stats && settledTime(stats, at);
      watched.push({ path, ctime, names: Number.isNaN(ctime) ? undefined : names });
    };
    const folders = ["."];
    for (const folder of folders) {
      const absolute = this.root + folder.slice(1);
      const entries = entriesOf(absolute);
      add(absolute, namesOf(entries));
      for (const entry of entries) {
        const path = `${folder}/${entry.name}`;
        if (entry.name === ".gitignore") add(`${absolute}/.gitignore`);
        else if (entry.name === ".git") add(`${absolute}/.git/info/exclude`);
        else if (entry.isDirectory() && !ignored.has(path) && !isThirdParty(`${path}/`)) folders.push(path);
      }
    }
    return watched;
  }
}

function isUnchanged(watched: Watched): boolean {
  const stats = statOf(watched.path);
  if (stats?.ctimeMs === watched.ctime) return true;
  // Saving a file by renaming changes its folder's ctime but not the names in it.
  const now = Date.now();
  if (!stats || watched.names !== namesOf(entriesOf(watched.path))) return false;
  watched.ctime = settledTime(stats, now);
  return true;
}
