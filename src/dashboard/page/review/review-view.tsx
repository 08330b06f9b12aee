/** The Review view. It stays on the commit that it first showed, until the reviewer asks for a newer one. */
import "react-diff-view/style/index.css";
import "./review.css";
import { GitPullRequestClosed } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useLocation, useSearchParams } from "wouter";
import type { Review } from "../../../operations/review.ts";
import type { ReviewStanding } from "../../routes/review.ts";
import { type ApiError, get } from "../lib/api.ts";
import { useFetch } from "../lib/hooks.ts";
import { reviewPath } from "../lib/paths.ts";
import { Empty, Failure, LinkButton, Loading, Page } from "../ui/index.ts";
import { Proposal } from "./proposal.tsx";

interface Props {
  project: string;
  run: string;
}

function ReviewOfRun({ project, run }: Props): ReactNode {
  const path = reviewPath(project, run);
  const [, navigate] = useLocation();
  const since = useSearchParams()[0].get("since") ?? "";
  const standing = useFetch<ReviewStanding>(`/api${path}/standing`, { everyMs: 2500 });
  const [shown, setShown] = useState<{ review: Review; since: string }>();
  const [error, setError] = useState<ApiError>();
  const [readings, setReadings] = useState(0);
  const pinned = useRef("");
  useEffect(() => {
    const reading = new AbortController();
    setError(undefined);
    get<Review>(`/api${path}?${new URLSearchParams({ commit: pinned.current, since })}`, reading.signal).then(
      (review) => {
        if (reading.signal.aborted) return;
        pinned.current = review.commit;
        setShown({ review, since });
      },
      (cause) => reading.signal.aborted || setError(cause),
    );
    return () => reading.abort();
  }, [path, since, readings]);

  const showNewest = (from?: string): void => {
    pinned.current = "";
    navigate(reviewPath(project, standing.data?.superseded_by ?? run) + (from ? `?since=${from}` : ""));
    setReadings(readings + 1);
  };
  const isGone = (error ?? standing.error)?.status === 404;
  if (shown && !error && !isGone) {
    return (
      <Proposal
        key={`${shown.review.commit} ${shown.since}`}
        {...{ project, showNewest, ...shown }}
        standing={standing.data}
        onChanged={standing.reload}
      />
    );
  }
  return (
    <Page title="Review" crumbs={[{ label: "Overview", href: "/" }]} layout="wide">
      {isGone ? (
        <Empty
          icon={GitPullRequestClosed}
          title="This proposal is not here"
          action={<LinkButton href="/">Go to the overview</LinkButton>}
        >
          It was dropped, or its run has no changes. The overview lists the proposals that there are.
        </Empty>
      ) : error ? (
        <Failure error={error} retry={() => showNewest()} />
      ) : (
        <Loading label="Reading the diff…" />
      )}
    </Page>
  );
}

export default function ReviewView(props: Props): ReactNode {
  return <ReviewOfRun key={reviewPath(props.project, props.run)} {...props} />;
}
