/** The Session view. Every action is a request to the session's own process. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Context, Hono } from "hono";
import * as z from "zod";
import { withTimeout } from "../../base/concurrency.ts";
import { ProfferError } from "../../base/errors.ts";
import { imageTypeOf, maxImageBytes } from "../../base/images.ts";
import { byteSize } from "../../base/text.ts";
import { Client } from "../../control/client.ts";
import type { Answers } from "../../control/protocol.ts";
import { maxImages } from "../../control/uploads.ts";
import type { SessionRecord } from "../../sessions/records.ts";
import { subagentsFolder } from "../../sessions/store.ts";
import type { Dashboard } from "../dashboard.ts";
import { bodyOf } from "../http.ts";
import { viewFile } from "../session/files.ts";
import { RecordFeed } from "../session/record-feed.ts";
import type { JobView } from "../session/shapes.ts";
import { Transcript } from "../session/transcript.ts";
import { type Watch, Watches } from "../session/watch.ts";
import { followUp } from "../sessions.ts";

const patienceMs = 20_000;
const maxJobEntries = 200;

const messageSchema = z.object({
  text: z.string().regex(/\S/, "must not be empty"),
  steer: z.boolean().default(false),
  images: z.array(z.string()).max(maxImages).default([]),
});

const answerSchema = z.object({
  question_id: z.number(),
  seen: z.object({ text: z.string(), diff: z.string().optional() }),
  yes: z.boolean().optional(),
  value: z.string().optional(),
});

const noSuch = (what: string): ProfferError =>
  new ProfferError("noProposal", `There is no such ${what}.`, "Reload the page.");

function checkedImage(base64: string): Buffer {
  const bytes = Buffer.from(base64, "base64");
  if (imageTypeOf(bytes) && bytes.length <= maxImageBytes) return bytes;
  const hint = `Attach a PNG, JPEG, GIF or WebP file of up to ${byteSize(maxImageBytes)}.`;
  throw new ProfferError("usage", "An attachment is too large, or is not an image.", hint);
}

/** `name` is the id of a record and the number of one of its parts. */
function imageIn(records: readonly SessionRecord[], name: string): Buffer | undefined {
  const [recordId, at] = name.split(".");
  const record = records.find(({ id }) => id === recordId);
  if (record?.type !== "message" || record.message.role === "assistant") return undefined;
  const part = record.message.role === "tool" ? record.message.image : record.message.content[Number(at)];
  return part && "data" in part ? Buffer.from(part.data, "base64") : undefined;
}

/** The type comes from the bytes, so that nothing is ever served as a page or as SVG. */
function showImage(c: Context, bytes: Buffer | undefined): Response {
  const type = bytes && imageTypeOf(bytes);
  if (!bytes || !type) throw noSuch("image");
  return c.body(new Uint8Array(bytes), 200, { "content-type": type });
}

export function sessionRoutes(dashboard: Dashboard): Hono {
  const watches = new Watches(dashboard.data);

  const connected = <T>(id: string, work: (client: Client) => Promise<T>): Promise<T> =>
    Client.with(dashboard.data, id, work, withTimeout(dashboard.signal, patienceMs));
  const ask = <Name extends keyof Answers>(id: string, method: Name, params?: object): Promise<Answers[Name]> =>
    connected(id, (client) => client.ask(method, params));

  /** A running job is known to the host alone. A subagent that has ended has a record, with its whole results. */
  async function viewJob({ id, info, state }: Watch, job_id: string): Promise<JobView> {
    const job = state.jobs.find((one) => one.job_id === job_id);
    if (!job || /[/\0]/.test(job_id)) throw noSuch("job");
    const path = info && join(subagentsFolder(info.path), `${job_id}.jsonl`);
    let [transcript, output] = [new Transcript(), ""];
    if (job.state !== "running" && path && existsSync(path)) {
      const feed = new RecordFeed(path);
      await feed.giveUpTo(Number.POSITIVE_INFINITY);
      transcript = feed.transcript;
    } else if (state.live) {
      for (let from = 0, last = -1; from > last; ) {
        const content = await ask(id, "job", { job_id, from });
        for (const event of content.events) transcript.hear(event);
        [last, from, output] = [from, content.next, content.output];
      }
    }
    const from = Math.max(0, transcript.entries.length - maxJobEntries);
    // The route for images knows only the session's own records.
    return { from, entries: transcript.entries.slice(from).map((entry) => ({ ...entry, images: [] })), output };
  }

  dashboard.topics.define("session", async function* ({ id = "" }, signal) {
    const { watch, release } = watches.take(id);
    try {
      yield* watch.updates(signal);
    } finally {
      release();
    }
  });

  const routes = new Hono();
  const session = routes.basePath("/sessions/:id");

  session.get("/entries", async (c) => {
    const end = Math.max(0, Math.trunc(Number(c.req.query("before"))) || 0);
    return c.json(await watches.using(c.req.param("id"), (watch) => watch.before(end)));
  });
  session.get("/entries/:key", async (c) => {
    const { id, key } = c.req.param();
    const entry = await watches.using(id, ({ transcript }) => transcript.entries.find((one) => one.key === key));
    if (!entry) throw noSuch("entry");
    return c.json(entry);
  });
  session.get("/images/:name", async (c) => {
    const { id, name } = c.req.param();
    return showImage(c, await watches.using(id, ({ feed }) => imageIn(feed.records, name)));
  });
  session.get("/files", async (c) => {
    const { path = "", raw } = c.req.query();
    const { image, ...view } = await watches.using(c.req.param("id"), (watch) =>
      viewFile(watch, path, dashboard.context),
    );
    return raw === undefined ? c.json(view) : showImage(c, image);
  });
  session.get("/jobs/:job", async (c) => {
    const { id, job } = c.req.param();
    return c.json(await watches.using(id, (watch) => viewJob(watch, job)));
  });

  session.post("/send", async (c) => {
    const id = c.req.param("id");
    const { text, steer, images } = await bodyOf(c, messageSchema);
    const pictures = images.map(checkedImage);
    await dashboard.sessions.resume(id);
    const sent = await connected(id, async (client) => {
      const uploaded: number[] = [];
      for (const picture of pictures) uploaded.push(await client.upload(picture));
      return client.ask(steer ? "steer" : "send", { ...followUp, text, images: uploaded });
    });
    return c.json(sent);
  });
  session.post("/interrupt", async (c) => {
    const params = await bodyOf(c, z.object({ clear: z.boolean().default(false) }));
    return c.json(await ask(c.req.param("id"), "interrupt", params));
  });
  session.post("/answer", async (c) => {
    const { seen, ...answer } = await bodyOf(c, answerSchema);
    const answered = await connected(c.req.param("id"), async (client) => {
      // Each process counts its questions from 1, so a page that is behind may show another one with this number.
      const open = (await client.ask("status")).questions.find(({ question_id }) => question_id === answer.question_id);
      return open?.text === seen.text && open.diff === seen.diff ? client.ask("answer", answer) : { answered: false };
    });
    return c.json(answered);
  });
  session.post("/quit", async (c) => c.json({ state: (await ask(c.req.param("id"), "quit")).state }));
  session.post("/jobs/:job/steer", async (c) => {
    const { id, job } = c.req.param();
    const { text } = await bodyOf(c, z.object({ text: z.string() }));
    return c.json(await ask(id, "steer_job", { job_id: job, text }));
  });
  session.post("/jobs/:job/stop", async (c) => {
    const { id, job } = c.req.param();
    return c.json(await ask(id, "stop_job", { job_id: job }));
  });
  return routes;
}
