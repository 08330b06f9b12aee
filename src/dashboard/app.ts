import { Hono } from "hono";
import type { Gate } from "./access/gate.ts";
import { deviceRoutes, signInRoutes } from "./access/routes.ts";
import type { Dashboard } from "./dashboard.ts";
import { failureOf, HttpError, limitBody } from "./http.ts";
import type { PageFiles } from "./page-files.ts";
import { viewRoutes } from "./routes.ts";
import { streamRoutes } from "./stream.ts";

const maxBodyBytes = 32 * 1024 * 1024;
/** A route may answer with a file from a repository, which must do nothing if it is opened as a page. */
const apiPolicy = "default-src 'none'; frame-ancestors 'none'; sandbox";

function refuseUnknownRoute(): never {
  throw new HttpError(404, "The dashboard has no such route.", "Reload the page.");
}

export function createApp(dashboard: Dashboard, gate: Gate, page: PageFiles): Hono {
  const { policy, build } = page;
  const app = new Hono();
  app.use(async (c, next) => {
    await next();
    const { headers } = c.res;
    const isApi = c.req.path.startsWith("/api/");
    headers.set("content-security-policy", isApi ? apiPolicy : policy);
    headers.set("x-content-type-options", "nosniff");
    headers.set("referrer-policy", "same-origin");
    headers.set("cross-origin-opener-policy", "same-origin");
    headers.set("cross-origin-resource-policy", "same-origin");
    // A run can read the browser's cache on disk.
    if (isApi || !headers.has("cache-control")) headers.set("cache-control", "no-store");
  });
  app.use(gate.refuseForeign);
  app.use("/api/*", gate.requireDevice, limitBody(maxBodyBytes));
  app.get("/api/", (c) => c.json({ device: gate.deviceOf(c)?.id }));
  app.route("/api", deviceRoutes(gate));
  app.route("/api", streamRoutes(dashboard.topics, gate, build));
  for (const routes of viewRoutes) app.route("/api", routes(dashboard));
  app.all("/api/*", refuseUnknownRoute);
  app.route("/", signInRoutes(gate));
  app.route("/", page.routes(gate));
  app.onError((cause, c) => {
    const { status, ...failure } = failureOf(cause);
    return c.json(failure, status);
  });
  return app;
}
