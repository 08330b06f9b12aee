/** `proffer resolve`: a run whose task is a conflicting proposal, or the user's stopped merge, rebase or cherry-pick. */
import { ProfferError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { readBlobs } from "../../git/blobs.ts";
import { openRepository, type Repository } from "../../git/repository.ts";
import { sideOf } from "../../git/trees.ts";
import { covers, pathRules } from "../../permissions/paths.ts";
import { planApply } from "../../proposal/apply-plan.ts";
import { checkoutOf } from "../../proposal/destination.ts";
import { describeProposals } from "../../proposal/listing.ts";
import { ownMarkersIn } from "../../proposal/markers.ts";
import { endedEarly, trailerOf } from "../../proposal/message.ts";
import { allProposals, pickProposal } from "../../proposal/refs.ts";
import { readProposal, type StoredProposal } from "../../proposal/stored.ts";
import { lastProposal } from "../../sessions/proposal-history.ts";
import { readRecords } from "../../sessions/reader.ts";
import type { RunResult } from "../events.ts";
import { type Origin, sourceOf } from "../history.ts";
import { type RunOptions, type RunPlan, run } from "../one-shot.ts";
import type { OpenConflicts } from "./open-conflicts.ts";
import { describeStopped } from "./stopped-operation.ts";

export interface ResolveOptions extends RunOptions {
  /** The proposal. Without it, the conflicts are those of the user's own operation. */
  ref?: string;
}

const misuse = (message: string, hint: string): ProfferError => new ProfferError("usage", message, hint);

/** The proposal's session, if it is on this machine and has not gone on to a later proposal. */
async function sessionOf(
  proposal: StoredProposal,
  repository: Repository,
  options: ResolveOptions,
): Promise<Origin | undefined> {
  const origin = { kind: "resume", id: trailerOf(proposal.message, "Session") ?? "" } as const;
  try {
    const source = sourceOf(origin, options, repository);
    const standing = source && (await lastProposal(repository.git, await readRecords(source.path)));
    return standing?.commit === proposal.commit ? origin : undefined;
  } catch (error) {
    if (!(error instanceof ProfferError)) throw error;
  }
}

async function holdsOwnMarkers({ git }: Repository, { message, changes }: StoredProposal): Promise<boolean> {
  const oids = endedEarly(message) ? sideOf(changes, "after").map(([, { oid }]) => oid) : [];
  return [...(await readBlobs(git, oids)).values()].some(ownMarkersIn);
}

async function planForProposal(repository: Repository, ref: string, options: ResolveOptions): Promise<RunPlan> {
  const { settings, given, task } = options;
  if (options.origin.kind !== "new") {
    throw misuse("A proposal is resolved in its own session.", "Leave out --continue, --resume and --fork.");
  }
  const all = await allProposals(repository.git);
  const head = await pickProposal(repository, all, ref, (message) => settings.notices.push(message));
  const proposal = await readProposal(repository.git, head);
  const { runId } = proposal;
  if (!settings.base) {
    const [listed] = await describeProposals(repository, [head], all);
    if (listed?.state.endsWith("applied")) {
      const hint = `To go on with its work, run \`proffer -p TASK --resume ${listed.session_id ?? runId}\`.`;
      throw misuse(`${runId} is ${listed.state}, so there is nothing to resolve.`, hint);
    }
    const applies = planApply(checkoutOf(repository), proposal.changes).obstacles.length === 0;
    if (applies && !task.trim() && !given.verify && !(await holdsOwnMarkers(repository, proposal))) {
      const hint = `Take it with \`proffer apply ${runId}\`. To have it reworked on today's files, add a task or --verify CMD.`;
      throw misuse(`${runId} applies as it is, so there is nothing to resolve.`, hint);
    }
  }
  const origin = await sessionOf(proposal, repository, options);
  if (!origin) settings.notices.push(`The session of ${runId} is not here or has gone on, so a new one takes it over.`);
  let open: OpenConflicts | undefined;
  return {
    task: task.trim()
      ? task
      : `Resolve the conflicts of the proposal "${oneLine(proposal.message.split("\n")[0] ?? "", 100)}".`,
    origin: origin ?? { kind: "new" },
    resolving: { kind: "proposal", adopted: origin ? undefined : proposal },
    onOpen(session) {
      open = session.workspace()?.plan.conflicts;
    },
    addToResult: () => ({ resolve: { conflicts: open?.conflicts ?? [], next: null } }),
  };
}

async function planForOperation(
  repository: Repository,
  { settings, task, attachments = [] }: ResolveOptions,
): Promise<RunPlan> {
  if (settings.base || settings.pr) {
    throw misuse(
      `${settings.base ? "--base" : "--pr"} does not go with the conflicts in your own checkout.`,
      "Leave it out, or name a proposal.",
    );
  }
  const { name, conflicts, marked, brief, next } = await describeStopped(repository);
  if (conflicts.length === 0 && !(name && task.trim())) {
    throw name
      ? misuse(`The ${name} has no conflicts left.`, `To go on, ${next}.`)
      : misuse(
          "No merge, rebase or cherry-pick has stopped here with conflicts.",
          "For a proposal that conflicts, run `proffer resolve REF`.",
        );
  }
  for (const { path } of conflicts) {
    const rule = pathRules(settings.rules, "edit", "deny").find((one) => covers(one, `${repository.root}/${path}`));
    if (!rule) continue;
    throw misuse(
      `${oneLine(path)} has a conflict, and the permission rule ${rule.text} keeps the model from it.`,
      "Resolve that file yourself, `git add` it, then run `proffer resolve` again.",
    );
  }
  for (const { path, kind, detail } of conflicts)
    if (kind !== "text") settings.notices.push(`${oneLine(path)} ${detail}.`);
  return {
    task: task.trim() ? task : `Resolve the conflicts of the ${name ?? "checkout"}.`,
    attachments: [...attachments, { type: "text", text: brief }],
    resolving: { kind: "operation", marked },
    addToResult: () => ({ resolve: { conflicts, next } }),
  };
}

/** It rejects if there is nothing to resolve. The task may be empty. */
export async function planResolution(options: ResolveOptions): Promise<RunPlan> {
  const { cwd, env, ref, settings } = options;
  if (settings.readOnly)
    throw misuse(
      "A read-only run cannot resolve conflicts.",
      'To ask about them, run `proffer -p "QUESTION" --read-only`.',
    );
  const repository = await openRepository(cwd, env);
  return ref === undefined ? planForOperation(repository, options) : planForProposal(repository, ref, options);
}

/** Like `run`, it never rejects. */
export const resolveConflicts = (options: ResolveOptions): Promise<RunResult> =>
  run(options, () => planResolution(options));
