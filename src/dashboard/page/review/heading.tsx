import type { ReactNode } from "react";
import { useLocation } from "wouter";
import type { Review } from "../../../operations/review.ts";
import type { StepOutcome } from "../../review/steps.ts";
import type { ReviewStanding } from "../../routes/review.ts";
import { plural } from "../lib/format.ts";
import { reviewPath } from "../lib/paths.ts";
import { Ago, Badge, DiffStat, Notice, Select, WithCode } from "../ui/index.ts";
import { StandingBadge } from "./standing.tsx";

export interface ProposalProps {
  project: string;
  review: Review;
  /** The commit that the files are compared with. It is empty for the whole proposal. */
  since: string;
  standing: ReviewStanding | undefined;
  showNewest(since?: string): void;
  onChanged(): Promise<void>;
}

export function Scope({ project, review, since, standing }: ProposalProps): ReactNode {
  const [, navigate] = useLocation();
  const choices = new Map<string, string>([
    ...review.earlier
      .map(({ commit, prompt }, at) => [commit, `Since version ${at + 1}: ${prompt}`] as const)
      .reverse(),
    ...(standing?.attempts ?? []).flatMap(({ run_id, commit }, at) =>
      run_id === review.run_id ? [] : [[commit, `Compared with attempt ${at + 1}`] as const],
    ),
  ]);
  if (since && !choices.has(since)) choices.set(since, `Since ${since.slice(0, 12)}`);
  if (choices.size === 0) return <strong className="desktop-only">All changes</strong>;
  return (
    <Select
      aria-label="Which changes to show"
      value={since}
      onChange={({ target: { value } }) => navigate(reviewPath(project, review.run_id) + (value && `?since=${value}`))}
    >
      {[["", "All changes"], ...choices].map(([commit, label]) => (
        <option key={commit} value={commit}>
          {label}
        </option>
      ))}
    </Select>
  );
}

export function Facts({ review, standing }: ProposalProps): ReactNode {
  const own = standing?.commit === review.commit ? standing : undefined;
  return (
    <>
      {own && <StandingBadge state={own.state} rejected={own.rejected} />}
      {own?.verdict && own.verdict !== "done" && <Badge tone="warning">The agent says: {own.verdict}</Badge>}
      {own && (
        <span>
          {plural(own.size.files, "file")} <DiffStat added={own.size.added} removed={own.size.removed} />
        </span>
      )}
      <span>
        <code>{review.commit.slice(0, 12)}</code>
      </span>
      {review.author && <span>{review.author}</span>}
      {own && <Ago time={own.created_at} />}
    </>
  );
}

export function Outcome({ outcome: { text, notices, url } }: { outcome: StepOutcome }): ReactNode {
  return (
    <Notice tone="success" title={text}>
      <WithCode text={notices.join(" ")} />{" "}
      {url?.match(/^https?:/) && (
        <a href={url} target="_blank" rel="noreferrer">
          Go to the pull request
        </a>
      )}
    </Notice>
  );
}
