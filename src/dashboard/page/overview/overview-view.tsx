/** Every session and proposal of every project, grouped by what they need from the user. */
import { FolderGit2, Inbox, Plus, Search, SearchX } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { useSearchParams } from "wouter";
import type { Row } from "../../overview/rows.ts";
import { plural } from "../lib/format.ts";
import { useNow } from "../lib/hooks.ts";
import { useShortcuts } from "../lib/shortcuts.ts";
import {
  Button,
  Empty,
  Failure,
  Input,
  Kbd,
  Loading,
  Notice,
  Page,
  Select,
  StateIcon,
  stateLabel,
} from "../ui/index.ts";
import { type OverviewData, projectLabel, useOverview } from "./data.ts";
import { openNewTask } from "./new-task.tsx";
import { TaskRow } from "./task-row.tsx";
import "./overview.css";

const states = ["waiting", "working", "ready", "failed"] as const;
const groups = [...states, "idle", "earlier"] as const;
type Group = (typeof groups)[number];

/** A failure that is older than this no longer asks for attention. */
const failureShownMs = 24 * 3_600_000;
/** How many rows a group shows at first. Each request for more adds `moreRows`. */
const firstRows: Record<Group, number> = { waiting: 50, working: 50, ready: 12, failed: 5, idle: 8, earlier: 8 };
const moreRows = 100;

function groupOf({ state, since, front_end }: Row, now: number): Group {
  if (state === "failed") return front_end || now - Date.parse(since) < failureShownMs ? "failed" : "earlier";
  return state === "ended" ? "earlier" : state;
}

function matches(row: Row, projectName: string, words: readonly string[]): boolean {
  const { title, session_id, model, proposal, state } = row;
  const text = [title, session_id, model, projectName, stateLabel(state), proposal?.subject, proposal?.run_id]
    .join("\n")
    .toLowerCase();
  return words.every((word) => text.includes(word));
}

function moveFocus(by: number): void {
  const links = [...document.querySelectorAll<HTMLElement>(".task-title")];
  const at = links.findIndex((link) => link.parentElement?.contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, at + by))]?.focus();
}

interface GroupProps {
  group: Group;
  rows: Row[];
  names: ReadonlyMap<string, string>;
  /** Whether the user has asked for this group alone, or searches. */
  isWanted: boolean;
}

function TaskGroup({ group, rows, names, isWanted }: GroupProps): ReactNode {
  const [added, setAdded] = useState(0);
  const shown = Math.max(firstRows[group], isWanted ? 50 : 0) + added;
  const left = rows.length - shown;
  const title = group === "earlier" ? "Earlier" : stateLabel(group);
  return (
    <section className="overview-group" aria-label={title}>
      <h2>
        {title} <span className="muted">{rows.length.toLocaleString("en-US")}</span>
      </h2>
      <div className="card">
        <ul>
          {rows.slice(0, shown).map((row) => (
            <TaskRow key={row.key} row={row} projectName={names.get(row.project) ?? ""} />
          ))}
        </ul>
        {left > 0 && (
          <Button variant="ghost" className="overview-more" onClick={() => setAdded(added + moreRows)}>
            {left > moreRows ? `Show ${moreRows} more of ${left.toLocaleString("en-US")}` : `Show ${left} more`}
          </Button>
        )}
      </div>
    </section>
  );
}

function Tasks({ projects, rows }: OverviewData): ReactNode {
  const [params, setParams] = useSearchParams();
  // The field has a state of its own, because a browser limits how often the address may change.
  const [query, setQuery] = useState(params.get("q") ?? "");
  const search = useRef<HTMLInputElement>(null);
  const now = useNow(60_000);
  useShortcuts("Overview", [
    { keys: "/", label: "Search", run: () => search.current?.select() },
    { keys: "j", label: "Next row", run: () => moveFocus(1) },
    { keys: "k", label: "Previous row", run: () => moveFocus(-1) },
  ]);
  const setParam = (name: string, value: string): void => {
    const next = new URLSearchParams(params);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  };
  const find = (text: string): void => {
    setQuery(text);
    setParam("q", text);
  };
  const project = projects.find(({ id }) => id === params.get("project"))?.id;
  const only = states.find((state) => state === params.get("state"));
  const names = new Map(projects.map((one) => [one.id, projectLabel(one, projects)]));
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = rows.filter(
    (row) =>
      (!project || row.project === project) &&
      (words.length === 0 || matches(row, names.get(row.project) ?? "", words)),
  );
  const rowsIn = (group: Group): Row[] => found.filter((row) => groupOf(row, now) === group);
  const filled = (only ? [only] : groups).filter((group) => rowsIn(group).length > 0);
  const isLoading = projects.some(({ loading }) => loading);
  const showAll = (): void => {
    setQuery("");
    setParams({}, { replace: true });
  };
  return (
    <>
      <div className="overview-states">
        {states.map((state) => (
          <button
            key={state}
            type="button"
            className="card"
            aria-pressed={state === only}
            onClick={() => setParam("state", state === only ? "" : state)}
          >
            <span className="row">
              <StateIcon state={state} />
              {stateLabel(state)}
            </span>
            <strong className={rowsIn(state).length > 0 ? undefined : "muted"}>
              {rowsIn(state).length.toLocaleString("en-US")}
            </strong>
          </button>
        ))}
      </div>
      <search className="overview-filters">
        <span className="overview-search">
          <Search aria-hidden />
          <Input
            ref={search}
            type="search"
            aria-label="Search sessions and proposals"
            placeholder="Search"
            value={query}
            onChange={({ target }) => find(target.value)}
            onKeyDown={(event) => {
              if (event.key === "Escape" && !query) event.currentTarget.blur();
              if (event.key !== "ArrowDown" && event.key !== "Enter") return;
              event.preventDefault();
              moveFocus(1);
            }}
          />
          {!query && <Kbd keys="/" />}
        </span>
        <Select aria-label="Project" value={project ?? ""} onChange={({ target }) => setParam("project", target.value)}>
          <option value="">All projects</option>
          {[...names]
            .sort(([, one], [, other]) => one.localeCompare(other))
            .map(([id, name]) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
        </Select>
        <span className="sr-only" role="status">
          {words.length > 0 && plural(found.length, "result")}
        </span>
      </search>
      {filled.map((group) => (
        <TaskGroup key={group} group={group} rows={rowsIn(group)} names={names} isWanted={!!only || words.length > 0} />
      ))}
      {isLoading && <Loading label="Listing proposals…" />}
      {filled.length === 0 && !isLoading && (
        <Empty icon={SearchX} title="Nothing matches" action={<Button onClick={showAll}>Show everything</Button>}>
          The search looks at titles, projects, models, states and ids.
        </Empty>
      )}
    </>
  );
}

function Content({ overview }: { overview: OverviewData }): ReactNode {
  const { projects, rows, error } = overview;
  if (error) return <Failure error={error} retry={() => location.reload()} />;
  if (rows.length > 0) return <Tasks {...overview} />;
  if (projects.some(({ loading }) => loading)) return <Loading />;
  if (projects.length === 0) {
    return (
      <Empty icon={FolderGit2} title="No projects yet">
        Run <code>proffer dashboard</code> inside a git repository, or give <code>proffer</code> a task there. The
        project then appears here.
      </Empty>
    );
  }
  const start = (
    <Button variant="primary" icon={Plus} onClick={() => openNewTask()}>
      Start a task
    </Button>
  );
  return (
    <Empty icon={Inbox} title="No tasks yet" action={start}>
      Each task runs in a worktree of its own, and ends as a proposal for you to review. Those that you start in a
      terminal appear here too.
    </Empty>
  );
}

export function OverviewView(): ReactNode {
  const overview = useOverview();
  const start = (
    <Button variant="primary" icon={Plus} onClick={() => openNewTask()}>
      New task
    </Button>
  );
  return (
    <Page title="Overview" actions={!!overview?.rows.length && start}>
      {overview?.projects.map(
        ({ id, name, problem }) =>
          problem && (
            <Notice key={id} tone="warning" title={`The proposals of ${name} cannot be listed.`}>
              {problem}
            </Notice>
          ),
      )}
      {overview ? <Content overview={overview} /> : <Loading />}
    </Page>
  );
}
