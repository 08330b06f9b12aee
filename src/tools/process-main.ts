/** The entry of the confined tool process. */

import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { exitCodes, messageOf, ProfferError } from "../base/errors.ts";
import { keepEngineLean } from "../base/lean-engine.ts";
import { IndexProcess } from "../code-index/index-process.ts";
import type { Format, IndexRequests, Question } from "../code-index/protocol.ts";
import { prepareHome } from "../sandbox/home-mirror.ts";
import { Background } from "./background/background.ts";
import { NeedsApproval } from "./permissions.ts";
import type { ToolRequest, ToolSetup, VerbCall } from "./protocol.ts";
import { ripgrepPath } from "./ripgrep.ts";
import { Shell } from "./shell/shell.ts";
import type { Answer } from "./verb.ts";
import { verbNamed } from "./verb-table.ts";

const { nodeOptions, index: shared, home, variables, ...places }: ToolSetup = JSON.parse(process.argv[2] ?? "");
const env = { ...process.env, NODE_OPTIONS: nodeOptions, ...variables, PWD: places.root };
const shell = new Shell(places, env);
if (home) prepareHome(home);
const background = new Background(shell, places.root, env);
/** Calls that only read run side by side. */
const running = new Map<number, AbortController>();
let index: IndexProcess | undefined;
let lastQuestion: Promise<unknown> = Promise.resolve();

/** The index takes one question at a time. */
function askIndex(request: IndexRequests["ask"]["with"], signal: AbortSignal): Promise<Answer> {
  const answered = lastQuestion.then(async () => {
    const location = shared ?? { folder: "/dev/null", embedder: "/dev/null", objectFormat: "sha1" };
    index ??= new IndexProcess({ root: places.root, location, writable: false, ripgrep: await ripgrepPath() }, env);
    return index.request("ask", request, signal);
  });
  lastQuestion = Promise.allSettled([answered]);
  return answered;
}

function tryToWrite(path: string): string[] {
  try {
    writeFileSync(path, "");
    return [];
  } catch (error) {
    return [messageOf(error)];
  }
}

async function answer(call: VerbCall, signal: AbortSignal): Promise<Answer> {
  const { control, services = [], args } = call;
  if (call.tryToWrite) return { text: call.tryToWrite.flatMap(tryToWrite).join("\n") };
  if (call.attached) return (await import("./shell/attached.ts")).runAttached(call.attached, places.root, env, signal);
  void keepEngineLean();
  if (control) return background.control(control, call, signal);
  const isCommand = verbNamed(args[0])?.effect === "runs";
  return isCommand ? background.around(services, signal, () => runVerb(call, signal)) : runVerb(call, signal);
}

async function runVerb({ args: [name, ...args], ...call }: VerbCall, signal: AbortSignal): Promise<Answer> {
  const verb = verbNamed(name);
  if (!verb) return { text: `There is no verb ${name}.`, failed: true };
  try {
    const ask = (question: Question, format: Format): Promise<Answer> =>
      askIndex({ question, format, guard: call.guard }, signal);
    return await verb.run(args, { ...places, ...call, env, shell, ask, signal });
  } catch (error) {
    if (error instanceof NeedsApproval) return { text: error.message, failed: true, asks: error.rule.text };
    if (!(error instanceof ProfferError)) return { text: `${name} failed: ${messageOf(error)}`, failed: true };
    const usage = error.exitCode === exitCodes.usage ? `Usage: ${verb.usage}` : "";
    return { text: [error.message, error.hint, usage].filter(Boolean).join("\n"), failed: true };
  }
}

createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const request: ToolRequest = JSON.parse(line);
    const { id } = request;
    if (request.type === "cancel") return running.get(id)?.abort();
    const cancellation = new AbortController();
    running.set(id, cancellation);
    const sendTail = (tail: string): void => {
      // While the host is not reading, newer output replaces this anyway.
      if (process.stdout.writableLength === 0) process.stdout.write(`${JSON.stringify({ id, tail })}\n`);
    };
    shell.onTail = request.live ? sendTail : undefined;
    process.stdout.write(`${JSON.stringify({ id, ...(await answer(request, cancellation.signal)) })}\n`);
    running.delete(id);
  })
  .on("close", () => process.exit(0));

// Without a launcher, nothing else would stop the running commands.
process.on("exit", () => background.signalAll("SIGKILL"));
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => process.exit(1));
