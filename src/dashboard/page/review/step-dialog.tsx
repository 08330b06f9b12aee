/** Asks before a step that changes the checkout, a remote or a ref. If the step is refused, the dialog says why. */
import { type ReactNode, useState } from "react";
import type { Review } from "../../../operations/review.ts";
import type { Step, StepOutcome } from "../../review/steps.ts";
import type { ReviewStanding } from "../../routes/review.ts";
import { post } from "../lib/api.ts";
import { plural } from "../lib/format.ts";
import { Button, Checkbox, Dialog, Notice } from "../ui/index.ts";
import { Cancel } from "./cancel.tsx";
import { hintOf, Refusal } from "./refusal.tsx";

interface Props {
  api: string;
  review: Review;
  standing: ReviewStanding;
  asked: Step;
  /** What the reviewer has picked, in words. Without it, that is everything. */
  part: string | undefined;
  /** What else the reviewer should know before the work lands. */
  cautions: string[];
  onDone(outcome: StepOutcome, step: Step): void;
  onClose(): void;
}

function wordsFor(step: Step, { standing, part }: Props): { title: string; action: string; body: string } {
  const what = part ?? plural(standing.size.files, "file");
  switch (step.kind) {
    case "apply": {
      const verb = step.threeWay ? "Merge and apply" : "Apply";
      const merges = step.threeWay ? " Files that you have edited are merged, and a conflict writes nothing." : "";
      return {
        title: `${verb} ${what}?`,
        action: step.andCommit ? `${step.threeWay ? "Merge" : "Apply"} and commit` : verb,
        body: `This writes into your checkout, all or nothing.${merges}`,
      };
    }
    case "publish":
      return {
        title: step.pushOnly ? "Push the proposal as a branch?" : "Open a pull request?",
        action: step.pushOnly ? "Push" : "Open pull request",
        body: "This pushes the whole proposal as a branch. Your uncommitted files are never published.",
      };
    case "resolve":
      return {
        title: "Have the agent resolve the conflicts?",
        action: "Resolve",
        body: "The agent merges this proposal with your files as they are now, and delivers a new one. Your checkout stays as it is.",
      };
    case "undo":
      return {
        title: "Take back the apply?",
        action: "Undo",
        body: "This puts back the files of your checkout's last apply, unless you have edited or committed them since.",
      };
    case "drop":
      return {
        title: "Drop this proposal?",
        action: "Drop",
        body: "This deletes the proposal. Your checkout stays as it is, and an apply of it can no longer be undone.",
      };
  }
}

export function StepDialog(props: Props): ReactNode {
  const { api, review, standing, asked, cautions, onDone, onClose } = props;
  const [step, setStep] = useState(asked);
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  const run = (chosen: Step): void => {
    setStep(chosen);
    setBusy(true);
    setError(undefined);
    post<StepOutcome>(`${api}/steps`, { step: chosen, commit: review.commit })
      .then((outcome) => onDone(outcome, chosen), setError)
      .finally(() => setBusy(false));
  };
  const option = (name: "andCommit" | "draft" | "pushOnly" | "pushHistory", label: string): ReactNode => (
    <Checkbox
      label={label}
      checked={(step as Partial<Record<typeof name, boolean>>)[name] ?? false}
      onChange={({ target }) => setStep({ ...step, [name]: target.checked })}
    />
  );
  const hint = hintOf(error);
  const wayOut =
    step.kind !== "apply" ? null : hint.includes("proffer resolve") ? (
      <Button onClick={() => run({ kind: "resolve" })}>Resolve with the agent</Button>
    ) : (
      hint.includes("--3way") &&
      !step.threeWay && <Button onClick={() => run({ ...step, threeWay: true })}>Merge with my edits</Button>
    );
  const { title, action, body } = wordsFor(step, props);
  const lands = step.kind === "apply" || step.kind === "publish";
  return (
    <Dialog
      title={title}
      onClose={onClose}
      onSubmit={() => isBusy || run(step)}
      footer={
        <>
          <Cancel label={isBusy ? "Close" : undefined} onClick={onClose} />
          <Button type="submit" variant={step.kind === "drop" ? "danger" : "primary"} busy={isBusy}>
            {action}
          </Button>
        </>
      }
    >
      <div className="stack">
        <p>{body}</p>
        <dl className="review-facts">
          <dt>Commit</dt>
          <dd className="mono">{review.commit.slice(0, 12)}</dd>
          <dt>Checkout</dt>
          <dd className="mono">{standing.checkout}</dd>
        </dl>
        {step.kind === "apply" && option("andCommit", "Commit it as me, and nothing else")}
        {step.kind === "publish" && (
          <>
            {option("draft", "Make it a draft")}
            {option("pushOnly", "Only push the branch")}
            {(hint.includes("--push-history") || step.pushHistory !== undefined) &&
              option("pushHistory", "Also publish my commits that the remote lacks")}
          </>
        )}
        {lands && cautions.length > 0 && <Notice tone="warning">{cautions.join(" ")}</Notice>}
        {error && <Refusal error={error} actions={wayOut} />}
      </div>
    </Dialog>
  );
}
