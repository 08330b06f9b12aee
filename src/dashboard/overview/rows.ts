/** Joins a project's live sessions, stored sessions and proposals into the rows of the overview. */
import { oneLine } from "../../base/text.ts";
import type { Status } from "../../control/protocol.ts";
import { isSettled } from "../../operations/inbox.ts";
import type { Listed } from "../../operations/proposals.ts";
import { verificationOf } from "../../proposal/verification.ts";
import type { SessionInfo } from "../../sessions/store.ts";
import type { Summary } from "../../sessions/summary.ts";
import type { Live } from "./hosts.ts";

export interface RowProposal extends Pick<Listed, "run_id" | "subject" | "size" | "state" | "mergeable" | "verdict"> {
  verify: "passed" | "partly" | "failed" | null;
  /** Whether another attempt at its task was better. */
  lost: boolean;
}

/** A session with its newest proposal, or a proposal that no session's row shows. */
export interface Row {
  key: string;
  project: string;
  /** Null for a proposal whose session is not stored. */
  session_id: string | null;
  title: string;
  state: "waiting" | "working" | "ready" | "failed" | "idle" | "ended";
  /** The present step, the open question, or what went wrong. */
  detail: string;
  /** When its present prompt started, or else when it last did something. */
  since: string;
  /** Null unless the session is live. */
  front_end: Status["front_end"] | null;
  /** How many attempts are running, if there are several. */
  attempts?: number;
  model: string | null;
  cost: number | null;
  proposal: RowProposal | null;
}

export interface Sources {
  project: string;
  live: readonly Live[];
  /** The sessions whose hosts are there but do not answer. */
  silent: ReadonlySet<string>;
  stored: readonly SessionInfo[];
  /** The newest first. */
  proposals: readonly Listed[];
  lostRuns: ReadonlySet<string>;
  summaryOf(sessionId: string): Summary | undefined;
}

function toRowProposal(listed: Listed, lostRuns: ReadonlySet<string>): RowProposal {
  const { run_id, subject, size, state, mergeable, verdict } = listed;
  const check = verificationOf(listed.verify);
  const verify = check && (!check.passed ? "failed" : check.undelivered ? "partly" : "passed");
  return {
    run_id,
    subject: oneLine(subject, 200),
    size,
    state,
    mergeable,
    verdict,
    verify,
    lost: lostRuns.has(run_id),
  };
}

const awaitsReview = (proposal: RowProposal | null): boolean =>
  proposal !== null && !proposal.lost && (proposal.state === "applies" || proposal.state === "conflicts");

const noAnswer = { state: "idle", detail: "It does not answer. It may be suspended in its terminal." } as const;

function stateOfLive(status: Status, proposal: RowProposal | null): Pick<Row, "state" | "detail"> {
  const [question] = status.questions;
  if (question) return { state: "waiting", detail: oneLine(question.text, 200) };
  if (status.state === "busy") return { state: "working", detail: status.step || "finishing" };
  const result = status.last_result?.status;
  if (result === "error") return { state: "failed", detail: "Its last prompt ended with an error." };
  if (awaitsReview(proposal)) return { state: "ready", detail: "" };
  if (result === "incomplete" && !proposal) return { state: "failed", detail: "It stopped before the task was done." };
  return { state: "idle", detail: result === "cancelled" ? "It was interrupted." : "" };
}

function stateOfStored(summary: Summary | undefined, proposal: RowProposal | null): Pick<Row, "state" | "detail"> {
  if (awaitsReview(proposal)) return { state: "ready", detail: "" };
  if (summary?.isUnfinished && !proposal) return { state: "failed", detail: "It stopped before the task was done." };
  return { state: "ended", detail: "" };
}

export function rowsOf({ project, live, silent, stored, proposals, lostRuns, summaryOf }: Sources): Row[] {
  const newest = new Map<string | null, Listed>();
  for (const proposal of proposals) {
    const known = newest.get(proposal.session_id);
    if (!known || (isSettled(known) && !isSettled(proposal))) newest.set(proposal.session_id, proposal);
  }
  const shown = new Set<Listed>();
  const takeProposalOf = (sessionId: string): RowProposal | null => {
    const proposal = newest.get(sessionId);
    if (proposal) shown.add(proposal);
    return proposal ? toRowProposal(proposal, lostRuns) : null;
  };

  const rows = live.map(({ status, ids }): Row => {
    const { session_id, title, since, front_end, model } = status;
    const proposal = takeProposalOf(session_id);
    // A host counts only the cost since it started, so after a resume the stored total can be greater.
    const costs = [status.cost, summaryOf(session_id)?.cost].filter((cost) => typeof cost === "number");
    return {
      ...{ key: session_id, project, session_id, title, since, front_end, model, proposal },
      ...(silent.has(session_id) ? noAnswer : stateOfLive(status, proposal)),
      ...(ids.length > 1 && { attempts: ids.length }),
      cost: costs.length > 0 ? Math.max(...costs) : null,
    };
  });

  const liveIds = new Set(live.flatMap(({ status, ids }) => [status.session_id, ...ids]));
  for (const { id, title, updated } of stored.filter((session) => !liveIds.has(session.id))) {
    const [summary, proposal] = [summaryOf(id), takeProposalOf(id)];
    rows.push({
      ...{ key: id, project, session_id: id, title, since: updated, front_end: null, proposal },
      ...{ model: summary?.model ?? null, cost: summary?.cost ?? null },
      ...(silent.has(id) ? noAnswer : stateOfStored(summary, proposal)),
    });
  }

  const sessionIds = new Set(rows.map(({ session_id }) => session_id));
  for (const listed of proposals) {
    const hasSession = sessionIds.has(listed.session_id);
    if (shown.has(listed) || (hasSession && isSettled(listed))) continue;
    if (!hasSession && liveIds.has(listed.session_id ?? "")) continue;
    const proposal = toRowProposal(listed, lostRuns);
    rows.push({
      ...{ key: `${project}/${listed.run_id}`, project, session_id: hasSession ? listed.session_id : null },
      ...{ title: proposal.subject, since: listed.created_at, front_end: null, model: null, cost: null, proposal },
      ...stateOfStored(undefined, proposal),
    });
  }
  return rows;
}
