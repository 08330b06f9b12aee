/** The overview's topic, and the choices for a new task. */
import { Hono } from "hono";
import { knownAgents } from "../../other-agents/catalogue.ts";
import { fallbackProvider } from "../../settings/gateways.ts";
import { mostAttempts } from "../../settings/table.ts";
import type { Dashboard } from "../dashboard.ts";
import { Overview } from "../overview/overview.ts";

/** What a project's settings choose for a new task, and what else can be chosen. */
export interface TaskOptions {
  model: string | null;
  with: string | null;
  verify: string | null;
  attempts: number;
  most_attempts: number;
  models: string[];
  agents: Array<{ name: string; title: string }>;
}

export function overviewRoutes(dashboard: Dashboard): Hono {
  const overview = new Overview(dashboard);
  // The first listing runs while the browser starts. If it fails, the page is told when it asks.
  overview.read().catch(() => {});
  dashboard.topics.define("overview", (_params, signal) => overview.follow(signal));
  return new Hono().get("/projects/:project/task-options", async (c) => {
    const { settings } = await dashboard.projects.context(c.req.param("project"));
    return c.json<TaskOptions>({
      model: settings.model ?? null,
      with: settings.with ?? null,
      verify: settings.verify ?? null,
      attempts: settings.attempts ?? 1,
      most_attempts: mostAttempts,
      // An entry that names another provider is no value for --model.
      models: (settings.models ?? []).filter((entry) => !fallbackProvider(entry, settings)),
      agents: knownAgents.map(({ name, title }) => ({ name, title })),
    });
  });
}
