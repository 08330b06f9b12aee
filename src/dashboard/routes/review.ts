/** The Review view's routes. */
import { extname } from "node:path";
import { Hono } from "hono";
import * as z from "zod";
import { ProfferError } from "../../base/errors.ts";
import { attempt } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { Client } from "../../control/client.ts";
import { askToHandOver } from "../../control/hand-over.ts";
import { liveSession } from "../../control/live-sessions.ts";
import type { LiveSession } from "../../operations/inbox.ts";
import { attemptsAt, contentOf, readReview, type Standing, standingOf } from "../../operations/review.ts";
import { flagsToResume } from "../../session/repeated-flags.ts";
import { promptFrom } from "../../session/review/comments.ts";
import { readRecords } from "../../sessions/reader.ts";
import { findSession } from "../../sessions/store.ts";
import { loadContext } from "../../settings/context.ts";
import type { Layer } from "../../settings/table.ts";
import type { Dashboard } from "../dashboard.ts";
import { bodyOf } from "../http.ts";
import { imageTypes } from "../review/image-types.ts";
import { runStep } from "../review/steps.ts";
import { followUp } from "../sessions.ts";

export interface ReviewStanding extends Standing {
  /** Null unless the proposal's session is open. */
  session_state: LiveSession["state"] | null;
}

const toggle = z.boolean().optional();
const stepBody = z.object({
  commit: z.string(),
  step: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("apply"), pick: z.array(z.string()).optional(), threeWay: toggle, andCommit: toggle }),
    z.object({ kind: z.literal("publish"), draft: toggle, pushOnly: toggle, pushHistory: toggle }),
    z.object({ kind: z.literal("resolve") }),
    z.object({ kind: z.literal("undo") }),
    z.object({ kind: z.literal("drop") }),
  ]),
});

const line = z.object({
  ...{ sign: z.enum(["+", "-", " "]), text: z.string() },
  ...{ number: z.int(), oldNumber: z.int(), newNumber: z.int() },
});
const commentsBody = z.object({
  comments: z.array(z.object({ path: z.string(), lines: z.array(line), text: z.string().trim().min(1) })).min(1),
});

export function reviewRoutes({ projects, sessions, data }: Dashboard): Hono {
  const routes = new Hono();

  /** Gets the session from its process, because `resolve` runs in that session and needs its lock. */
  async function freeSession(id: string | null): Promise<void> {
    if (!id) return;
    await askToHandOver(data, id).catch(({ message, hint }: ProfferError) => {
      throw new ProfferError("refused", message, hint);
    });
    const live = await liveSession(data, id);
    if (live?.front_end === "ui")
      throw new ProfferError("refused", "Its session is open in the terminal UI.", "Type /resolve there.");
    if (live?.front_end === "headless")
      throw new ProfferError("refused", "The agent is still at work on it.", "Wait for that, or interrupt it.");
  }

  /**
   * Repeats the flags of the session's last run, so that a click on the page lifts no restriction. `--base` is dropped
   * because the merge is with the checkout. `apply` and `pr` are off, so that the user reviews the result first.
   */
  async function flagsToResolve(id: string | null, cwd: string, env: Env): Promise<Layer> {
    const session = id && attempt(() => findSession(data, id));
    const flags = session ? flagsToResume(session.id, await readRecords(session.path), { cwd, env }) : {};
    return { ...flags, base: undefined, apply: false, pr: false };
  }

  routes.get("/p/:project/r/:run", async (c) => {
    const { project, run } = c.req.param();
    const { commit, since } = c.req.query();
    return c.json(await readReview(await projects.context(project), { ref: run, commit, since }));
  });

  routes.get("/p/:project/r/:run/standing", async (c) => {
    const standing = await standingOf(await projects.context(c.req.param("project")), c.req.param("run"));
    const live = standing.session_id ? await liveSession(data, standing.session_id) : undefined;
    return c.json({ ...standing, session_state: live?.state ?? null } satisfies ReviewStanding);
  });

  routes.get("/p/:project/r/:run/attempts", async (c) =>
    c.json(await attemptsAt(await projects.context(c.req.param("project")), c.req.param("run"))),
  );

  // An SVG cannot run scripts in an <img>. It could if opened by its address, so the header makes that a download.
  routes.get("/p/:project/blobs/:oid", async (c) => {
    const content = await contentOf(await projects.context(c.req.param("project")), c.req.param("oid"));
    const type = imageTypes.get(extname(c.req.query("name") ?? "").toLowerCase());
    if (!type) return c.json({ text: content.toString() });
    return c.body(new Uint8Array(content), 200, { "Content-Type": type, "Content-Disposition": "attachment" });
  });

  routes.post("/p/:project/r/:run/steps", async (c) => {
    const { step, commit } = await bodyOf(c, stepBody);
    const context = await projects.context(c.req.param("project"));
    const { ref, checkout, session_id, ...standing } = await standingOf(context, c.req.param("run"));
    if (step.kind !== "undo" && standing.commit !== commit) {
      const message = "Nothing was done: the proposal has changed since you saw it.";
      throw new ProfferError("refused", message, "Review the newer version first.");
    }
    const given = step.kind === "resolve" ? await flagsToResolve(session_id, checkout, context.env) : {};
    if (step.kind === "resolve") await freeSession(session_id);
    return c.json(await runStep({ step, ref, commit, context: loadContext(given, checkout, context.env) }));
  });

  routes.post("/p/:project/r/:run/comments", async (c) => {
    const text = promptFrom((await bodyOf(c, commentsBody)).comments);
    const { session_id } = await standingOf(await projects.context(c.req.param("project")), c.req.param("run"));
    if (!session_id)
      throw new ProfferError("refused", "The proposal has no session.", "Copy the comments into a new task.");
    await sessions.resume(session_id);
    await Client.with(data, session_id, (client) => client.ask("send", { ...followUp, text }));
    return c.json({ session_id });
  });

  return routes;
}
