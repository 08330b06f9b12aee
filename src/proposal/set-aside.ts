/** Saves work apart from a run's proposal, such as the agent's stashes and the commits that it left. */
import { messageOf } from "../base/errors.ts";
import { oneLine, someOf } from "../base/text.ts";
import { type GitPath, joinPaths, showPath, top } from "../git/paths.ts";
import { type Change, diffTrees, type Entry, emptyTree, gitlinkMode, sideOf } from "../git/trees.ts";
import { type AgentRefs, markSeen, unseenRefs } from "../workspace/agent-refs.ts";
import { captureChanges, withoutIgnoredAtStart } from "../workspace/capture.ts";
import { normalGit, rawGit } from "../workspace/private-git.ts";
import { longestPath, makeReadable } from "../workspace/readable.ts";
import type { Baseline, RunRecord } from "../workspace/record.ts";
import type { Slot } from "../workspace/slot.ts";
import { ownerOf } from "../workspace/submodules.ts";
import { AgentObjects, asOnDisk, unlessTemporary } from "./agent-commits.ts";
import { planApply } from "./apply-plan.ts";
import { carryChanges, worktreeOf } from "./carry.ts";
import { compose, refsFor } from "./compose.ts";
import { importCommits, type Recipient, recipientsOf } from "./import.ts";
import { commitMessage } from "./message.ts";
import { checkoutMark, keptId, originalRef, proposalRef } from "./refs.ts";
import { planThreeWay } from "./three-way.ts";

/** Work, such as a stash or a commit, that became a proposal of its own. */
export interface Kept {
  ref: string;
  commit: string;
  /** Such as `a stash: WIP on main`. */
  what: string;
}

export const keptNotice = ({ ref, what }: Kept): string => `Kept as ${ref}, since the files lack it: ${what}`;

interface Difference {
  /** The exact bytes, with paths from the top of the checkout. */
  changes: Change[];
  storedAs: Map<GitPath, Entry | null>;
  /** Changed files that a proposal cannot hold, apart from ignored ones. */
  omitted: GitPath[];
  hasIgnored: boolean;
}

interface Work extends Difference {
  at: GitPath;
  tip: string;
  what: string;
}

interface SetAside {
  work: Work[];
  /** Every stash and commit that was looked at. */
  seen: string[];
  notices: string[];
}

interface Place {
  slot: Slot;
  baseline: Baseline;
  to: Recipient;
}

/** Compares `tip` with `start`, and adds the files of the commit `untracked`, as `git stash -u` makes one. */
async function compare(
  { slot, baseline, to }: Place,
  start: string | undefined,
  tip: string,
  untracked?: string,
): Promise<Difference> {
  const git = rawGit(slot);
  const nothing = await emptyTree(git);
  const byPath = new Map((await diffTrees(git, start ?? nothing, tip)).map((change) => [change.path, change]));
  for (const change of untracked ? await diffTrees(git, nothing, untracked) : []) {
    byPath.set(change.path, { ...change, before: byPath.get(change.path)?.before ?? null });
  }
  const fromTop = (path: GitPath): GitPath => joinPaths(to.path, path);
  const files = [...byPath.values()].filter(({ before, after }) => ![before?.mode, after?.mode].includes(gitlinkMode));
  const fitting = files.filter(
    ({ path }) => fromTop(path).length < longestPath(slot) - 20 && ownerOf(baseline, fromTop(path)) === to.path,
  );
  const added = fitting.filter(({ before }) => !before).map(({ path }) => fromTop(path));
  const wanted = new Set(await withoutIgnoredAtStart(slot, to.path, added));
  const ignored = new Set(added.filter((path) => !wanted.has(path)));
  const stored = fitting.filter(({ path }) => !ignored.has(fromTop(path)));
  const old = await asOnDisk(slot, baseline, to, sideOf(stored, "before"));
  const now = await asOnDisk(slot, baseline, to, sideOf(stored, "after"));
  const usable = new Set(
    stored.filter(({ path, before, after }) => (!before || old.has(path)) && (!after || now.has(path))),
  );
  return {
    changes: [...usable].map(({ path }) => ({
      path: fromTop(path),
      before: old.get(path) ?? null,
      after: now.get(path) ?? null,
    })),
    storedAs: new Map([...usable].map(({ path, after }) => [fromTop(path), after])),
    omitted: files.flatMap((one) => (usable.has(one) || ignored.has(fromTop(one.path)) ? [] : fromTop(one.path))),
    hasIgnored: ignored.size > 0,
  };
}

/** Whether the worktree has this work already, which is so if merging it would change nothing. */
async function isInFiles(slot: Slot, { changes, omitted }: Difference): Promise<boolean> {
  const { pending, obstacles } = await planThreeWay(worktreeOf(slot), changes);
  return pending.length + obstacles.length + omitted.length === 0;
}

/** Finishes an interrupted `git stash; …; git stash pop`, if no tracked file has changed since the stash was made. */
async function putBack(place: Place, parent: string, { changes, omitted }: Difference): Promise<boolean> {
  const { slot, baseline, to } = place;
  if (omitted.length > 0 || planApply(worktreeOf(slot), changes).obstacles.length > 0) return false;
  const committed = new Map((await compare(place, to.commit, parent)).changes.map(({ path, after }) => [path, after]));
  const edits = (await captureChanges(slot, baseline, [])).changes.filter(
    ({ path }) => ownerOf(baseline, path) === to.path,
  );
  if (edits.some(({ path, before, after }) => before && committed.get(path)?.oid !== (after?.oid ?? "-"))) return false;
  return (await carryChanges(slot, changes)).length === 0;
}

async function searchRepository(
  place: Place,
  refs: AgentRefs,
  wasInterrupted: boolean,
  found: SetAside,
): Promise<void> {
  const { slot, to } = place;
  const objects = new AgentObjects(slot, to);
  const git = normalGit(slot, to.path);
  const where = to.path === top ? "" : ` in ${showPath(to.path)}`;
  const ask = (...args: string[]): Promise<string | undefined> => objects.git.text(args).catch(unlessTemporary);

  async function examine(tip: string, kind: string, own: ReadonlySet<string>): Promise<void> {
    const start = await objects.startOf(tip, own);
    if (start === tip) return;
    await objects.adopt(tip, start);
    const [parents = "", subject = ""] = (await git.text(["log", "-1", "--format=%P%n%s", tip])).split("\n");
    const [parent, , third] = refs.stashes.includes(tip) ? parents.split(" ") : [];
    const untracked = parent && third;
    const whole = await compare(place, start, tip, untracked);
    if (whole.changes.length + whole.omitted.length === 0) return;
    const fork = parent ?? (refs.head && (await ask("merge-base", tip, refs.head))) ?? start;
    const latest = fork === start ? whole : await compare(place, fork, tip, untracked);
    if (await isInFiles(slot, latest)) return;
    const what = `${kind}${where}: ${oneLine(subject, 100)}`;
    const wasAboutToPop = wasInterrupted && tip === refs.stashes.at(-1) && parent === refs.head;
    if (parent && wasAboutToPop && (await putBack(place, parent, latest))) {
      found.notices.push(`The run ended while its work was stashed. The proposal includes ${what}`);
    } else found.work.push({ ...whole, at: to.path, tip, what });
  }

  try {
    const own = await objects.open(refs);
    const commits: string[] = [];
    for (const oid of [...refs.commits.keys()].filter((one) => own.has(one))) {
      // An annotated tag stands for its commit, and a commit that HEAD has is one that the agent went on from.
      const left = await ask("rev-list", "--max-count=1", oid, ...(refs.head ? [`^${refs.head}`] : []));
      if (left !== "") commits.push(left ?? oid);
      // The agent may still leave it in a later prompt.
      if (left === "") found.seen.splice(found.seen.indexOf(oid), 1);
    }
    const tips = (commits.length > 1 && (await ask("merge-base", "--independent", ...commits))?.split("\n")) || commits;
    const kinds = new Map(refs.stashes.toReversed().map((tip) => [tip, "a stash"]));
    for (const tip of tips.filter((one) => !refs.replaced.has(one) && !kinds.has(one))) {
      const name = refs.commits.get(tip)?.replace(/^refs\/(heads|tags)\/|\/HEAD$/g, "");
      kinds.set(tip, name ? `a commit on ${oneLine(name, 100)}` : "a commit that the agent left");
    }
    for (const [tip, kind] of kinds) {
      await examine(tip, kind, own).catch((error) => {
        unlessTemporary(error);
        found.notices.push(`Could not keep ${kind}${where} (${tip.slice(0, 7)}): ${oneLine(messageOf(error), 300)}`);
      });
    }
  } finally {
    objects.close();
  }
}

/** Finds the work that the files lack. After an interruption, the latest stash may go back into the files instead. */
export async function findSetAside(
  slot: Slot,
  record: RunRecord,
  baseline: Baseline,
  wasInterrupted: boolean,
): Promise<SetAside> {
  const found: SetAside = { work: [], seen: [], notices: [] };
  let unseen: AgentRefs[];
  try {
    unseen = unseenRefs(slot, record.runId, baseline);
  } catch {
    // The agent may have closed a folder in its `.git`.
    await makeReadable(slot);
    unseen = unseenRefs(slot, record.runId, baseline);
  }
  if (unseen.length > 0) await makeReadable(slot);
  for (const refs of unseen) {
    const to = recipientsOf(record, baseline).find(({ path }) => path === refs.at) as Recipient;
    found.seen.push(...refs.stashes, ...refs.commits.keys());
    await searchRepository({ slot, baseline, to }, refs, wasInterrupted, found).catch((error) => {
      unlessTemporary(error);
      found.notices.push(`Could not read the agent's stashes and commits: ${oneLine(messageOf(error), 300)}`);
    });
  }
  return found;
}

interface SeparateWork {
  /** A hash that tells it from the run's other kept proposals. */
  hash: string;
  what: string;
  /** Says why the run's own proposal lacks it. */
  reason: string;
  changes: Change[];
  /** It may be left out for changes that are in the worktree. */
  storedAs?: Map<GitPath, Entry | null>;
  /** The agent's own commit, if that is kept too, and the repository that it is in. */
  original?: Pick<Work, "at" | "tip">;
  date?: number;
}

/** Makes a proposal of its own. Returns undefined if no change is left for it. */
export async function keepSeparately(
  slot: Slot,
  record: RunRecord,
  baseline: Baseline,
  { hash, what, reason, changes, storedAs, original, date }: SeparateWork,
): Promise<Kept | undefined> {
  const recipients = recipientsOf(record, baseline);
  const runId = keptId(record.runId, hash);
  const message = (pinned: string | null, raw: string | null): string =>
    commitMessage(`Kept from ${what}\n\nStatus: partial\n${reason}`, {
      ...{ Run: runId, Session: record.sessionId, Engine: record.engine, Model: record.model || null, Base: pinned },
      ...{ Checkout: checkoutMark(record), Raw: raw },
    });
  const input = { slot, root: record.root, baseline, changes, storedAs, message, date };
  const composed = await compose(input, recipients.at(-1) as Recipient);
  for (const to of recipients) {
    const refs = refsFor(runId, to, composed);
    if (to.path === original?.at) refs.set(originalRef(runId), original.tip);
    await importCommits(slot, to, new Map([...refs].filter(([, oid]) => oid)));
  }
  const commit = composed.get(top)?.commit;
  return commit ? { ref: proposalRef(runId), commit, what } : undefined;
}

/** Makes a proposal of each piece of work. `lost` names what those could not hold. */
export async function keepSetAside(
  slot: Slot,
  record: RunRecord,
  baseline: Baseline,
  { work, seen }: SetAside,
  date?: number,
): Promise<{ kept: Kept[]; lost: string[] }> {
  const [kept, lost]: [Kept[], string[]] = [[], []];
  const reason = `This work was not in the agent's files when the run ${record.runId} was saved.`;
  for (const { at, tip, what, changes, storedAs, omitted, hasIgnored } of work) {
    // Ignored files never reach the user's repository, and the agent's own commit would bring them.
    const original = hasIgnored ? undefined : { at, tip };
    const separate = { hash: tip, what, reason, changes, storedAs, original, date };
    const proposal = await keepSeparately(slot, record, baseline, separate);
    const ref = originalRef(keptId(record.runId, tip));
    if (proposal) kept.push(proposal);
    else if (original) kept.push({ ref, commit: tip, what });
    const rest = original ? ` They are in ${ref}.` : "";
    if (omitted.length > 0) lost.push(`No proposal holds ${someOf(omitted.map(showPath))}, from ${what}.${rest}`);
  }
  markSeen(slot, record.runId, seen);
  return { kept, lost };
}
