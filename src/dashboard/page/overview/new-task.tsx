import { type ReactNode, useId, useState } from "react";
import { useLocation, useSearchParams } from "wouter";
import type { TaskOptions } from "../../routes/overview.ts";
import { type ApiError, post } from "../lib/api.ts";
import { useAction, useFetch, useStored } from "../lib/hooks.ts";
import { sessionPath } from "../lib/paths.ts";
import { createStore, useStore } from "../lib/store.ts";
import { Button, Checkbox, Dialog, Field, Input, Kbd, Notice, Select, Textarea, toast, WithCode } from "../ui/index.ts";
import { type OverviewData, projectLabel, useOverview } from "./data.ts";

const isOpen = createStore(false);

export const openNewTask = (): void => isOpen.set(true);
const close = (): void => isOpen.set(false);

export function NewTaskDialog(): ReactNode {
  const [open, overview] = [useStore(isOpen), useOverview()];
  if (!open || !overview) return null;
  if (overview.projects.length > 0) return <NewTask {...overview} />;
  return (
    <Dialog title="New task" onClose={close}>
      <Notice title="There is no project to start it in.">
        Run <code>proffer dashboard</code> inside a git repository, or give <code>proffer</code> a task there.
      </Notice>
    </Dialog>
  );
}

/** An empty field leaves the choice to the project's settings. */
const noChoices = { with: "", command: "", model: "", verify: "" };
const byCommand = "(command)";

const reveal = (element: HTMLElement | null): void => void element?.scrollIntoView({ block: "nearest" });

function NewTask({ projects, rows }: OverviewData): ReactNode {
  const [path, navigate] = useLocation();
  const [params] = useSearchParams();
  const [lastProject, setLastProject] = useStored("task-project", "");
  const [picked, setPicked] = useState(/^\/p\/([^/]+)/.exec(path)?.[1] ?? params.get("project"));
  const project = [picked, lastProject, projects[0]?.id].flatMap(
    (wanted) => projects.find(({ id }) => id === wanted) ?? [],
  )[0];
  const projectId = project?.id ?? "";
  const [task, setTask] = useStored("task-draft", "");
  const [choices, setChoices] = useStored(`task-choices:${projectId}`, noChoices);
  const [attempts, setAttempts] = useState<number>();
  const [staysOpen, setStaysOpen] = useState(false);
  const [failure, setFailure] = useState<ApiError>();
  const { data: options, error } = useFetch<TaskOptions>(`/api/projects/${projectId}/task-options`);
  const modelsId = useId();

  const [start, starting] = useAction(async () => {
    setFailure(undefined);
    const { command, ...chosen } = choices;
    const body = { task, ...chosen, attempts, ...(chosen.with === byCommand && { with: command }) };
    const started = await post<{ session_id: string }>(`/api/projects/${projectId}/sessions`, body).catch(
      (cause: ApiError) => {
        // The user may have closed the dialog meanwhile.
        if (!isOpen.get()) throw cause;
        setFailure(cause);
      },
    );
    if (!started) return;
    setTask("");
    setLastProject(projectId);
    const show = (): void => {
      close();
      navigate(sessionPath(projectId, started.session_id));
    };
    if (staysOpen || !isOpen.get())
      toast("The task has started.", { tone: "success", action: { label: "Open", run: show } });
    else show();
  });

  const bind = (name: keyof typeof noChoices) => ({
    value: choices[name],
    onChange: ({ target }: { target: { value: string } }) => setChoices({ ...choices, [name]: target.value }),
  });
  const agentTitle = (name: string): string => options?.agents.find((agent) => agent.name === name)?.title ?? name;
  const agent = choices.with || options?.with;
  const used = agent ? [] : rows.flatMap(({ project, model }) => (project === projectId && model ? model : []));
  const models = new Set([...(agent ? [] : (options?.models ?? [])), ...used]);
  const problem = failure ?? error;
  const footer = (
    <>
      <Checkbox
        label="Start another after this"
        checked={staysOpen}
        onChange={({ target }) => setStaysOpen(target.checked)}
      />
      <span className="spacer" />
      <Button type="submit" variant="primary" busy={starting} disabled={!task.trim()}>
        Start
        <span className="desktop-only" aria-hidden>
          <Kbd keys="mod+Enter" />
        </span>
      </Button>
    </>
  );
  return (
    <Dialog title="New task" wide footer={footer} onClose={close} onSubmit={start}>
      <Field label="Task">
        <Textarea
          rows={5}
          placeholder="What should be done?"
          value={task}
          readOnly={starting}
          onChange={({ target }) => setTask(target.value)}
        />
      </Field>
      <Field
        label="Project"
        hint={
          <>
            It starts from a snapshot of <span className="mono">{project?.root}</span>, and changes nothing there.
          </>
        }
      >
        <Select value={projectId} onChange={({ target }) => setPicked(target.value)}>
          {projects.map((one) => (
            <option key={one.id} value={one.id}>
              {projectLabel(one, projects)}
            </option>
          ))}
        </Select>
      </Field>
      <div className="new-task-options">
        <Field label="Agent">
          <Select {...bind("with")}>
            <option value="">{options?.with ? `${agentTitle(options.with)} (settings)` : "proffer"}</option>
            {options?.agents.map(({ name, title }) => (
              <option key={name} value={name}>
                {title}
              </option>
            ))}
            <option value={byCommand}>Another, by its command…</option>
          </Select>
        </Field>
        <Field label="Model">
          <Input
            list={modelsId}
            placeholder={(!agent && options?.model) || "Default"}
            autoCapitalize="off"
            spellCheck={false}
            {...bind("model")}
          />
        </Field>
        {choices.with === byCommand && (
          <div className="new-task-command">
            <Field label="Agent's command" hint="A program that speaks the Agent Client Protocol, with its arguments.">
              <Input required pattern=".*\S.*" autoCapitalize="off" spellCheck={false} {...bind("command")} />
            </Field>
          </div>
        )}
        <Field label="Verify command" hint="It runs when the model is done, and a failure goes back to the model.">
          <Input placeholder={options?.verify ?? "None"} autoCapitalize="off" spellCheck={false} {...bind("verify")} />
        </Field>
        <Field label="Attempts" hint="They run at once, and the best is proposed.">
          <Select
            value={attempts ?? options?.attempts ?? 1}
            onChange={({ target }) => setAttempts(Number(target.value))}
          >
            {Array.from({ length: options?.most_attempts ?? 1 }, (_, index) => index + 1).map((count) => (
              <option key={count}>{count}</option>
            ))}
          </Select>
        </Field>
      </div>
      <datalist id={modelsId}>
        {[...models].map((model) => (
          <option key={model} value={model} />
        ))}
      </datalist>
      {problem && (
        <div ref={reveal}>
          <Notice tone="danger" title={<WithCode text={problem.message} />}>
            <WithCode text={problem.hint} />
          </Notice>
        </div>
      )}
    </Dialog>
  );
}
