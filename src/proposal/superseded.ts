/** Works out which proposals were carried into a later one. */
import type { Version } from "./ledger.ts";
import { trailerOf } from "./message.ts";
import { keptBy, type ProposalHead } from "./refs.ts";

type Candidate = Pick<ProposalHead, "runId" | "commit" | "message" | "lost">;

/** What the stored sessions say about forks. */
export interface Forks {
  /** The runs that a session copied when it was forked. */
  inheritedRuns(sessionId: string): ReadonlySet<string>;
  /** Whether a session is a fork that may lack some of that version of another session's proposal. */
  lacks(sessionId: string, version: Version): boolean;
}

/**
 * Returns a function that names the newest of `candidates` that carries a proposal. An attempt that lost is named
 * only if no other does.
 */
export function successorAmong(
  candidates: readonly Candidate[],
  inheritedRuns: Forks["inheritedRuns"],
  lacks: Forks["lacks"] = () => false,
): (proposal: Candidate) => string | undefined {
  const carriers = candidates
    .flatMap(({ runId, message, lost }) => {
      const first = trailerOf(message, "Carries");
      return first ? [{ runId, lost, first, session: trailerOf(message, "Session") ?? "" }] : [];
    })
    .sort((one, other) => Number(one.lost) - Number(other.lost) || (one.runId < other.runId ? 1 : -1));
  const inherited = new Map<string, ReadonlySet<string>>();
  const inherits = (session: string, runId: string): boolean => {
    if (!inherited.has(session)) inherited.set(session, inheritedRuns(session));
    return inherited.get(session)?.has(runId) ?? false;
  };
  return ({ runId, commit, message }) => {
    if (keptBy(runId)) return undefined;
    const session = trailerOf(message, "Session");
    // The trailer names only the first run that was carried. Run ids sort by time, so the others lie between the two.
    const carries = ({ first, ...later }: (typeof carriers)[number]): boolean =>
      first === runId ||
      (first < runId && runId < later.runId && (later.session === session || inherits(later.session, runId)));
    return carriers.find(
      (later) => carries(later) && (later.session === session || !lacks(later.session, { runId, commit })),
    )?.runId;
  };
}
