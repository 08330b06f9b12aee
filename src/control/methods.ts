/** The host's side of one connection. */
import type { Writable } from "node:stream";
import * as z from "zod";
import { inBackground } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { errorCodes, failure, type Message, readMessages, rpcErrorOf } from "../rpc/json-rpc.ts";
import type { Controls } from "./controls.ts";
import type { Host } from "./host.ts";
import { Outbox } from "./outbox.ts";
import type { Answers } from "./protocol.ts";
import { maxImages, Uploads } from "./uploads.ts";

type Method = (params: unknown, host: Host, connection: Connection) => unknown;

/** While a client has this many unread answers, the host reads no more of its requests. */
const maxUnsentAnswers = 64;

function method<Shape extends z.ZodRawShape>(
  shape: Shape,
  act: (params: z.infer<z.ZodObject<Shape>>, host: Host, connection: Connection) => unknown,
): Method {
  return (params, host, connection) => {
    const { data, error } = z.object(shape).safeParse(params ?? {});
    if (data) return act(data, host, connection);
    const faults = error?.issues.map(({ path, message }) => `${path.join(".") || "params"}: ${message}`);
    throw new ProfferError(
      "usage",
      `${faults?.join("; ")}.`,
      `It takes: ${Object.keys(shape).join(", ") || "nothing"}.`,
    );
  };
}

const toggle = z.boolean().default(false);
const label = z.string().regex(/^(?=.*\S)\P{C}{1,64}$/u, "must be one line of 1 to 64 characters");

const prompt = {
  text: z.string(),
  source: label.default("remote"),
  wait: toggle,
  images: z.array(z.int()).max(maxImages).default([]),
  hold_questions: toggle,
  sync: toggle,
};

/** Returns the host's controls if they have this method, and otherwise throws an error that says what works instead. */
function controlsWith<Name extends keyof Controls>(
  name: Name,
  { controls }: Host,
): Controls & Required<Pick<Controls, Name>> {
  if (controls[name]) return controls as Controls & Required<Pick<Controls, Name>>;
  const owner = controls.frontEnd === "ui" ? "is open in the terminal UI" : "is a `-p` run";
  const hint = "It takes status, attach, send --steer and interrupt. For the rest, use `proffer agent serve`.";
  throw new ProfferError("usage", `The session ${owner}, which does not take "${name}".`, hint);
}

const methods: Record<keyof Answers, Method> = {
  status: method({}, (_, host) => host.status),
  send: method(prompt, ({ text, source, wait, images, hold_questions, sync }, host, { uploads }) => {
    const extras = { attachments: uploads.take(images), holdsQuestions: hold_questions, sync };
    const { finished, ...sent } = controlsWith("send", host).send({ task: text, source, ...extras });
    return wait ? finished : sent;
  }),
  steer: method(prompt, ({ text, source, wait, images, hold_questions, sync }, host, { uploads }) => {
    const extras = { attachments: uploads.take(images), holdsQuestions: hold_questions, sync };
    if (!text.trim()) throw new ProfferError("usage", "The steering message is empty.", "Say what to do.");
    const { finished, ...steered } = host.controls.steer(text, source, extras);
    inBackground(finished);
    return wait ? finished : steered;
  }),
  sync: method({}, (_, host) => controlsWith("sync", host).sync()),
  rewind: method({ to: z.string().optional() }, ({ to }, host) => {
    const controls = controlsWith("rewind", host);
    return to === undefined ? { points: host.session.rewindPoints() } : controls.rewind(to);
  }),
  answer: method(
    { question_id: z.number(), yes: z.boolean().optional(), value: z.string().optional() },
    ({ question_id, ...answer }, host) => {
      if (answer.yes === undefined && answer.value === undefined)
        throw new ProfferError("usage", "The answer has neither `yes` nor `value`.", "Give one of them.");
      return { answered: controlsWith("answer", host).answer(question_id, answer) };
    },
  ),
  attach: method(
    { since_start: toggle, questions: toggle, brief: toggle },
    ({ since_start, questions, brief }, host, { outbox }) => {
      if (questions) controlsWith("answer", host);
      outbox.answersQuestions ||= questions;
      const skipped = since_start && brief ? host.spans.replaced(host.session.history.records.length) : [];
      outbox.attach(since_start ? 0 : host.log.size, skipped);
      return host.status;
    },
  ),
  interrupt: method({ clear: toggle }, ({ clear }, host) => host.controls.interrupt(clear)),
  jobs: method({}, async (_, host) => ({ jobs: await host.session.jobs.list() })),
  job: method({ job_id: z.string(), from: z.int().min(0).default(0) }, ({ job_id, from }, host) =>
    host.session.jobs.read(job_id, from),
  ),
  steer_job: method({ job_id: z.string(), text: z.string() }, async ({ job_id, text }, host) => {
    await host.session.jobs.steer(job_id, text);
    return { steered: true };
  }),
  stop_job: method({ job_id: z.string() }, async ({ job_id }, host) => {
    await host.session.jobs.stop(job_id);
    return { stopped: true };
  }),
  upload: method({ data: z.base64(), upload_id: z.int().optional() }, ({ data, upload_id }, _, { uploads }) => ({
    upload_id: uploads.add(Buffer.from(data, "base64"), upload_id),
  })),
  quit: method({}, (_, host) => {
    controlsWith("quit", host).quit("a client asked it to quit");
    return host.closed.then(() => host.status);
  }),
  hand_over: method({}, async (_, { controls }) => ({
    obstacle: controls.handOver ? await controls.handOver() : "served",
  })),
};

export class Connection {
  readonly outbox: Outbox;
  readonly uploads = new Uploads();
  readonly #unanswered = new Set<Promise<void>>();

  constructor(
    private readonly host: Host,
    output: Writable,
  ) {
    this.outbox = new Outbox(output, host.log);
    if (!output.destroyed) host.outboxes.add(this.outbox);
    output.on("close", () => {
      host.outboxes.delete(this.outbox);
      host.stopAsking(this.outbox);
    });
  }

  /** Handles requests in order until the input ends. A request that waits does not delay the next. */
  async listenTo(input: AsyncIterable<Buffer>): Promise<void> {
    for await (const incoming of readMessages(input)) {
      if ("refusal" in incoming) this.outbox.answer(incoming.refusal);
      else if (incoming.message.method !== undefined) {
        const answered: Promise<void> = this.#answer(incoming.message).finally(() => this.#unanswered.delete(answered));
        this.#unanswered.add(answered);
      }
      if (this.outbox.unsentAnswers > maxUnsentAnswers) await this.outbox.emptied();
    }
    this.host.stopAsking(this.outbox);
  }

  /** Resolves once every request so far is answered and all output is written to the stream. */
  async settled(): Promise<void> {
    await Promise.all(this.#unanswered);
    await this.outbox.emptied();
  }

  async #answer({ id, method: name = "", params }: Message): Promise<void> {
    const reply = (message: Message): void => void (id === undefined || this.outbox.answer(message));
    if (!Object.hasOwn(methods, name)) {
      const message = `There is no method "${oneLine(name, 60)}". There are: ${Object.keys(methods).join(", ")}.`;
      return reply(failure(id ?? null, { code: errorCodes.unknownMethod, message }));
    }
    try {
      const result = methods[name as keyof Answers](params, this.host, this);
      reply({ jsonrpc: "2.0", id, result: result instanceof Promise ? await result : result });
    } catch (cause) {
      reply(failure(id ?? null, rpcErrorOf(cause)));
    }
  }
}
