import { Hono } from "hono";
import * as z from "zod";
import type { Dashboard } from "../dashboard.ts";
import { bodyOf } from "../http.ts";

const text = z.string().optional();
const newTask = z.object({ task: z.string(), model: text, with: text, verify: text, attempts: z.number().optional() });

export function projectRoutes({ projects, sessions }: Dashboard): Hono {
  return new Hono()
    .get("/projects", async (c) => c.json({ projects: await projects.list() }))
    .post("/projects/:project/sessions", async (c) =>
      c.json(await sessions.start(c.req.param("project"), await bodyOf(c, newTask))),
    );
}
