import type { Context } from "../settings/context.ts";
import type { Projects } from "./projects.ts";
import type { Sessions } from "./sessions.ts";
import type { Topics } from "./topics.ts";

/** What the routes of every view work with. */
export interface Dashboard {
  /** The context of the folder that the command was given in. A project's own comes from `projects`. */
  context: Context;
  /** The real path of the data folder. */
  data: string;
  /** Aborts when the dashboard ends. */
  signal: AbortSignal;
  projects: Projects;
  sessions: Sessions;
  topics: Topics;
}
