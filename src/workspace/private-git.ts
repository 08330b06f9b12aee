import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { attempt, bytesOf, entryAt, removeTree, withHome, writeWithFolders } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { formatConfig, isOff, pick } from "../git/config.ts";
import { Git } from "../git/git.ts";
import { removeIndex } from "../git/index-file.ts";
import { type GitPath, textOf, top } from "../git/paths.ts";
import { objectFolders, type Repository } from "../git/repository.ts";
import { throughLink } from "../sandbox/checkout-link.ts";
import type { Slot } from "./slot.ts";

/** Returns a git that treats files as the exact bytes and modes that are on disk. */
export const rawGit = (slot: Slot): Git => sealed(slot, slot.path("raw.git"));

/** Returns `rawGit` for the worktree, with the index that the worktree was filled from. */
export const worktreeGit = (slot: Slot): Git =>
  rawGit(slot).over(slot.tree, slot.path("tree.index")).setting("checkout.workers", "0");

/**
 * Returns a git that stores the files of the repository `at` (the top one or a submodule) as the user's git would, but
 * runs no filter, hook or other program.
 */
export const normalGit = (slot: Slot, at: GitPath): Git => sealed(slot, stateOf(slot, at, "normal.git"));

/** The path of the host's state file or folder `name` for the repository `at`. */
export function stateOf(slot: Slot, at: GitPath, name: string): string {
  if (at === top) return slot.path(name);
  return slot.path("submodules", sha256(at).slice(0, 16), name);
}

/** Points `git` at the worktree's repository `at` with an empty index. Calls for one repository share that file. */
export function withScratchIndex(git: Git, slot: Slot, at: GitPath): Git {
  removeIndex(stateOf(slot, at, "scratch.index"));
  return git.over(join(slot.tree, textOf(at)), stateOf(slot, at, "scratch.index"));
}

/** Makes the user's git, which runs the user's filters, put what it writes into the slot. */
export function writingToSlot(git: Git, slot: Slot, at: GitPath): Git {
  return git.with({ GIT_OBJECT_DIRECTORY: slot.path("objects") }).setting("lfs.storage", stateOf(slot, at, "lfs"));
}

function sealed(slot: Slot, gitDir: string): Git {
  return Git.sealed(gitDir, slot.env).with({ GIT_OBJECT_DIRECTORY: slot.path("objects") });
}

const noConversion = "* -text -crlf -ident !eol !filter !working-tree-encoding\n";
const fileSystemSettings = ["core.ignorecase", "core.precomposeunicode"];
const storageSettings = ["core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.checkroundtripencoding"];

/** Reads the file that `setting` names in the user's config, or else the one in git's default location. */
function globalFile({ config, git, root }: Repository, setting: string, name: string): Buffer {
  const home = git.env.HOME ?? "";
  const path = config.get(setting) ?? join(git.env.XDG_CONFIG_HOME || join(home, ".config"), "git", name);
  // Git also ignores a file that it cannot read.
  return attempt(() => bytesOf(resolve(root, withHome(path, home)))) ?? Buffer.alloc(0);
}

/** Writes a git directory with the object format, shallow commits and ignore rules of the user's repository. */
export function writeGitDir(
  gitDir: string,
  repository: Repository,
  kind: "raw" | "normal",
  extra: Record<string, string | undefined> = {},
): void {
  const { commonDir, config, objectFormat } = repository;
  const write = (name: string, content: string | Buffer): void => {
    // A pooled slot usually has the file already, and rewriting a file makes ext4 flush it to disk.
    const present = entryAt(join(gitDir, name)) && bytesOf(join(gitDir, name)).equals(Buffer.from(content));
    if (!present) writeWithFolders(join(gitDir, name), content);
  };
  mkdirSync(join(gitDir, "refs"), { recursive: true });
  write("HEAD", "ref: refs/heads/none\n");
  write(
    "config",
    formatConfig({
      "core.repositoryformatversion": objectFormat === "sha1" ? "0" : "1",
      "extensions.objectformat": objectFormat === "sha1" ? undefined : objectFormat,
      "core.excludesfile": "/dev/null",
      // These objects are short-lived. What reaches the user's repository is compressed on the way in.
      "core.compression": "0",
      "core.protecthfs": "true",
      "core.attributesfile": kind === "raw" ? "/dev/null" : join(gitDir, "info", "global-attributes"),
      ...pick(config, kind === "raw" ? fileSystemSettings : [...fileSystemSettings, ...storageSettings]),
      ...extra,
    }),
  );
  const excludes = [globalFile(repository, "core.excludesfile", "ignore"), bytesOf(join(commonDir, "info", "exclude"))];
  write("info/exclude", excludes.map((bytes) => bytes.toString().replace(/^\ufeff/, "")).join("\n"));
  write("info/attributes", kind === "raw" ? noConversion : bytesOf(join(commonDir, "info", "attributes")));
  if (kind === "normal") write("info/global-attributes", globalFile(repository, "core.attributesfile", "attributes"));
  const shallow = bytesOf(join(commonDir, "shallow"));
  if (shallow.length > 0) write("shallow", shallow);
  else rmSync(join(gitDir, "shallow"), { force: true });
}

/** Whether the config of the repository `at` can make git convert any file, whatever its attributes. */
export function convertsEveryFile(slot: Slot, at: GitPath): boolean {
  return existsSync(stateOf(slot, at, "converts"));
}

/** Creates the host's git directories for one repository, and adds its object folders to the slot's alternates. */
export function writeHostGitDirs(slot: Slot, repository: Repository, at: GitPath): void {
  writeGitDir(stateOf(slot, at, "normal.git"), repository, "normal");
  for (const name of ["lfs", "converts"]) removeTree(stateOf(slot, at, name));
  const off = (name: string, unset: string): boolean => isOff(repository.config.get(`core.${name}`) ?? unset);
  if (!off("autocrlf", "off") || off("filemode", "on") || off("symlinks", "on")) {
    writeFileSync(stateOf(slot, at, "converts"), "");
  }
  if (at === top) writeGitDir(slot.path("raw.git"), repository, "raw");
  for (const name of ["info", "pack"]) mkdirSync(slot.path("objects", name), { recursive: true });
  const checkout = resolve(repository.root, at.replace(/[^/]+/g, ".."));
  // These are real paths, since a relative symlink or alternate would not resolve through the checkout link.
  const stores = objectFolders(repository).map((folder) => `${throughLink(slot.folder, checkout, folder)}\n`);
  writeFileSync(slot.path("objects", "info", "alternates"), stores.join(""), { flag: at === top ? "w" : "a" });
}
