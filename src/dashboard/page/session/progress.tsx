/** The session's tasks, subagents and background commands. */
import { Circle, CircleCheck, CircleDot, CircleStop, CircleX } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { withPromptSign } from "../../../presentation/words.ts";
import type { Job, JobView, Task } from "../../session/shapes.ts";
import { post } from "../lib/api.ts";
import { useAction, useFetch } from "../lib/hooks.ts";
import { Button, Dialog, Elapsed, Input, Loading, Notice, Spinner, toast } from "../ui/index.ts";
import { Entries, Origin } from "./entry.tsx";
import { Follower } from "./follower.tsx";
import { sessionApi } from "./use-session.ts";

const taskMarks = {
  pending: [Circle, "To do"],
  active: [CircleDot, "In progress"],
  done: [CircleCheck, "Done"],
} as const;
const jobMarks = { running: Spinner, finished: CircleCheck, stopped: CircleStop, failed: CircleX };

export const tasksDone = (tasks: readonly Task[]): string =>
  `${tasks.filter(({ status }) => status === "done").length} of ${tasks.length}`;

interface ProgressProps {
  tasks: readonly Task[];
  jobs: readonly Job[];
  onOpen(job: string): void;
}

export function Progress({ tasks, jobs, onOpen }: ProgressProps): ReactNode {
  const jobList = (heading: string, kind: Job["kind"]): ReactNode => {
    const listed = jobs.filter((job) => job.kind === kind);
    if (listed.length === 0) return null;
    return (
      <div>
        <h2>{heading}</h2>
        <ul>
          {listed.map(({ job_id, name, text, step, state, started_at }) => {
            const Mark = jobMarks[state];
            return (
              <li key={job_id}>
                <button type="button" className="session-job" data-state={state} onClick={() => onOpen(job_id)}>
                  <Mark />
                  <strong>{name}</strong>
                  <span className="session-job-state">
                    {state === "running" ? <Elapsed since={started_at} /> : state}
                  </span>
                  <span className="session-job-text">{text}</span>
                  {state === "running" && step && <code>{withPromptSign(step)}</code>}
                </button>
              </li>
            );
          })}
        </ul>
      </div>
    );
  };
  return (
    <div className="session-progress">
      {tasks.length > 0 && (
        <div>
          <h2>
            Tasks <span>{tasksDone(tasks)}</span>
          </h2>
          <ul>
            {tasks.map(({ text, status }, at) => {
              const [Mark, label] = taskMarks[status];
              return (
                <li key={at} className="session-task" data-status={status}>
                  <Mark role="img" aria-label={label} />
                  {text}
                </li>
              );
            })}
          </ul>
        </div>
      )}
      {jobList("Subagents", "subagent")}
      {jobList("Background commands", "command")}
    </div>
  );
}

interface JobDialogProps {
  project: string;
  session: string;
  job: Job;
  onClose(): void;
}

export function JobDialog({ project, session, job, onClose }: JobDialogProps): ReactNode {
  const url = `${sessionApi(session)}/jobs/${encodeURIComponent(job.job_id)}`;
  const isAtWork = job.state === "running";
  const { data, error } = useFetch<JobView>(url, { everyMs: isAtWork ? 500 : undefined });
  const origin = useMemo(() => ({ project, session, isAtWork }), [project, session, isAtWork]);
  const [text, setText] = useState("");
  const [steer, isSteering] = useAction(async () => {
    await post(`${url}/steer`, { text });
    setText("");
    toast(`${job.name} will hear that after its running calls.`);
  });
  const [stop, isStopping] = useAction(() => post(`${url}/stop`));
  const footer = isAtWork && (
    <div className="session-answers">
      {job.kind === "subagent" && (
        <>
          <Input
            aria-label="Message to the subagent"
            placeholder="Steer this subagent"
            required
            value={text}
            onChange={({ target }) => setText(target.value)}
          />
          <Button type="submit" variant="primary" busy={isSteering}>
            Steer
          </Button>
        </>
      )}
      <Button icon={CircleStop} busy={isStopping} onClick={stop}>
        Stop
      </Button>
    </div>
  );
  return (
    <Dialog title={`${job.name} (${job.state})`} wide {...{ footer, onClose }} onSubmit={steer}>
      <div className="session-job-view">
        <Follower label={`What ${job.name} has done`} first={0}>
          {error && <Notice tone="danger">{error.message}</Notice>}
          {!data && !error && <Loading />}
          {data && data.from > 0 && (
            <p className="session-remark">
              This is the end of its work. For all of it, run <code>proffer sessions show {job.job_id}</code>.
            </p>
          )}
          {data && job.kind === "command" && (
            <div className="session-box">
              <pre className="session-input">{job.text}</pre>
              <pre>{data.output || "There is no output."}</pre>
            </div>
          )}
          <Origin value={origin}>{data && <Entries entries={data.entries} />}</Origin>
        </Follower>
      </div>
    </Dialog>
  );
}
