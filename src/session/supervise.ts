/** Runs an engine to the end of a prompt: it enforces the deadline, verifies the work and asks for repairs. */
import { type Ending, pastDeadline } from "../agent/loop.ts";
import { onAbort } from "../base/concurrency.ts";
import { toProfferError } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import { showPath } from "../git/paths.ts";
import { verdictOf } from "../proposal/message.ts";
import { graceMs, type PreparedFiles } from "./backends/backend.ts";
import { type Engine, idleOutcome, type Outcome } from "./engines/engine.ts";

interface Work {
  engine: Engine;
  files: PreparedFiles;
  outcome: Outcome;
  signal: AbortSignal;
}

const maxRepairs = 3;

/** A model that calls its work done while conflict markers remain is told so once. After that, the work is unfinished. */
async function untilUnmarked(work: Work): Promise<Ending> {
  const { engine, files, outcome, signal } = work;
  for (let isFirst = true; ; isFirst = false) {
    const ending = await engine.work(outcome, signal);
    if (ending.kind !== "finished") return ending;
    const marked = someOf((await files.filesWithMarkers?.())?.map(showPath) ?? []);
    if (!marked) return ending;
    const admitsIt = (verdictOf(outcome.answer ?? "") ?? "done") !== "done";
    if (!isFirst || admitsIt) return { kind: "limit", reason: `conflict markers remain in ${marked}` };
    engine.tell(`Conflict markers remain in ${marked}. Resolve them, then give your report again.`);
  }
}

async function untilVerified(work: Work): Promise<Ending> {
  const { engine, files, outcome, signal } = work;
  const { ready, verify } = files;
  for (let repairs = 0; ; repairs++) {
    const ending = await untilUnmarked(work);
    if (ending.kind !== "finished" || !verify) return ending;
    await ready;
    if (signal.aborted) return { kind: "cancelled" };
    const { verification, output, needsRepair } = await verify(signal);
    outcome.verify = verification;
    if (signal.aborted) return { kind: "cancelled" };
    if (!needsRepair || repairs === maxRepairs) return ending;
    const request = "Fix the cause without weakening the check, then give your report again.";
    engine.tell(`proffer ran \`${verification.command}\` and it failed. ${request}\n\n${output}`);
  }
}

/** Adds `--review`. The model gets the findings once, and whatever it then changes is verified again. */
async function untilReviewed(work: Work): Promise<Ending> {
  const { engine, files, outcome, signal } = work;
  const ending = await untilVerified(work);
  if (ending.kind !== "finished" || !files.review || outcome.verify?.passed === false) return ending;
  await files.ready;
  const reviewed = signal.aborted ? undefined : await files.review(signal);
  outcome.findings = reviewed?.findings;
  if (signal.aborted) return { kind: "cancelled" };
  if (!reviewed?.request) return ending;
  outcome.verify = null;
  engine.tell(reviewed.request);
  return untilVerified(work);
}

/** Never rejects. `deadline` is in epoch milliseconds, and a step that is running by then gets `graceMs` more. */
export async function supervise(
  engine: Engine,
  files: PreparedFiles,
  { signal, deadline }: { signal: AbortSignal; deadline?: number },
): Promise<Outcome> {
  const stop = new AbortController();
  const failure = (error: unknown): Ending => ({ kind: "failed", error: toProfferError(error) });
  const fail = (error: unknown): void => stop.abort(failure(error));
  const ready = files.ready.catch(fail);
  const stopListening = onAbort(files.tools.lost, () => fail(files.tools.lost.reason));
  const graceLeft = Math.min((deadline ?? Number.POSITIVE_INFINITY) + graceMs - Date.now(), 2 ** 31 - 1);
  const timer = deadline === undefined ? undefined : setTimeout(() => stop.abort(pastDeadline), graceLeft);
  const outcome = idleOutcome();
  const work = { engine, files: { ...files, ready }, outcome, signal: AbortSignal.any([signal, stop.signal]) };
  outcome.ending = await untilReviewed(work).catch(failure);
  await ready;
  clearTimeout(timer);
  stopListening();
  // The failure that came first is the one to report: a sandbox that denies the network also breaks the self-check.
  const stopped: Ending | undefined =
    signal.aborted || ["failed", "limit"].includes(outcome.ending.kind) ? undefined : stop.signal.reason;
  if (stopped && (stopped.kind === "failed" || outcome.ending.kind === "cancelled")) outcome.ending = stopped;
  return outcome;
}
