/** The web application. It is a bundle of its own, which only `proffer dashboard` loads. */
import type { RequestListener } from "node:http";
import { resolve } from "node:path";
import { getRequestListener } from "@hono/node-server";
import type { Context } from "../settings/context.ts";
import { Devices } from "./access/devices.ts";
import { Gate } from "./access/gate.ts";
import { createApp } from "./app.ts";
import { PageFiles } from "./page-files.ts";
import { Projects } from "./projects.ts";
import { Sessions } from "./sessions.ts";
import { Topics } from "./topics.ts";

interface Options {
  context: Context;
  data: string;
  port: number;
  host: string | undefined;
  signal: AbortSignal;
}

/** Sessions and steps start in their checkouts, where a relative path would name a folder of the project's. */
function withAbsoluteHome(context: Context): Context {
  const { env, cwd } = context;
  return env.PROFFER_HOME ? { ...context, env: { ...env, PROFFER_HOME: resolve(cwd, env.PROFFER_HOME) } } : context;
}

export async function createListener(options: Options): Promise<{ listener: RequestListener; secret: string }> {
  const { data, port, host, signal } = options;
  const context = withAbsoluteHome(options.context);
  const projects = await Projects.around(context);
  const sessions = new Sessions(context, data, projects);
  const gate = new Gate(new Devices(data, context.env), port, host);
  const app = createApp({ context, data, signal, projects, sessions, topics: new Topics() }, gate, new PageFiles());
  return { listener: getRequestListener(app.fetch), secret: gate.secret };
}
