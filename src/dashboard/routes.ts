import type { Hono } from "hono";
import type { Dashboard } from "./dashboard.ts";
import { overviewRoutes } from "./routes/overview.ts";
import { projectRoutes } from "./routes/projects.ts";
import { reviewRoutes } from "./routes/review.ts";
import { sessionRoutes } from "./routes/session.ts";
import { usageRoutes } from "./routes/usage.ts";

/** The routes of each view. Their paths are below /api, where only a device that is signed in gets an answer. */
export const viewRoutes: ReadonlyArray<(dashboard: Dashboard) => Hono> = [
  projectRoutes,
  overviewRoutes,
  usageRoutes,
  reviewRoutes,
  sessionRoutes,
];
