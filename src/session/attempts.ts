/** Runs one task in several sessions at once, with one baseline and one budget, and picks the best result. */

import { Meter } from "../agent/meter.ts";
import { together } from "../base/concurrency.ts";
import { exitCodes, messageOf } from "../base/errors.ts";
import { copyPushRecords } from "../forge/branch.ts";
import { updateRefs } from "../git/refs.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { verdictOf } from "../proposal/message.ts";
import { lostRef } from "../proposal/refs.ts";
import { sessionFile } from "../sessions/store.ts";
import { markAsLatest } from "../sessions/writer.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { applyAndPublish } from "./apply-and-publish.ts";
import { planWorker } from "./engines/choice.ts";
import { entrantsOf } from "./engines/entrants.ts";
import type { Attempt, Emit, RunResult } from "./events.ts";
import { type Origin, otherCheckoutNotices, sourceOf } from "./history.ts";
import { refuseNesting } from "./preconditions.ts";
import { Reporter } from "./reporter.ts";
import { type Prompt, Session, type SessionOptions } from "./session.ts";

type Entrant = SessionOptions & { emit: Emit };

/** The exit codes of attempts, the best first. */
const endings: readonly number[] = [exitCodes.ok, exitCodes.unverified, exitCodes.limit, exitCodes.cancelled];

/**
 * Ranks are compared from the left, and lower is better. An attempt that changed nothing must not win because its diff
 * is the smallest, or because it inherited the verdict of an earlier proposal.
 */
function rankOf({ exit_code, final_answer, verify, flags, size, ...attempt }: Attempt, unchanged: boolean): number[] {
  const verdict = unchanged ? verdictOf(final_answer ?? "") : attempt.verdict;
  return [
    Number(exit_code !== exitCodes.ok || verdict === "blocked"),
    Number(unchanged || attempt.proposal_ref === null),
    endings.includes(exit_code) ? endings.indexOf(exit_code) : endings.length,
    Number(verify?.undelivered !== undefined),
    ["partial", "blocked"].indexOf(verdict ?? "done"),
    flags.length,
    size ? size.added + size.removed : 0,
    size?.files ?? 0,
  ];
}

function better<T extends { rank: number[] }>(one: T, other: T): T {
  const lead = one.rank.map((value, at) => value - (other.rank[at] ?? 0));
  return (lead.find(Boolean) ?? 0) <= 0 ? one : other;
}

/** Adds to each event which attempt it comes from. */
function labelled(emit: Emit, attempt_number: number): Emit {
  let run_id: string | undefined;
  return (event) => {
    if (event.type === "session") run_id = event.run_id;
    emit({ ...event, attempt_number, ...(run_id && { run_id }) });
  };
}

/** Opens all of the sessions or none. They copy the first one's baseline, so no attempt starts before all are open. */
async function openSessions(entrants: readonly Entrant[]): Promise<Session[]> {
  const sessions: Session[] = [];
  const open = async (options: Entrant, at: number): Promise<void> => {
    const settings = { ...options.settings, notices: at === 0 ? options.settings.notices : [] };
    const reporter = new Reporter(options, labelled(options.emit, at + 1));
    sessions[at] = await Session.open({ ...options, settings, shareBaselineWith: sessions[0]?.workspace() }, reporter);
  };
  try {
    await together(entrants.slice(0, 1).map(open));
    await together(entrants.slice(1).map((entrant, at) => open(entrant, at + 1)));
    return sessions;
  } catch (error) {
    await Promise.allSettled(sessions.map((session) => session.close()));
    throw error;
  }
}

/** Makes `last` and `--continue` mean the winner, whichever attempt ended last. */
async function markWinner(
  winner: Attempt,
  all: Attempt[],
  repository: Repository,
  { folders }: Context,
): Promise<void> {
  markAsLatest(sessionFile(ensureDataFolder(folders), repository.project, winner.session_id ?? ""));
  const losers = all.filter((attempt) => attempt !== winner && attempt.commit);
  await updateRefs(repository.git, new Map(losers.map(({ run_id, commit }) => [lostRef(run_id ?? ""), commit])));
}

/** Runs `--attempts`, or a race of several agents. It rejects only if the attempts cannot start. */
export async function runAttempts(
  options: Context & { origin: Origin; emit: Emit; onOpen?(session: Session): void },
  prompt: Prompt,
  reporter: Reporter,
): Promise<RunResult> {
  refuseNesting(options);
  const { settings, cwd, env, emit } = options;
  const { signal, task } = prompt;
  const repository = await openRepository(cwd, env);
  const source = sourceOf(options.origin, options, repository);
  settings.notices.push(...otherCheckoutNotices(source));
  const origin: Origin = source ? { kind: "fork", id: source.id } : { kind: "new" };
  const budget = new Meter(undefined, settings);
  const shared = { ...options, mode: "one-shot", origin, title: task, signal, budget } as const;
  const entrants: Entrant[] = [];
  // An agent that is missing, or cannot take a flag, stops the race before any session is stored.
  for (const own of entrantsOf(options))
    entrants.push({ ...shared, ...own, startWorker: await planWorker({ ...shared, ...own }, source) });
  const sessions = await openSessions(entrants);
  const startedAt = Date.now();

  for (const session of sessions) options.onOpen?.(session);
  const ended = await together(
    sessions.map(async (session, at) => {
      const { saved, proposal, unchanged } = await session.attempt(prompt);
      const { type, patch, applied, apply_error, pr, pr_error, attempts, ...own } = saved;
      const attempt: Attempt = {
        attempt_number: at + 1,
        ...own,
        size: proposal?.size ?? null,
        elapsed_ms: Date.now() - startedAt,
      };
      emit({ type: "attempt_finish", ...attempt });
      return { session, saved, proposal, attempt, rank: rankOf(attempt, unchanged) };
    }),
  );
  const attempts = ended.map(({ attempt }) => attempt);
  const winner = ended.reduce(better);
  const tell = (what: string) => (error: unknown) => reporter.notify(`Could not record ${what}: ${messageOf(error)}`);
  await markWinner(winner.attempt, attempts, repository, options).catch(tell("which attempt won"));
  const forks = sessions.map(({ id }) => id);
  if (source) await copyPushRecords(repository.git, source.id, forks).catch(tell("what the session has pushed"));
  const result: RunResult = {
    ...winner.saved,
    ...(signal.aborted && { status: "cancelled", exit_code: exitCodes.cancelled }),
    turns: attempts.reduce((sum, { turns }) => sum + turns, 0),
    usage: budget.usage,
    cost: budget.cost,
    attempts,
  };
  const final = await applyAndPublish(result, winner.proposal, options, signal, reporter.emit);
  await winner.session.customisations.finish(final);
  await together(sessions.map(({ customisations }) => customisations.closeExtensions()));
  return reporter.emit(final);
}
