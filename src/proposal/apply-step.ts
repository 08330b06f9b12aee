/** Decides what one proposal of a queue writes, on top of those that come before it. */

import { ProfferError } from "../base/errors.ts";
import type { GitPath } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, sameEntry } from "../git/trees.ts";
import { takenPart } from "./applied.ts";
import { listObstacles } from "./apply-checkout.ts";
import { type ApplyPlan, planApply } from "./apply-plan.ts";
import type { Contents } from "./contents.ts";
import { checkoutOf, type Found } from "./destination.ts";
import { type EarlierVersion, earlierVersionOf, type Landed } from "./earlier-version.ts";
import { changesBeyond, rejectedOf, reversed } from "./ledger.ts";
import type { PathTraits } from "./path-traits.ts";
import { appliedRef, proposalRef, takenRef } from "./refs.ts";
import { followRenames, type Rename } from "./renames.ts";
import type { StoredProposal } from "./stored.ts";
import { mergeInto, planThreeWay } from "./three-way.ts";
import { tracesOf } from "./traces.ts";

export interface Queued {
  proposal: StoredProposal;
  /** The changes to take. They are `proposal.changes` itself unless the user has chosen a part. */
  selected: readonly Change[];
}

export interface Step extends Queued {
  writes: Change[];
  /** What a commit of this step has to hold, as bytes on disk. It includes the changes that were on disk already. */
  toCommit: Change[];
  /** What earlier applies wrote of this work, and `toCommit` starts from. The user may have committed it or not. */
  takenEarlier: Change[];
  merged: GitPath[];
  renames: Rename[];
  /** All that the user has taken of the proposal so far, unless that is the whole of it. */
  taken: Change[] | null;
}

/** What the steps of one batch share. */
export interface Planning {
  repository: Repository;
  contents: Contents;
  traits: PathTraits;
  /** The refs that record earlier applies. */
  refs: ReadonlyMap<string, string>;
  /** The checkout as the steps so far leave it. */
  seen: Map<GitPath, Found>;
  /** The steps so far. */
  landed: readonly Landed[];
  threeWay: boolean;
}

function refuseObstacles({ obstacles }: ApplyPlan, proposal: StoredProposal, { threeWay, refs }: Planning): void {
  if (obstacles.length === 0) return;
  const { runId } = proposal;
  // `proffer resolve` refuses a proposal that is applied, in whole or in part.
  const wasTaken = refs.has(appliedRef(proposal));
  const mergeable = !threeWay && obstacles.every(({ change, found }) => found && change.before && change.after);
  const renamed = !threeWay && obstacles.some(({ reason }) => reason === "has been deleted");
  const isBinary = obstacles.some(({ reason }) => reason.includes("binary"));
  const ways = [
    renamed && "If a file was renamed, --3way follows it.",
    isBinary || wasTaken
      ? "To keep your version of a file, pass it to --except."
      : `\`proffer resolve ${runId}\` has the agent merge it.`,
    `To merge it by hand, commit your changes and run \`git cherry-pick -n ${proposalRef(runId)}\`.`,
  ];
  const hint = mergeable
    ? `To merge it with your changes, run \`proffer apply ${runId} --3way\`.`
    : ways.filter(Boolean).join(" ");
  const reminder = wasTaken
    ? `You have applied ${runId} before${refs.has(takenRef(proposal)) ? ", in part" : ""}. `
    : "";
  throw new ProfferError("refused", `Nothing was applied: ${listObstacles(obstacles)}.`, reminder + hint);
}

/** What `changes` add to an earlier version. Where the user has taken that back, they count from the baseline again. */
function beyond(
  earlier: EarlierVersion,
  changes: Change[],
  { proposal, selected }: Queued,
  isOnDisk: (change: Change) => boolean,
): Change[] {
  const takenBack = new Set(reversed(earlier.taken).flatMap((change) => (isOnDisk(change) ? change.path : [])));
  const inPlace = earlier.changes.filter(({ path }) => !takenBack.has(path));
  const paths = new Set(selected.map(({ path }) => path));
  return changesBeyond(changes, inPlace, earlier.moved).filter(
    ({ path }) => selected === proposal.changes || paths.has(path),
  );
}

/** The paths of those `taken` changes whose files have been edited since, and still show the change. */
async function editedFurther(
  { repository, contents, seen }: Planning,
  taken: readonly Change[],
): Promise<Set<GitPath>> {
  const { obstacles } = planApply(checkoutOf(repository), taken, seen);
  const traces = await tracesOf(contents, repository.root, obstacles);
  return new Set([...traces].flatMap(([{ path }, shows]) => (shows ? path : [])));
}

/** Throws a refusal if the proposal cannot be applied. It changes nothing in `planning` that affects a later step. */
export async function planStep(planning: Planning, queued: Queued): Promise<Step> {
  const { repository, contents, traits, refs, seen, threeWay } = planning;
  const { proposal, selected } = queued;
  const checkout = checkoutOf(repository);
  const isOnDisk = (change: Change): boolean => {
    const { pending, obstacles } = planApply(checkout, [change], seen);
    return pending.length + obstacles.length === 0;
  };

  // A file of which some hunks were taken before goes on from those.
  const takenBefore = refs.has(takenRef(proposal)) ? await takenPart(repository.git, proposal) : [];
  const earlier = new Map(takenBefore.map((change) => [change.path, change]));
  const wanted = new Map(selected.map((change) => [change.path, change]));
  const resumed = new Map<GitPath, Change>();
  for (const change of selected) {
    const part = earlier.get(change.path);
    if (!part || sameEntry(part.after, change.after) || !isOnDisk(part)) continue;
    const after = (await mergeInto(contents, part.after, change)) ?? change.after;
    wanted.set(change.path, { ...change, after });
    resumed.set(change.path, { ...change, before: part.after, after });
  }

  // A file that was taken whole before, and edited further, is no obstacle to taking the rest.
  const settled = await editedFurther(
    planning,
    takenBefore.filter(
      ({ path, after }) => wanted.has(path) && sameEntry(after, wanted.get(path)?.after ?? null) && !resumed.has(path),
    ),
  );

  let changes = selected.flatMap((change) => (settled.has(change.path) ? [] : (resumed.get(change.path) ?? change)));
  let plan = planApply(checkout, changes, seen);
  let renames: Rename[] = [];
  let movedOn = new Set<GitPath>();
  const version = threeWay ? await earlierVersionOf(repository.git, proposal, refs, planning.landed) : undefined;
  const wasApplied = refs.has(appliedRef(proposal)) && !refs.has(takenRef(proposal));
  if (threeWay && (version || plan.obstacles.length > 0)) {
    if (version) changes = beyond(version, changes, queued, isOnDisk).filter(({ path }) => !settled.has(path));
    const { obstacles } = planApply(checkout, changes, seen);
    ({ changes, renames } = await followRenames(repository, proposal, changes, obstacles, contents));
    movedOn = new Set([...obstacles.map(({ change }) => change.path), ...renames.map(([, to]) => to)]);
    // If its lines were added before and reworded since, keeping both sides would add them again.
    const { styleOf } = await traits.load([...movedOn]);
    plan = await planThreeWay(checkout, changes, { contents, seen, ...(!wasApplied && { styleOf }) });
  }
  refuseObstacles(plan, proposal, planning);

  const written = new Map(plan.pending.map((write) => [write.path, write]));
  const toCommit = changes.map((change) => {
    const { path } = change;
    return (resumed.has(path) ? wanted.get(path) : written.get(path)) ?? change;
  });
  const isWanted = ({ path }: Change): boolean => selected === proposal.changes || wanted.has(path);
  const takenEarlier = [
    ...(version?.taken.filter(({ path }) => !version.moved.has(path)) ?? []),
    ...takenBefore.filter(({ path }) => movedOn.has(path) || settled.has(path)),
  ].filter(isWanted);
  const wasWhole = wasApplied && written.size === 0;
  const taken = proposal.changes.flatMap(
    (change) => wanted.get(change.path) ?? earlier.get(change.path) ?? (wasWhole || isOnDisk(change) ? change : []),
  );
  return {
    ...{ ...queued, writes: plan.pending, toCommit, takenEarlier, renames },
    merged: plan.pending.flatMap(({ path, after }) => (movedOn.has(path) && contents.unstored(after) ? path : [])),
    taken: rejectedOf(proposal.changes, taken).length > 0 ? taken : null,
  };
}
