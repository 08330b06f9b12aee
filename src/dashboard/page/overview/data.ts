/** The page's copy of the overview. The frame follows it, since the side bar shows a part of it in every view. */
import type { OverviewProject, OverviewUpdate } from "../../overview/overview.ts";
import type { Row } from "../../overview/rows.ts";
import type { ApiError } from "../lib/api.ts";
import { reviewPath, sessionPath } from "../lib/paths.ts";
import { createStore, useStore } from "../lib/store.ts";
import { useStream } from "../lib/stream.ts";

export interface OverviewData {
  projects: OverviewProject[];
  /** Those that wait for an answer come first. Then the newest comes first. */
  rows: Row[];
  error?: ApiError;
}

const overview = createStore<OverviewData | undefined>(undefined);

const rank = ({ state, since, key }: Row): string => `${state === "waiting" ? 1 : 0}${since}${key}`;

function update({ first, projects, rows, removed }: OverviewUpdate): void {
  const replaced = new Set([...removed, ...rows.map(({ key }) => key)]);
  const kept = first ? [] : (overview.get()?.rows.filter(({ key }) => !replaced.has(key)) ?? []);
  overview.set({ projects, rows: [...kept, ...rows].sort((one, other) => (rank(one) < rank(other) ? 1 : -1)) });
}

export const useFollowOverview = (): void =>
  useStream("overview", {}, update, (error) => overview.set({ projects: [], rows: [], error }));

export const useOverview = (): OverviewData | undefined => useStore(overview);

/** A proposal's subject says what was done, which is what a reviewer looks for. */
export const titleOf = ({ state, title, proposal }: Row): string =>
  (state === "ready" && proposal?.subject) || title || "Untitled session";

/** The addresses of a row's session and of its proposal, as far as it has them. */
export const pathsOf = ({ project, session_id, proposal }: Row): string[] => [
  ...(session_id ? [sessionPath(project, session_id)] : []),
  ...(proposal ? [reviewPath(project, proposal.run_id)] : []),
];

/** Where the next thing to do is. */
export const hrefOf = (row: Row): string => pathsOf(row).at(row.state === "ready" ? -1 : 0) ?? "/";

/** A project's name, with the folder above it if another project has the same name. */
export function projectLabel({ id, name, root }: OverviewProject, all: readonly OverviewProject[]): string {
  const isAmbiguous = all.some((other) => other.name === name && other.id !== id);
  return isAmbiguous ? root.split("/").slice(-2).join("/") : name;
}
