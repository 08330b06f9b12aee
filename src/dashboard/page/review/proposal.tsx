/** One commit of a proposal, with all that a reviewer can do about it. */
import {
  Check,
  FileDiff,
  GitCommitHorizontal,
  GitMerge,
  GitPullRequest,
  ListChecks,
  MessageSquarePlus,
  MessagesSquare,
  Trash2,
  Undo2,
} from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation, useSearchParams } from "wouter";
import type { ReviewedFile } from "../../../operations/review.ts";
import { newComment } from "../../../session/review/comments.ts";
import type { Step, StepOutcome } from "../../review/steps.ts";
import { plural } from "../lib/format.ts";
import { projectPath, reviewPath, sessionPath } from "../lib/paths.ts";
import { useShortcuts } from "../lib/shortcuts.ts";
import { Button, Empty, LinkButton, Menu, Page, Tabs, toast } from "../ui/index.ts";
import { Attempts } from "./attempts.tsx";
import { SendDialog } from "./comments.tsx";
import { isWritten, useDrafts } from "./drafts.ts";
import { Files } from "./files.tsx";
import { Facts, Outcome, type ProposalProps, Scope } from "./heading.tsx";
import { usePicks } from "./picks.ts";
import { isAtWork, StandingNotice } from "./standing.tsx";
import { StepDialog } from "./step-dialog.tsx";
import { Summary } from "./summary.tsx";
import { Tray } from "./tray.tsx";

const noFiles: ReviewedFile[] = [];

export function Proposal(props: ProposalProps): ReactNode {
  const { project, review, since, standing, showNewest, onChanged } = props;
  const path = reviewPath(project, review.run_id);
  const api = `/api${path}`;
  const [, navigate] = useLocation();
  const showsAttempts = useSearchParams()[0].get("tab") === "attempts";
  const files = review.files ?? noFiles;
  const drafts = useDrafts(review.session_id ?? review.run_id);
  const written = drafts.all.filter(isWritten);
  const picks = usePicks(files);
  const { picking, setPicking, pick, part } = picks;
  const [asked, setAsked] = useState<Step | "send">();
  const [outcome, setOutcome] = useState<StepOutcome>();
  const [wasCommented, setCommented] = useState(false);

  const isCurrent = standing?.commit === review.commit;
  const isApplied = standing?.state === "applied";
  const canApply = isCurrent && pick?.length !== 0;
  const canPick = !since && files.length > 0;
  const ask = (step: Step): void => setAsked(step.kind === "apply" ? { ...step, pick } : step);
  const commentOnAll = (): void => void drafts.actions.add(newComment());
  useShortcuts("Review", [
    { keys: "c", label: "Comment on the proposal as a whole", run: () => showsAttempts || commentOnAll() },
    { keys: "S", label: "Send the comments", run: () => written.length > 0 && setAsked("send") },
    { keys: "p", label: "Pick files and hunks", run: () => canPick && setPicking(!picking) },
    { keys: "a", label: "Apply", run: () => canApply && ask({ kind: "apply" }) },
    { keys: "C", label: "Apply and commit", run: () => canApply && ask({ kind: "apply", andCommit: true }) },
    { keys: "P", label: "Open a pull request", run: () => isCurrent && ask({ kind: "publish" }) },
  ]);

  const onDone = (done: StepOutcome, { kind }: Step): void => {
    setAsked(undefined);
    if (kind === "drop" || done.session_id) {
      toast(done.text);
      navigate(done.session_id ? sessionPath(project, done.session_id) : "/");
      return;
    }
    if (kind === "apply") setPicking(false);
    setOutcome(done);
    setCommented(false);
    void onChanged();
    document.querySelector("main")?.scrollTo(0, 0);
  };
  const onSent = (): void => {
    setAsked(undefined);
    drafts.actions.remove(written.map(({ id }) => id));
    toast(`Sent ${plural(written.length, "comment")} to the agent.`, { tone: "success" });
    void onChanged().then(() => setCommented(true));
    document.querySelector("main")?.scrollTo(0, 0);
  };
  const cautions = [
    since && "That is the whole proposal, and not only the changes on this page.",
    pick && review.verify?.passed && "The verification was of the whole proposal, and not of this part.",
    review.verify?.passed === false && "Its verification fails.",
    review.flags.length > 0 && `It has ${plural(review.flags.length, "flag")}.`,
    written.length > 0 && `You have ${plural(written.length, "unsent comment")}.`,
    standing && isAtWork(standing) && "The agent is still at work on it.",
    standing?.state === "superseded" && "A later proposal carries this one.",
  ].flatMap((caution) => caution || []);

  const apply = (
    <Button variant="primary" icon={Check} disabled={!canApply} onClick={() => ask({ kind: "apply" })}>
      {pick ? "Apply picked" : "Apply"}
    </Button>
  );
  const item = (label: string, icon: typeof Check, step: Step, isPossible: boolean) => ({
    ...{ label, icon, disabled: !isPossible, danger: step.kind === "drop" },
    run: () => ask(step),
  });
  const actions = (
    <>
      {review.session_id && (
        <LinkButton href={sessionPath(project, review.session_id)} icon={MessagesSquare}>
          Session
        </LinkButton>
      )}
      {isApplied && !picking ? (
        <Button icon={Undo2} onClick={() => ask({ kind: "undo" })}>
          Undo
        </Button>
      ) : (
        apply
      )}
      <Menu
        label="More actions"
        items={[
          item("Apply and commit", GitCommitHorizontal, { kind: "apply", andCommit: true }, canApply),
          item("Open a pull request", GitPullRequest, { kind: "publish" }, isCurrent),
          item("Resolve with the agent", GitMerge, { kind: "resolve" }, isCurrent && standing.state === "conflicts"),
          item("Drop", Trash2, { kind: "drop" }, isCurrent),
        ]}
      />
    </>
  );
  const attempts = standing?.attempts.length ?? 0;
  const tabs = [
    { href: path, label: "Changes", current: !showsAttempts },
    { href: `${path}?tab=attempts`, label: `${attempts} attempts`, current: showsAttempts },
  ];
  const tools = (
    <>
      <Button size="small" variant="ghost" icon={MessageSquarePlus} onClick={commentOnAll}>
        <span className="review-tool-name">Comment</span>
      </Button>
      {canPick && (
        <Button
          size="small"
          variant="ghost"
          icon={ListChecks}
          aria-pressed={!!picking}
          onClick={() => setPicking(!picking)}
        >
          <span className="review-tool-name">Pick</span>
        </Button>
      )}
    </>
  );
  const empty = review.files ? (
    <Empty icon={FileDiff} title="No file differs">
      The two versions have the same files. If the agent only answered, its answer is in the session. Choose “All
      changes” to see the whole proposal.
    </Empty>
  ) : (
    <Empty icon={FileDiff} title="The diff is over 8 MB">
      Read it with <code>proffer show {review.run_id}</code>. You can still apply it from here.
    </Empty>
  );
  return (
    <Page
      title={review.description.split("\n", 1).join()}
      crumbs={[
        { label: "Overview", href: "/" },
        { label: standing?.checkout.replace(/.*\//, "") ?? "Project", href: projectPath(project) },
      ]}
      meta={<Facts {...props} />}
      actions={actions}
      tabs={attempts > 1 && <Tabs label="Parts of the review" items={tabs} />}
      layout="wide"
    >
      <div className="review">
        {outcome && <Outcome outcome={outcome} />}
        {standing && <StandingNotice {...{ project, review, standing, showNewest, ask, wasCommented }} />}
        {showsAttempts ? (
          <Attempts project={project} run={review.run_id} />
        ) : (
          <>
            <Summary review={review} />
            <Files
              {...{ review, files, drafts, picking, tools, empty }}
              blobs={`/api/p/${project}/blobs`}
              scope={<Scope {...props} />}
            />
          </>
        )}
        <Tray {...{ files, picks, apply }} comments={written.length} onSend={() => setAsked("send")} />
      </div>
      {asked === "send" && <SendDialog {...{ api, onSent }} comments={written} onClose={() => setAsked(undefined)} />}
      {asked && asked !== "send" && standing && (
        <StepDialog {...{ api, review, standing, asked, part, cautions, onDone }} onClose={() => setAsked(undefined)} />
      )}
    </Page>
  );
}
