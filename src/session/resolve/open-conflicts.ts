/** The conflicts that one run was given, and which of them its files still hold. */
import { count, oneLine } from "../../base/text.ts";
import { readBlobs } from "../../git/blobs.ts";
import type { Git } from "../../git/git.ts";
import { type GitPath, textOf } from "../../git/paths.ts";
import { type Change, isRegular } from "../../git/trees.ts";
import { carryChanges } from "../../proposal/carry.ts";
import { type Conflict, carryWithMarkers } from "../../proposal/carry-marked.ts";
import { holdsMarkers, type Markers, ownMarkersIn, readMergeable } from "../../proposal/markers.ts";
import { trailerOf } from "../../proposal/message.ts";
import type { StoredProposal } from "../../proposal/stored.ts";
import { captureChanges } from "../../workspace/capture.ts";
import { rawGit } from "../../workspace/private-git.ts";
import type { Baseline } from "../../workspace/record.ts";
import type { Slot } from "../../workspace/slot.ts";
import { commitsIn } from "./commits.ts";

/** What a session is opened to resolve. */
export type Resolving =
  /** `adopted` is set if the proposal is not the one that stands in the session. */
  | { kind: "proposal"; adopted?: StoredProposal }
  /** The user's own files have these markers. */
  | { kind: "operation"; marked: ReadonlyMap<GitPath, Markers> };

const maxListed = 200;

export function listConflicts(conflicts: readonly Conflict[]): string {
  const lines = conflicts.slice(0, maxListed).map(({ path, detail }) => `- ${oneLine(path)} ${detail}`);
  return [...lines, ...(conflicts.length > maxListed ? [`and ${conflicts.length - maxListed} more`] : [])].join("\n");
}

export class OpenConflicts {
  /** Those between the carried proposal and today's files. They are known once the worktree is ready. */
  readonly conflicts: Conflict[] = [];
  /** The markers that the user's files have, which stay unless the agent changes the file. */
  readonly #inBaseline: ReadonlyMap<GitPath, Markers>;
  readonly #carried = new Map<GitPath, Markers>();

  /** Without `resolving`, it only looks after the markers that an unfinished resolution left in the carried work. */
  constructor(private readonly resolving: Resolving | undefined) {
    this.#inBaseline = resolving?.kind === "operation" ? resolving.marked : new Map();
  }

  /** Whether the carried proposal's message has to be replaced, even if the model changes no file. */
  get reopensProposal(): boolean {
    return this.resolving?.kind === "proposal";
  }

  /** Tells the user of the conflicts that have no markers, where one side stays unless the model decides otherwise. */
  get notices(): string[] {
    return this.conflicts
      .filter(({ kind }) => kind !== "text")
      .map(({ path, detail }) => `${oneLine(path)} ${detail}.`);
  }

  get hasMarkers(): boolean {
    return this.#inBaseline.size + this.#carried.size > 0;
  }

  /** Merges earlier work into a filled worktree. Returns the conflicts where the user's side was kept without markers. */
  async carry(
    slot: Slot,
    baseline: Baseline,
    proposal: StoredProposal,
    changes: readonly Change[],
  ): Promise<GitPath[]> {
    const marking = this.reopensProposal ? await carryWithMarkers(slot, baseline, proposal, changes) : undefined;
    const lost = marking ? [] : await carryChanges(slot, changes);
    this.conflicts.push(...(marking?.conflicts ?? []));
    for (const path of marking?.paths ?? changes.map((change) => change.path)) {
      const text = readMergeable(slot.tree, path);
      const markers = text && ownMarkersIn(text);
      if (!markers) continue;
      this.#carried.set(path, markers);
      const name = textOf(path);
      if (!this.conflicts.some((one) => one.path === name))
        this.conflicts.push({ path: name, kind: "text", detail: "still has conflict markers" });
    }
    return lost;
  }

  /** What the model has to be told about the carried proposal, if anything. */
  async brief(git: Git, proposal: StoredProposal, { pinned }: Baseline): Promise<string | undefined> {
    const { conflicts } = this;
    if (!this.reopensProposal)
      return conflicts.length > 0 ? `These conflicts are open:\n${listConflicts(conflicts)}\n` : undefined;
    const base = trailerOf(proposal.message, "Base")?.match(/^[0-9a-f]+$/)?.[0];
    const paths = conflicts.map(({ path }) => path);
    const commits = base && pinned && (await commitsIn(git, [pinned, `^${base}`], paths));
    const lines = [
      `The proposal ${proposal.commit.slice(0, 12)} was merged into the user's files of today, with ${count(conflicts.length, "conflict")}.`,
      listConflicts(conflicts),
      commits && `The user's commits since:\n${commits}`,
      "Keep what the user changed and what the proposal meant, leave no markers, and check that it still works.",
      "Your report becomes the message of the whole proposal, so describe its change and not only the merge.",
    ];
    return lines.filter(Boolean).join("\n");
  }

  /** Lists the files that still hold markers. Nothing may be running in the worktree. */
  async remaining(slot: Slot, baseline: Baseline): Promise<GitPath[]> {
    const { changes } = await captureChanges(slot, baseline, []);
    const given = new Map([...this.#inBaseline, ...this.#carried]);
    // A new file may be a conflicting one that the agent moved.
    const lines = new Set([...given.values()].flatMap((markers) => [...markers.lines]));
    const anywhere: Markers = { lines, separator: "", otherSeparators: 0 };
    const suspects = changes.flatMap(({ path, before, after }) =>
      isRegular(after) && (given.has(path) || !before) ? [{ path, oid: after.oid }] : [],
    );
    const oids = suspects.map(({ oid }) => oid);
    const blobs = await readBlobs(rawGit(slot), oids);
    const changed = new Set(changes.map(({ path }) => path));
    const holding = suspects.filter(({ path, oid }) =>
      holdsMarkers(blobs.get(oid) ?? Buffer.alloc(0), given.get(path) ?? anywhere),
    );
    return [
      ...[...this.#inBaseline.keys()].filter((path) => !changed.has(path)),
      ...holding.map(({ path }) => path),
    ].sort();
  }
}
