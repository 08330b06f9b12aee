/** The entry of the confined tool process. */
import { createInterface } from "node:readline";
import { exitCodes, messageOf, ProfferError } from "../base/errors.ts";
import { IndexProcess } from "../code-index/index-process.ts";
import type { Format, Question } from "../code-index/protocol.ts";
import { prepareHome } from "../sandbox/home-mirror.ts";
import { Background } from "./background/background.ts";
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
let running = new AbortController();
let index: IndexProcess | undefined;

async function ask(question: Question, format: Format): Promise<Answer> {
  const location = shared ?? { folder: "/dev/null", embedder: "/dev/null", objectFormat: "sha1" };
  index ??= new IndexProcess({ root: places.root, location, writable: false, ripgrep: await ripgrepPath() }, env);
  return index.request("ask", { question, format }, running.signal);
}

async function answer(call: VerbCall): Promise<Answer> {
  const { control, services = [], args } = call;
  running = new AbortController();
  if (control) return background.control(control, services, running.signal);
  const isCommand = verbNamed(args[0])?.effect === "runs";
  return isCommand ? background.around(services, running.signal, () => runVerb(call)) : runVerb(call);
}

async function runVerb({ args: [name, ...args], number, earlier, preview }: VerbCall): Promise<Answer> {
  const verb = verbNamed(name);
  if (!verb) return { text: `There is no verb ${name}.`, failed: true };
  try {
    return await verb.run(args, { ...places, env, shell, ask, number, earlier, preview, signal: running.signal });
  } catch (error) {
    if (!(error instanceof ProfferError)) return { text: `${name} failed: ${messageOf(error)}`, failed: true };
    const usage = error.exitCode === exitCodes.usage ? `Usage: ${verb.usage}` : "";
    return { text: [error.message, error.hint, usage].filter(Boolean).join("\n"), failed: true };
  }
}

createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const request: ToolRequest = JSON.parse(line);
    if (request.type === "cancel") running.abort();
    else process.stdout.write(`${JSON.stringify({ id: request.id, ...(await answer(request)) })}\n`);
  })
  .on("close", () => process.exit(0));

// Without a launcher, nothing else would stop the running commands.
process.on("exit", () => background.signalAll("SIGKILL"));
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => process.exit(1));
