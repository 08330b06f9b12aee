import { Check, FileDiff, MessagesSquare } from "lucide-react";
import { memo, type ReactNode } from "react";
import { Link } from "wouter";
import { withPromptSign } from "../../../presentation/words.ts";
import type { Row, RowProposal } from "../../overview/rows.ts";
import { cost, plural } from "../lib/format.ts";
import { Ago, Badge, DiffStat, Elapsed, StateIcon, stateLabel } from "../ui/index.ts";
import { hrefOf, pathsOf, titleOf } from "./data.ts";

const frontEnds = { headless: "started with -p", ui: "in the terminal", serve: "" };

function Step({ text }: { text: string }): ReactNode {
  if (/^(thinking|writing|finishing)$/.test(text)) return `${text[0]?.toUpperCase()}${text.slice(1)}…`;
  return <code>{withPromptSign(text)}</code>;
}

/** What speaks for or against a proposal. */
function Remarks({ state, mergeable, verify, verdict, lost }: RowProposal): ReactNode {
  if (state === "applied") return <Badge icon={Check}>Applied</Badge>;
  if (state === "superseded") return <Badge title="A later proposal carries its changes.">Superseded</Badge>;
  if (lost) return <Badge title="Another attempt at this task was better.">Other attempt</Badge>;
  return (
    <>
      {state === "conflicts" && !mergeable && <Badge tone="danger">Conflicts</Badge>}
      {mergeable && <Badge title="You have changed its files since, and it merges with your edits.">Merges</Badge>}
      {verdict === "partial" && <Badge tone="warning">Partly done</Badge>}
      {verdict === "blocked" && <Badge tone="warning">Blocked</Badge>}
      {verify === "failed" && <Badge tone="danger">Verify failed</Badge>}
      {verify === "partly" && <Badge tone="warning">Verified in part</Badge>}
      {verify === "passed" && (
        <Badge tone="success" icon={Check}>
          Verified
        </Badge>
      )}
    </>
  );
}

export const TaskRow = memo(function TaskRow({ row, projectName }: { row: Row; projectName: string }): ReactNode {
  const { state, detail, since, front_end, attempts, model, proposal } = row;
  const [title, href] = [titleOf(row), hrefOf(row)];
  const otherHref = pathsOf(row).find((path) => path !== href);
  const [otherLabel, OtherIcon] =
    state === "ready" ? ["Open the session", MessagesSquare] : ["Open the proposal", FileDiff];
  const isActive = state === "working" || state === "waiting";
  const facts = [model, attempts && plural(attempts, "attempt"), front_end && frontEnds[front_end]];
  return (
    <li className={`task task-${state}`}>
      <StateIcon state={state} />
      <Link href={href} className="task-title truncate" title={title}>
        <span className="sr-only">{stateLabel(state)}: </span>
        {title}
      </Link>
      <p className="task-facts">
        <span className="task-project">{projectName}</span>
        {facts.some(Boolean) && <span className="task-origin">{facts.filter(Boolean).join(" · ")}</span>}
        {detail && <span className="task-detail">{state === "working" ? <Step text={detail} /> : detail}</span>}
      </p>
      {proposal && !isActive && (
        <p className="task-proposal">
          <Remarks {...proposal} />
          <span className="task-size">
            {plural(proposal.size.files, "file")}
            <DiffStat {...proposal.size} />
          </span>
        </p>
      )}
      <p className="task-numbers">
        {isActive ? <Elapsed since={since} /> : <Ago time={since} />}
        {row.cost !== null && <span>{cost(row.cost)}</span>}
      </p>
      {otherHref && (
        <Link
          href={otherHref}
          className="task-other button button-ghost button-icon"
          title={otherLabel}
          aria-label={`${otherLabel}: ${title}`}
        >
          <OtherIcon aria-hidden />
        </Link>
      )}
    </li>
  );
});
