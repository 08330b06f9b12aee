/**
 * Records whether the user trusts a repository's `.proffer/`, and its set-up: MCP servers and other agents' definitions.
 * Trust covers their exact content, in one checkout. Each has a record of its own, so trust in one is not trust in both.
 */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { messageOf } from "../base/errors.ts";
import { bytesOf, ifPresent, namesIn, writeAtomically } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { bytesWithin, filesBelow, treeWithin } from "./bounded-files.ts";
import type { Folders } from "./folders.ts";
import { parseJsonFile } from "./json-file.ts";

export const projectFolder = ".proffer";
const needsNoTrust = /^(prompts|skills)$|(^|\/)\.DS_Store$/;

/** The files that trust covers. Callers use these bytes and never read the disk again, where the files may change. */
export type Content = ReadonlyMap<string, Buffer>;

export function digestOf(content: Content): string {
  const hash = createHash("sha256");
  for (const [path, bytes] of content) hash.update(`${path}\0${bytes.length}\0`).update(bytes);
  return hash.digest("hex");
}

/** Finds the top of the checkout around `cwd` without git, since settings are read before any git command runs. */
export function checkoutAround(cwd: string): string | undefined {
  for (let folder = ifPresent(() => realpathSync.native(cwd)); folder; folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
    if (folder === dirname(folder)) break;
  }
  return undefined;
}

/** A checkout's `.proffer` may be PROFFER_HOME, and is then the user's own. */
export function hasProjectFolder(root: string, { config }: Folders): boolean {
  const real = ifPresent(() => realpathSync.native(join(root, projectFolder)));
  return real !== undefined && real !== ifPresent(() => realpathSync.native(config));
}

export function readContent(root: string): Content {
  return treeWithin(join(root, projectFolder), root, needsNoTrust);
}

/** What a record of trust is about: `.proffer/`, the set-up, or the agents of one subfolder. */
export type Subject = "folder" | "set-up" | { subfolder: string };

const keyOf = (path: string): string => sha256(path).slice(0, 32);

function recordPath(root: string, { config }: Folders, subject: Subject): string {
  const part = subject === "folder" ? "" : `.${subject === "set-up" ? subject : keyOf(subject.subfolder)}`;
  return join(config, "trust", `${keyOf(root)}${part}.json`);
}

const recordOf = (root: string, content: Content): string =>
  `${JSON.stringify({ version: 1, root, sha256: digestOf(content) })}\n`;

export type Standing = "trusted" | "changed" | "untrusted";

export function standingOf(root: string, content: Content, folders: Folders, subject: Subject = "folder"): Standing {
  const record = bytesOf(recordPath(root, folders, subject)).toString();
  return record === "" ? "untrusted" : record === recordOf(root, content) ? "trusted" : "changed";
}

export function grantTrust(root: string, content: Content, folders: Folders, subject: Subject = "folder"): void {
  const path = recordPath(root, folders, subject);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeAtomically(path, recordOf(root, content));
}

export function revokeTrust(root: string, folders: Folders): void {
  const folder = join(folders.config, "trust");
  for (const name of namesIn(folder))
    if (name.startsWith(`${keyOf(root)}.`)) rmSync(join(folder, name), { force: true });
}

export interface SetUp {
  standing: Standing;
  /** The files by their paths from the root. Untrusted ones are included, so that a caller can name them. */
  content: Content;
  /** Why a file, by its path from the root, could not be read. Such a file is not in `content`. */
  unreadable: ReadonlyMap<string, string>;
}

/**
 * Reads `.mcp.json`, `.codex/config.toml`, the agents in `.claude/` and `.codex/`, and `.proffer/settings.json` if it
 * has `mcpServers`. The set-up of a subfolder is its agents alone.
 */
export function trustedSetUp(root: string, folders: Folders, subfolder = ""): SetUp {
  const content = new Map<string, Buffer>();
  const unreadable = new Map<string, string>();
  const refuse = (path: string, error: unknown): void => void unreadable.set(relative(root, path), messageOf(error));
  const add = (path: string, matters: (bytes: Buffer) => boolean = () => true): void => {
    try {
      const bytes = bytesWithin(path, root);
      if (bytes && matters(bytes)) content.set(relative(root, path), bytes);
    } catch (error) {
      refuse(path, error);
    }
  };
  const top = join(root, subfolder);
  if (!subfolder) add(join(root, ".mcp.json"));
  const settings = join(root, projectFolder, "settings.json");
  if (!subfolder && existsSync(settings) && hasProjectFolder(root, folders))
    add(settings, (bytes) => "mcpServers" in parseJsonFile(settings, bytes).values);
  // Where HOME is in a checkout, these are the user's own.
  if (top !== ifPresent(() => realpathSync.native(folders.home))) {
    if (!subfolder) add(join(root, ".codex", "config.toml"));
    for (const path of filesBelow(join(top, ".claude", "agents"), ".md", root, refuse)) add(path);
    for (const path of filesBelow(join(top, ".codex", "agents"), ".toml", root, refuse)) add(path);
  }
  const standing =
    content.size > 0 ? standingOf(root, content, folders, subfolder ? { subfolder } : "set-up") : "untrusted";
  return { standing, content, unreadable };
}

export const untrustedReason = (standing: Standing): string =>
  `${standing === "changed" ? "changed since it was trusted" : "not trusted"}: run \`proffer trust\``;

export function ignoredNotice(what: string, standing: Standing, subject = `${projectFolder}/`): string {
  const reason = standing === "changed" ? "has changed since you trusted it" : "is not trusted";
  return `Ignored, because ${subject} ${reason}: ${what}. Review it, then run \`proffer trust\`.`;
}

/** The notice for `what` of a set-up that does not count. */
export const ignoredSetUpNotice = (what: string, standing: Standing): string =>
  ignoredNotice(what, standing, "this repository's set-up");
