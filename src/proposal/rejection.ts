/** Works out the changes that take a file, or some of its lines, out of a diff. */
import { ProfferError } from "../base/errors.ts";
import { readBlobs } from "../git/blobs.ts";
import type { Git } from "../git/git.ts";
import { textOf } from "../git/paths.ts";
import { type Change, diffTrees, isRegular } from "../git/trees.ts";
import { type FileDiff, type LineRange, linesIn, type PatchLine, wholeRuns } from "./file-diffs.ts";
import { reversed } from "./ledger.ts";
import { linesOf } from "./merge-text.ts";

export interface Rejection {
  /** Such as `the change to a.js` or `the change at a.js:12`. */
  what: string;
  changes: Change[];
  /** The lines that go back, unless the whole file does. */
  lines: PatchLine[];
}

/** It works on the files' bytes, so that line ends and encodings stay as they are. */
function withoutLines(before: Buffer, after: Buffer, rejected: readonly PatchLine[]): Buffer {
  const [old = [], now = []] = [before, after].map((blob) => linesOf(blob.toString("latin1")));
  const pieces: string[] = [];
  let copied = 0;
  for (const { sign, oldNumber, newNumber } of rejected) {
    const at = Math.max(0, newNumber - 1);
    pieces.push(now.slice(copied, at).join(""), sign === "-" ? (old[oldNumber - 1] ?? "") : "");
    copied = sign === "+" ? at + 1 : at;
  }
  return Buffer.from(pieces.join("") + now.slice(copied).join(""), "latin1");
}

/** `file` is part of the diff of `commit`. A new or deleted file goes back whole, and so does one without a `range`. */
export async function planRejection(git: Git, commit: string, file: FileDiff, range?: LineRange): Promise<Rejection> {
  const { path, oldPath = path } = file;
  const all = await diffTrees(git, `${commit}^`, commit);
  const [source, target] = [oldPath, path].map((name) => all.find((change) => textOf(change.path) === name));
  if (!source || !target) throw new ProfferError("usage", `The proposal does not change ${path}.`, "Look at it again.");
  const [before, after] = [source.before, target.after];
  if (!range || !isRegular(before) || !isRegular(after))
    return { what: `the change to ${path}`, changes: reversed([...new Set([source, target])]), lines: [] };

  const lines = linesIn(file, wholeRuns(file, range)).filter(({ sign }) => sign !== " ");
  if (!lines[0]) throw new ProfferError("usage", "None of these lines has changed.", "Choose lines with a + or a -.");
  const blobs = await readBlobs(git, [before.oid, after.oid]);
  const [old, now] = [blobs.get(before.oid), blobs.get(after.oid)];
  if (!old || !now) throw new ProfferError("refused", `${path} is too large to take apart.`, "Reject the whole file.");
  const oid = await git.text(["hash-object", "-w", "--stdin"], withoutLines(old, now, lines));
  const changes = [{ path: target.path, before: after, after: { ...after, oid } }];
  return { what: `the change at ${path}:${Math.max(1, lines[0].newNumber)}`, changes, lines };
}
