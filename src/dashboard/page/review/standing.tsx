/** Says where the proposal stands now, and offers the next step. */
import type { ReactNode } from "react";
import type { Review } from "../../../operations/review.ts";
import type { Step } from "../../review/steps.ts";
import type { ReviewStanding } from "../../routes/review.ts";
import { reviewPath, sessionPath } from "../lib/paths.ts";
import { Badge, Button, LinkButton, Notice } from "../ui/index.ts";

interface Props {
  project: string;
  review: Review;
  standing: ReviewStanding;
  /** Goes to the newest version: to all of it, or to what changed since the commit `since`. */
  showNewest(since?: string): void;
  ask(step: Step): void;
  /** Whether the reviewer has sent comments on this version. */
  wasCommented: boolean;
}

export const isAtWork = ({ session_state }: ReviewStanding): boolean =>
  session_state === "busy" || session_state === "asks";

export function StandingBadge({ state, rejected }: Pick<ReviewStanding, "state" | "rejected">): ReactNode {
  if (state === "applied") return <Badge>{rejected ? "Applied in part" : "Applied"}</Badge>;
  if (state === "conflicts") return <Badge tone="warning">Conflicts</Badge>;
  return state === "applies" ? <Badge tone="success">Ready to apply</Badge> : <Badge>Superseded</Badge>;
}

export function StandingNotice({ project, review, standing, showNewest, ask, wasCommented }: Props): ReactNode {
  const { commit, state, session_id, session_state, mergeable, conflict, rejected, later } = standing;
  if (commit !== review.commit || state === "superseded") {
    const actions = (
      <>
        <Button variant="primary" onClick={() => showNewest(review.commit)}>
          See what changed
        </Button>
        <Button onClick={() => showNewest()}>Show all of it</Button>
      </>
    );
    return (
      <Notice tone="accent" title="A newer version has come" actions={actions}>
        This page still shows {review.commit.slice(0, 12)}, and applies nothing that it has not shown you.
      </Notice>
    );
  }
  if (session_id && isAtWork(standing)) {
    const asks = session_state === "asks";
    return (
      <Notice
        tone={asks ? "warning" : "accent"}
        title={asks ? "The agent is waiting for you" : "The agent is at work"}
        actions={<LinkButton href={sessionPath(project, session_id)}>{asks ? "Answer" : "Watch"}</LinkButton>}
      >
        This page says so when a newer version comes. You can comment meanwhile.
      </Notice>
    );
  }
  if (later && state === "applied") {
    const action = <LinkButton href={reviewPath(project, later)}>Review it</LinkButton>;
    return <Notice tone="accent" title="The session has made another proposal since" actions={action} />;
  }
  if (session_id && wasCommented && state !== "conflicts") {
    const action = <LinkButton href={sessionPath(project, session_id)}>Read its answer</LinkButton>;
    return <Notice title="The agent has stopped, and the proposal is as it was" actions={action} />;
  }
  if (state === "conflicts") {
    const action = mergeable ? (
      <Button onClick={() => ask({ kind: "apply", threeWay: true })}>Merge with my edits</Button>
    ) : (
      <Button onClick={() => ask({ kind: "resolve" })}>Resolve with the agent</Button>
    );
    return (
      <Notice tone="warning" title="Your checkout has moved on" actions={action}>
        {conflict && `It does not apply as it is: ${conflict}. `}
        {mergeable
          ? "Your edits and the agent's can be merged."
          : "The agent can merge it, or you can pick the other files."}
      </Notice>
    );
  }
  return rejected && <Notice tone="neutral">Left out, in whole or in part: {rejected.join(", ")}.</Notice>;
}
