import { rmSync } from "node:fs";
import { editCommands, type TreeEdits } from "./edit-tree.ts";
import { asLines, type Git, gitFailure } from "./git.ts";
import { durable } from "./refs.ts";

export interface NewCommit {
  /** A commit's id, the commit before this one in the list, or null for none. `edits` start from its tree. */
  parent: string | "previous" | null;
  /** Further parents. They add nothing to the tree. */
  otherParents?: readonly string[];
  edits: TreeEdits;
  message: string;
  /** Each is a name, an address and a time, as `git var` prints them. */
  author?: string;
  committer?: string;
}

const data = (content: Buffer): Buffer[] => [Buffer.from(`data ${content.length}\n`), content, Buffer.from("\n")];

/**
 * Stores blobs and any number of commits with one git process, and returns the ids of the commits. It moves no ref. It
 * checks no names: pass only those that git listed.
 */
export async function writeCommits(
  git: Git,
  blobs: Iterable<Buffer>,
  commits: readonly NewCommit[],
): Promise<string[]> {
  const proffer = `proffer <proffer@localhost> ${Math.floor(Date.now() / 1000)} +0000`;
  const lines = (...all: string[]): Buffer => Buffer.from(asLines(all));
  const script = [
    ...[...blobs].flatMap((blob) => [lines("blob"), ...data(blob)]),
    ...commits.flatMap(({ parent, otherParents = [], edits, message, author = proffer, committer = proffer }, at) => [
      lines(...(parent === "previous" ? [] : ["reset refs/scratch"]), "commit refs/scratch", `mark :${at + 1}`),
      lines(`author ${author}`, `committer ${committer}`),
      ...data(Buffer.from(message)),
      lines(...(parent && parent !== "previous" ? [`from ${parent}`] : []), ...otherParents.map((id) => `merge ${id}`)),
      Buffer.from(`${[...editCommands(edits), "", `get-mark :${at + 1}`].join("\n")}\n`),
    ]),
    lines("reset refs/scratch", "done"),
  ];
  // With core.ignorecase, fast-import would keep a file's old spelling.
  const args = [...durable, "-c", "core.ignorecase=false", "fast-import", "--quiet", "--done", "--depth=0"];
  const finished = await git.attempt(args, { input: Buffer.concat(script) });
  if (finished.status === 0) return finished.stdout.toString().split("\n").slice(0, -1);
  const report = /fast_import_crash_\d+/.exec(finished.stderr)?.[0];
  if (report) rmSync(await git.text(["rev-parse", "--path-format=absolute", "--git-path", report]), { force: true });
  throw gitFailure(args, { ...finished, stderr: finished.stderr.replace(/^.*fast_import_crash_.*$/gm, "").trim() });
}
