/** Describes the user's stopped merge, rebase, cherry-pick or revert, for the model and for the user. */

import { ProfferError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { isBinary, readBlobs } from "../../git/blobs.ts";
import { type GitPath, showPath, textOf } from "../../git/paths.ts";
import type { Repository } from "../../git/repository.ts";
import { readStopped, type Stopped, type Unmerged } from "../../git/stopped.ts";
import { gitlinkMode, isRegular } from "../../git/trees.ts";
import type { Conflict } from "../../proposal/carry-marked.ts";
import { gitMarkersIn, type Markers, readMergeable } from "../../proposal/markers.ts";
import { commitsIn } from "./commits.ts";
import { listConflicts } from "./open-conflicts.ts";

export interface StoppedOperation {
  /** Such as `rebase`. Undefined for conflicts that belong to no operation. */
  name?: string;
  conflicts: Conflict[];
  marked: Map<GitPath, Markers>;
  /** What the model is told. */
  brief: string;
  /** What the user does once the files are resolved. */
  next: string;
}

function kindWithoutMarkers(
  { base, ours, theirs }: Unmerged,
  sides: readonly (Buffer | undefined)[],
): Omit<Conflict, "path"> | undefined {
  if (!ours && !theirs) return { kind: "renamed", detail: "was renamed or deleted by both sides" };
  if (!ours || !theirs) {
    const [has, lacks] = ours ? ["ours", "theirs"] : ["theirs", "ours"];
    return base
      ? { kind: "deleted", detail: `was deleted by ${lacks}, and changed or renamed by ${has}; it is still there` }
      : { kind: "renamed", detail: `has this name only in ${has}, after a rename or a clash with a folder` };
  }
  if (!isRegular(ours) || !isRegular(theirs)) return { kind: "other", detail: "is a symlink on one side or both" };
  if (sides.every((side) => side && !isBinary(side))) return undefined;
  return { kind: "binary", detail: "is binary or too large to merge, and both sides changed it; git left ours" };
}

async function sidesOf({ git, head }: Repository, { name, other }: Stopped, paths: string[]): Promise<string[]> {
  if (!other || !head) return ["Ours is HEAD. Theirs is the patch or stash that was being applied."];
  const isMerge = name === "merge";
  const own = await commitsIn(git, name === "revert" ? [`${other}..${head}`] : [head, `^${other}`], paths);
  const others = isMerge
    ? await commitsIn(git, [other, `^${head}`], paths)
    : await commitsIn(git, ["--no-walk", other], []);
  const role = isMerge
    ? "what is being merged"
    : name === "revert"
      ? "the undoing of this commit"
      : "the commit that is being replayed";
  const onto = name === "rebase" ? "the new base with the commits that were replayed so far" : "the user's branch";
  return [
    `Ours is ${head.slice(0, 12)}, ${onto}. Its commits to these files:\n${own}`,
    `Theirs is ${other.slice(0, 12)}, ${role}:\n${others}`,
  ];
}

/** Leaves out the text files from which the markers are gone already. */
export async function describeStopped(repository: Repository): Promise<StoppedOperation> {
  const { git, root } = repository;
  const stopped = await readStopped(repository);
  const { name, unmerged } = stopped;
  const submodule = unmerged.find(({ ours, theirs }) => [ours?.mode, theirs?.mode].includes(gitlinkMode));
  if (submodule) {
    const message = `The two sides want different commits of the submodule ${showPath(submodule.path)}, and a proposal cannot choose one.`;
    throw new ProfferError(
      "usage",
      message,
      "Check out the right commit in it, `git add` it, then run `proffer resolve` again.",
    );
  }
  const oids = unmerged.flatMap(({ ours, theirs }) => (ours && theirs ? [ours.oid, theirs.oid] : []));
  const blobs = await readBlobs(git, oids);
  const [conflicts, marked, versions] = [[] as Conflict[], new Map<GitPath, Markers>(), new Map<string, string>()];
  for (const file of unmerged) {
    const sides = [file.ours, file.theirs].map((entry) => entry && blobs.get(entry.oid));
    const text = readMergeable(root, file.path);
    const present = sides.filter((side) => side !== undefined);
    const markers = text && gitMarkersIn(text, present);
    if (markers) marked.set(file.path, markers);
    const conflict = markers
      ? ({ kind: "text", detail: "has conflict markers" } as const)
      : kindWithoutMarkers(file, sides);
    if (conflict) conflicts.push({ path: textOf(file.path), ...conflict });
    const ids = (["base", "ours", "theirs"] as const).flatMap((side) =>
      file[side] ? `${side} ${file[side].oid.slice(0, 12)}` : [],
    );
    versions.set(textOf(file.path), ids.join(", "));
  }
  const listed = conflicts.map((one) => ({ ...one, detail: `${one.detail} (${versions.get(one.path)})` }));
  const paths = conflicts.map(({ path }) => path);
  const brief = [
    `The user's ${name ?? "git command"} has stopped, and your files are as git left them.`,
    ...(await sidesOf(repository, stopped, paths)),
    listed.length > 0 && `The conflicts, with the ids of their versions for \`git show\`:\n${listConflicts(listed)}`,
    "Keep what each side meant, and leave no markers. Say how you settled each conflict. Only edit files: the user continues the operation.",
  ];
  const command = name === "git am" ? "am" : name === "cherry-pick or revert" ? "cherry-pick" : name;
  const next = `\`git add\` the resolved files${command ? `, then \`git ${oneLine(command)} --continue\`` : ""}`;
  return { name, conflicts, marked, brief: brief.filter(Boolean).join("\n"), next };
}
