/** `import … from "proffer"`. Implements the API that proffer.d.ts declares. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { ProfferError, toProfferError } from "../base/errors.ts";
import { ifPresent } from "../base/files.ts";
import * as landing from "../operations/landing.ts";
import type { Emit } from "../session/events.ts";
import type { Origin } from "../session/history.ts";
import { landingVerifier } from "../session/landing-verifier.ts";
import * as lifecycle from "../session/one-shot.ts";
import { PromptQueue } from "../session/prompt-queue.ts";
import { Reporter } from "../session/reporter.ts";
import { Session } from "../session/session.ts";
import { type Context, loadContext } from "../settings/context.ts";
import { objectLayer } from "../settings/layers.ts";
import type { Layer } from "../settings/table.ts";
import type * as Api from "./proffer.d.ts";
import { streamed } from "./stream.ts";

export { ProfferError };

const misuse = (message: string): ProfferError => new ProfferError("usage", message, "See docs/reference/library.md.");
const rethrow = (cause: unknown): Promise<never> => Promise.reject(toProfferError(cause));

function textOf(name: string, value: unknown): string {
  if (typeof value !== "string") throw misuse(`${name} must be a string.`);
  return value;
}

function signalOf(value: unknown = new AbortController().signal): AbortSignal {
  if (!(value instanceof AbortSignal)) throw misuse("signal must be an AbortSignal.");
  return value;
}

function placeOf({ cwd = ".", env = process.env }: Api.Place): Pick<Context, "cwd" | "env"> {
  const folder = resolve(textOf("cwd", cwd));
  if (!ifPresent(() => statSync(folder))?.isDirectory()) throw misuse(`cwd must be a folder, and ${folder} is none.`);
  return { cwd: folder, env: { ...env } };
}

function contextOf({ cwd, env, resume, fork, ...settings }: Api.SessionOptions): Context & { origin: Origin } {
  const place = placeOf({ cwd, env });
  const unknown: string[] = [];
  const given = objectLayer(settings satisfies Layer, () => "options", unknown);
  // A misspelt `readOnly` must not pass as a remark.
  if (unknown[0]) throw misuse(unknown[0]);
  if (resume !== undefined && fork !== undefined) throw misuse("Give resume or fork, not both.");
  const kind = fork === undefined ? "resume" : "fork";
  const id = fork ?? resume;
  const origin: Origin = id === undefined ? { kind: "new" } : { kind, id: textOf(kind, id) };
  return { ...loadContext({ ...given, json: true }, place.cwd, place.env), origin };
}

export const run: typeof Api.run = (options) =>
  streamed((emit) => {
    if (typeof options !== "object" || !options) throw misuse('run takes an object, such as { task: "…" }.');
    const { task, signal, ...rest } = options;
    return lifecycle.run({ task: textOf("task", task), signal: signalOf(signal), ...contextOf(rest), emit });
  });

async function open(options: Api.SessionOptions): Promise<Api.Session> {
  const context = contextOf(options);
  let listener: Emit | undefined;
  const reporter = new Reporter(context, (event) => listener?.(event));
  // What opening the session says goes to the first prompt.
  const release = reporter.hold();
  const session = await Session.open({ ...context, mode: "serve", title: "", signal: signalOf() }, reporter);
  const queue = new PromptQueue(session);
  let closed: Promise<void> | undefined;
  return {
    id: session.id,
    prompt: (task, { signal } = {}) =>
      streamed((emit) => {
        if (closed) throw misuse("The session is closed.");
        const onStart = (): void => {
          listener = emit;
          release();
        };
        return queue.send({ task: textOf("task", task), signal: signalOf(signal), onStart }).result;
      }, session.id),
    close: () => {
      closed ??= queue.stop().then(async () => void (await session.close()));
      return closed;
    },
  };
}

export const openSession: typeof Api.openSession = (options = {}) => open(options).catch(rethrow);

function pathsOf(name: string, value: unknown = []): string[] {
  if (!Array.isArray(value)) throw misuse(`${name} must be a list of paths.`);
  return value.map((path) => textOf(`Each of ${name}`, path));
}

async function apply(options: Api.ApplyOptions): Promise<Api.Applied> {
  const { ref, strict, threeWay, check, commit, only, except, verify, cwd, env, ...rest } = options;
  if (Object.keys(rest).length > 0) {
    throw misuse(
      "applyProposal takes { ref, only, except, commit, verify, strict, threeWay, check, cwd, env } and no more.",
    );
  }
  const place = placeOf({ cwd, env });
  const verifier =
    verify === undefined
      ? undefined
      : landingVerifier(textOf("verify", verify), loadContext({}, place.cwd, place.env), () => {});
  const applied = await landing.applyProposal({
    ...{ ref: textOf("ref", ref), only: pathsOf("only", only), except: pathsOf("except", except) },
    ...{ strict, threeWay, check, commit, verifier, ...place },
  });
  const { outcome, files, rejected, install } = applied;
  return {
    ...{ ref: applied.ref, outcome, files },
    ...("commit" in applied && { commit: applied.commit }),
    ...(rejected && { rejected }),
    ...(install && { install }),
  };
}

export const applyProposal: typeof Api.applyProposal = (options) => apply(options).catch(rethrow);
