/** Records whether the user trusts a repository's `.proffer/`. Trust covers its exact content, in one checkout. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { bytesOf, ifPresent, writeAtomically } from "../base/files.ts";
import { treeWithin } from "./bounded-files.ts";
import type { Folders } from "./folders.ts";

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

function recordPath(root: string, { config }: Folders): string {
  return join(config, "trust", `${createHash("sha256").update(root).digest("hex").slice(0, 32)}.json`);
}

const recordOf = (root: string, content: Content): string =>
  `${JSON.stringify({ version: 1, root, sha256: digestOf(content) })}\n`;

export type Standing = "trusted" | "changed" | "untrusted";

export function standingOf(root: string, content: Content, folders: Folders): Standing {
  const record = bytesOf(recordPath(root, folders)).toString();
  return record === "" ? "untrusted" : record === recordOf(root, content) ? "trusted" : "changed";
}

export function grantTrust(root: string, content: Content, folders: Folders): void {
  mkdirSync(dirname(recordPath(root, folders)), { recursive: true, mode: 0o700 });
  writeAtomically(recordPath(root, folders), recordOf(root, content));
}

export function revokeTrust(root: string, folders: Folders): void {
  rmSync(recordPath(root, folders), { force: true });
}

export function ignoredNotice(what: string, standing: Standing): string {
  const reason = standing === "changed" ? "has changed since you trusted it" : "is not trusted";
  return `Ignored, because ${projectFolder}/ ${reason}: ${what}. Review it, then run \`proffer trust\`.`;
}
