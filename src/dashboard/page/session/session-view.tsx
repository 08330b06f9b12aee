import { ListChecks, MessageSquare } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { useSearchParams } from "wouter";
import type { SessionState } from "../../session/shapes.ts";
import { plural } from "../lib/format.ts";
import { useAction, useMedia } from "../lib/hooks.ts";
import { Badge, Button, Dialog, Elapsed, Empty, Spinner } from "../ui/index.ts";
import { Composer } from "./composer.tsx";
import { Entries, Origin } from "./entry.tsx";
import { Follower, type FollowerHandle } from "./follower.tsx";
import { JobDialog, Progress, tasksDone } from "./progress.tsx";
import { QuestionCard } from "./question.tsx";
import { SessionPage } from "./session-page.tsx";
import { type Shown, useSession } from "./use-session.ts";

interface Place {
  project: string;
  session: string;
}

/** What the session is doing now, and the messages that it has yet to get to. */
function Activity({ live }: { live: NonNullable<SessionState["live"]> }): ReactNode {
  const { state, step, since, steering, queue, questions } = live;
  const doing =
    step === "thinking" ? "Thinking" : step === "writing" ? "Writing" : step.startsWith("retry") ? step : "Working";
  const waiting = [
    ...steering.map((text, at) => ({ key: `steering ${at}`, label: "Steering", text })),
    ...queue.map(({ prompt_id, text }) => ({ key: prompt_id, label: "Queued", text })),
  ];
  return (
    <>
      {state === "busy" && questions.length === 0 && (
        <p className="session-activity">
          <Spinner /> {doing} <Elapsed since={since} />
        </p>
      )}
      {waiting.length > 0 && (
        <ul className="session-waiting" aria-label="Messages that wait">
          {waiting.map(({ key, label, text }) => (
            <li key={key}>
              <Badge>{label}</Badge> <span>{text}</span>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

function Conversation(props: Place & { shown: Shown; loadEarlier(): Promise<void> }): ReactNode {
  const { project, session, shown } = props;
  const { state, entries, from } = shown;
  const { live, tasks, jobs } = state;
  const follower = useRef<FollowerHandle>(null);
  const [loadEarlier, isLoading] = useAction(props.loadEarlier);
  const [search, setSearch] = useSearchParams();
  const [showsProgress, setShowsProgress] = useState(false);
  const hasRoom = useMedia("(min-width: 1100px)");
  const isAtWork = live?.state === "busy";
  const origin = useMemo(() => ({ project, session, isAtWork }), [project, session, isAtWork]);

  const job = jobs.find(({ job_id }) => job_id === search.get("job"));
  const openJob = (id: string): void => {
    setShowsProgress(false);
    setSearch({ job: id });
  };
  const progress = tasks.length + jobs.length > 0 && <Progress {...{ tasks, jobs }} onOpen={openJob} />;
  const summary = [tasks.length > 0 && `${tasksDone(tasks)} tasks done`, jobs.length > 0 && plural(jobs.length, "job")];
  const last = entries.findLast(({ kind }) => kind !== "proposal" && kind !== "note");
  const isEnding =
    last?.kind === "answer" ||
    last?.kind === "notice" ||
    (last?.kind === "call" && ["finish", "verify"].includes(last.verb));
  const wasCutShort = !live && !state.isSuspended && last && !isEnding;
  const [question] = live?.questions ?? [];
  return (
    <div className="session">
      <div className="session-main">
        <Follower ref={follower} label="Transcript" first={from}>
          {from > 0 && (
            <Button className="session-earlier" size="small" busy={isLoading} onClick={loadEarlier}>
              Show earlier messages
            </Button>
          )}
          {entries.length === 0 && !isAtWork && (
            <Empty icon={MessageSquare} title="Nothing has been said yet">
              Send the first message to put the session to work.
            </Empty>
          )}
          <Origin value={origin}>
            <Entries entries={entries} />
          </Origin>
          {live && <Activity live={live} />}
          {wasCutShort && (
            <p className="session-activity">It stopped before the model had answered. Send a message to go on.</p>
          )}
        </Follower>
        <div className="session-dock session-column">
          {progress && !hasRoom && !question && (
            <Button className="session-summary" size="small" icon={ListChecks} onClick={() => setShowsProgress(true)}>
              {summary.filter(Boolean).join(" · ")}
            </Button>
          )}
          {question && (
            <QuestionCard
              key={question.question_id}
              {...{ session, question }}
              canAnswer={live?.front_end === "serve"}
            />
          )}
          <Composer {...{ session, state }} onSent={() => follower.current?.follow()} />
        </div>
      </div>
      {progress && hasRoom && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard must be able to scroll it.
        <section className="session-side" aria-label="Progress" tabIndex={0}>
          {progress}
        </section>
      )}
      {showsProgress && (
        <Dialog title="Progress" onClose={() => setShowsProgress(false)}>
          {progress}
        </Dialog>
      )}
      {job && (
        <JobDialog key={job.job_id} {...{ project, session, job }} onClose={() => setSearch({}, { replace: true })} />
      )}
    </div>
  );
}

function Session(place: Place): ReactNode {
  const { shown, error, loadEarlier } = useSession(place.session);
  return (
    <SessionPage {...place} tab="transcript" state={shown?.state} error={error}>
      {shown && <Conversation {...place} {...{ shown, loadEarlier }} />}
    </SessionPage>
  );
}

export default function SessionView(place: Place): ReactNode {
  return <Session key={place.session} {...place} />;
}
