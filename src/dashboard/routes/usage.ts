import { Hono } from "hono";
import { usageTable } from "../../sessions/usage.ts";
import type { Dashboard } from "../dashboard.ts";

export function usageRoutes({ data }: Dashboard): Hono {
  return new Hono().get("/usage", async (c) => c.json(await usageTable(data)));
}
