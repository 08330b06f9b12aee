/** Keeps the overview of all projects up to date, for as long as a page follows it. */
import { setTimeout as sleep } from "node:timers/promises";
import { pause } from "../../base/concurrency.ts";
import { listSessions, type SessionInfo } from "../../sessions/store.ts";
import type { Dashboard } from "../dashboard.ts";
import type { Project } from "../projects.ts";
import { Hosts } from "./hosts.ts";
import { ProposalWatch } from "./proposal-watch.ts";
import { type Row, rowsOf } from "./rows.ts";
import { Summaries } from "./summaries.ts";

export interface OverviewProject extends Pick<Project, "id" | "name" | "root"> {
  /** Whether its proposals are still to come. Until then it has rows only for its live sessions. */
  loading: boolean;
  /** Why its proposals cannot be listed. */
  problem?: string;
}

/** The first update has all rows. Each later one has those that have changed. */
export interface OverviewUpdate {
  first: boolean;
  projects: OverviewProject[];
  rows: Row[];
  removed: string[];
}

interface Content {
  projects: OverviewProject[];
  rows: Row[];
}

const intervalMs = 1000;
/** How long a reading waits for hosts, proposals and summaries, before it goes on with those that it has. */
const patienceMs = 200;
/** Listing stored sessions reads all their headers, so the list is kept this long, or until the live ones change. */
const storeTrustedMs = 5000;
/** With many projects, those without a live session are listed less often. */
const quietProjectMs = 200;

export class Overview {
  readonly #watches = new Map<string, ProposalWatch>();
  readonly #summaries: Summaries;
  readonly #hosts: Hosts;
  #store: { liveIds: string; until: number; sessions: SessionInfo[]; projects: Project[] } | undefined;
  #reading: Promise<Content> | undefined;

  constructor(private readonly dashboard: Dashboard) {
    this.#summaries = new Summaries(dashboard.signal);
    this.#hosts = new Hosts(dashboard.data, dashboard.signal);
  }

  async *follow(signal: AbortSignal): AsyncGenerator<OverviewUpdate> {
    let sent: { projects: string; rows: Map<string, string> } | undefined;
    while (!signal.aborted) {
      const { projects, rows } = await this.read();
      const now = {
        projects: JSON.stringify(projects),
        rows: new Map(rows.map((row) => [row.key, JSON.stringify(row)])),
      };
      const changed = rows.filter(({ key }) => sent?.rows.get(key) !== now.rows.get(key));
      const removed = [...(sent?.rows.keys() ?? [])].filter((key) => !now.rows.has(key));
      if (sent?.projects !== now.projects || changed.length > 0 || removed.length > 0)
        yield { first: !sent, projects, rows: changed, removed };
      sent = now;
      if (!projects.some(({ loading }) => loading)) await pause(intervalMs, signal);
    }
  }

  /** Pages that ask at the same time share one reading. */
  read(): Promise<Content> {
    this.#reading ??= this.#read().finally(() => {
      this.#reading = undefined;
    });
    return this.#reading;
  }

  async #read(): Promise<Content> {
    const patience = sleep(patienceMs);
    const { answers } = await this.#hosts.refresh();
    const { sessions, projects } = await this.#stored();
    const isLiveIn = ({ commonDir }: Project): boolean =>
      this.#hosts.live.some(({ status }) => status.common_dir === commonDir);
    const listings = projects.map((project) =>
      this.#watch(project).refresh(isLiveIn(project) ? 0 : projects.length * quietProjectMs),
    );
    const busy = new Set(this.#hosts.live.flatMap(({ status, ids }) => (status.state === "busy" ? ids : [])));
    const summaries = this.#summaries.update(sessions.filter(({ id }) => !busy.has(id)));
    await Promise.race([Promise.all([answers, ...listings, summaries]), patience]);

    const { live, silent, ids } = this.#hosts;
    // A session whose host has not answered yet may well be at work, so its file does not tell its state.
    const hosted = new Set(ids.filter((id) => !silent.has(id)));
    const content: Content = { projects: [], rows: [] };
    for (const project of projects) {
      const { id, name, root, commonDir } = project;
      const { listed } = this.#watch(project);
      const rows = rowsOf({
        project: id,
        live: live.filter(({ status }) => status.common_dir === commonDir),
        silent,
        stored: listed ? sessions.filter((one) => one.common_dir === commonDir && !hosted.has(one.id)) : [],
        proposals: listed?.proposals ?? [],
        lostRuns: listed?.lostRuns ?? new Set(),
        summaryOf: (sessionId) => this.#summaries.of(sessionId),
      });
      content.projects.push({ id, name, root, loading: !listed, problem: listed?.problem });
      content.rows = content.rows.concat(rows);
    }
    return content;
  }

  async #stored(): Promise<{ sessions: SessionInfo[]; projects: Project[] }> {
    const liveIds = this.#hosts.ids.join();
    if (this.#store?.liveIds === liveIds && Date.now() < this.#store.until) return this.#store;
    const projects = await this.dashboard.projects.list();
    const sessions = listSessions(this.dashboard.data);
    this.#store = { liveIds, until: Date.now() + storeTrustedMs, sessions, projects };
    return this.#store;
  }

  #watch(project: Project): ProposalWatch {
    const watch = this.#watches.get(project.root) ?? new ProposalWatch(project, this.dashboard.context.env);
    this.#watches.set(project.root, watch);
    return watch;
  }
}
