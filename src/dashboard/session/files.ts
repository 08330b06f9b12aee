/** A session's files, read-only: those of its worktree while it is live, and otherwise those of its proposal. */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ProfferError } from "../../base/errors.ts";
import { bytesOf } from "../../base/files.ts";
import { imageTypeOf, maxImageBytes } from "../../base/images.ts";
import type { Git } from "../../git/git.ts";
import { textOf } from "../../git/paths.ts";
import { storeOf } from "../../git/repository.ts";
import { gitlinkMode, symlinkMode, treeMode } from "../../git/trees.ts";
import { covers, type Guard, pathRules } from "../../permissions/paths.ts";
import { type Redactor, redactorFor } from "../../sessions/redact.ts";
import { checkoutOf } from "../../sessions/store.ts";
import { type Context, loadContext } from "../../settings/context.ts";
import { refuseUnreadRules } from "../../settings/permission-rules.ts";
import { deniedNoteFile } from "../../workspace/denied-files.ts";
import type { FileContent, FileName, FileView } from "./shapes.ts";
import type { Watch } from "./watch.ts";
import { type Found, findInWorktree } from "./worktree-files.ts";

const maxTextLength = 300_000;
const maxNames = 2000;
const kinds: Record<string, FileName["kind"]> = { [treeMode]: "folder", [symlinkMode]: "link", [gitlinkMode]: "other" };
const isGitFolder = (name: string): boolean => name.toLowerCase() === ".git";

async function listTree(git: Git, tree: string): Promise<Array<FileName & { oid: string }>> {
  return (await git.records(["ls-tree", "-z", tree])).map(textOf).map((line) => {
    const [mode = "", , oid = ""] = line.split(/[ \t]/, 3);
    return { name: line.slice(line.indexOf("\t") + 1), kind: kinds[mode] ?? "file", oid };
  });
}

async function findInCommit(git: Git, commit: string, names: readonly string[]): Promise<Found> {
  let entry: (FileName & { oid: string }) | undefined = { name: "", kind: "folder", oid: commit };
  for (const wanted of names) {
    if (entry?.kind !== "folder") return { kind: "missing" };
    entry = (await listTree(git, entry.oid)).find(({ name }) => name === wanted);
  }
  if (!entry || entry.kind === "other") return { kind: entry ? "other" : "missing" };
  if (entry.kind === "folder") return { kind: "folder", names: await listTree(git, entry.oid) };
  const size = Number(await git.text(["cat-file", "-s", entry.oid]));
  const { stdout } = await git.attempt(["cat-file", "blob", entry.oid], { outputLimit: maxImageBytes });
  if (entry.kind === "link") return { kind: "link", target: stdout.toString() };
  return { kind: "file", bytes: stdout.subarray(0, maxImageBytes), size };
}

function contentOf(found: Found, redactor: Redactor, isDenied: (name: FileName) => boolean): FileContent {
  if (found.kind === "link") return { kind: "link", target: redactor.text(found.target) };
  if (found.kind === "folder") {
    const names = found.names
      .filter(({ name }) => !isGitFolder(name))
      .sort((a, b) => Number(b.kind === "folder") - Number(a.kind === "folder") || a.name.localeCompare(b.name));
    return {
      kind: "folder",
      names: names.slice(0, maxNames).map((one) => ({ name: one.name, kind: one.kind, isDenied: isDenied(one) })),
      more: Math.max(0, names.length - maxNames),
    };
  }
  if (found.kind !== "file") return found;
  const { bytes, size } = found;
  if (imageTypeOf(bytes) && size <= maxImageBytes) return { kind: "image", size };
  if (bytes.subarray(0, 8000).includes(0)) return { kind: "binary", size };
  // Half a secret could not be masked, so much more is redacted than is shown.
  const text = redactor.text(new TextDecoder().decode(bytes));
  const isCut = text.length > maxTextLength || bytes.length < size;
  return { kind: "text", text: text.slice(0, maxTextLength).toWellFormed(), size, isCut };
}

/**
 * Returns the permission rules to enforce: today's rules of the session's checkout (or of the main checkout, if that is
 * gone), and those that its live run started with.
 */
function guardsOf({ info, worktree }: Watch, outer: Context): { guards: Guard[]; context: Context } {
  const checkouts = info ? [checkoutOf(info), info.common_dir && dirname(info.common_dir)] : [];
  const top = checkouts.find((one) => one && existsSync(one)) || checkouts[0] || outer.cwd;
  const context = loadContext(outer.given, existsSync(top) ? top : outer.folders.home, outer.env);
  refuseUnreadRules(context.settings);
  const noted = worktree && bytesOf(join(dirname(worktree), deniedNoteFile)).toString();
  return { guards: [{ rules: context.settings.rules, top }, ...(noted ? [JSON.parse(noted)] : [])], context };
}

async function sourceOf({ worktree, transcript }: Watch, git: Git | undefined): Promise<FileView["source"]> {
  if (worktree && existsSync(worktree)) return { kind: "worktree" };
  const { proposal } = transcript;
  if (!git || !proposal || !/^[0-9a-f]+$/.test(proposal.commit)) return null;
  const isKept = (await git.lookUp(["cat-file", "-e", proposal.commit])) !== null;
  return isKept ? { kind: "proposal", ...proposal } : null;
}

/** `path` is from the top, with `/` between its names. `image` is set if a picture is there. */
export async function viewFile(watch: Watch, path: string, outer: Context): Promise<FileView & { image?: Buffer }> {
  const names = path.split("/").filter(Boolean);
  if (names.some((name) => name === "." || name === ".." || name.includes("\0")))
    throw new ProfferError("usage", "The path leads out of the session's files.", "Pick a file from the list.");
  const commonDir = watch.info?.common_dir;
  const git = commonDir && existsSync(commonDir) ? storeOf(commonDir, outer.env) : undefined;
  const { worktree = "" } = watch;
  const source = await sourceOf(watch, git);
  if (!source || names.some(isGitFolder)) return { source, content: { kind: "missing" } };

  const { guards, context } = guardsOf(watch, outer);
  const denies = (below: readonly string[], isFolder: boolean): boolean =>
    guards.some(({ rules, top }) =>
      pathRules(rules, "read", "deny").some((rule) => covers(rule, join(top, ...below), isFolder)),
    );
  if (denies(names, false)) return { source, content: { kind: "denied" } };
  const found = await (git && source.kind === "proposal"
    ? findInCommit(git, source.commit, names)
    : findInWorktree(worktree, names, maxImageBytes));
  if (found.kind === "folder" && denies(names, true)) return { source, content: { kind: "denied" } };
  const content = contentOf(found, redactorFor(context), ({ name, kind }) =>
    denies([...names, name], kind === "folder"),
  );
  return { source, content, ...(content.kind === "image" && found.kind === "file" && { image: found.bytes }) };
}
