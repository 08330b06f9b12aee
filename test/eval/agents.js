// How each agent is given a task. Each returns its figures and its patch. pi's changes are then in the clone, and
// proffer's in a proposal.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { install } from "../peers/peers.js";
import { dummyKey } from "../support/world.js";

/** Runs a program in the clone with the task on stdin, and gives the JSON lines that it prints. */
async function eventsOf(program, args, { world, env, task }) {
  const { status, stdout, stderr } = await new Promise((finish) => {
    const options = { cwd: world.repo, env, maxBuffer: 2 ** 30 };
    const child = execFile(program, args, options, (error, stdout, stderr) =>
      finish({ status: error ? (error.code ?? 1) : 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(task);
  });
  const lines = stdout.split("\n").slice(0, -1);
  return { status, stderr, events: lines.map((line) => JSON.parse(line)) };
}

async function proffer(run) {
  const { world, gateway, bin = world.bin, flags } = run;
  const env = { ...run.env, ...(gateway && { PROFFER_ENDPOINT: gateway.endpoint, PROFFER_API_KEY: dummyKey }) };
  const { events, stderr } = await eventsOf(process.execPath, [bin, "-p", "-", "--json", ...flags], { ...run, env });
  if (events.at(-1)?.type !== "result") throw new Error(`proffer ended without a result: ${stderr}`);
  const { exit_code, turns, usage, cost, patch, proposal_ref } = events.at(-1);
  // A task that no model has worked on says nothing about one.
  if (turns === 0) throw new Error(events.findLast(({ type }) => type === "error")?.message ?? stderr);
  const tokens = Object.values(usage).reduce((sum, count) => sum + count);
  return { figures: { model: events[0].model, exit_code, turns, tokens, cost }, patch, proposal: proposal_ref };
}

/** For each of proffer's wire formats: pi's name for it, and how a full URL of that format ends. */
const piFormats = {
  anthropic: { api: "anthropic-messages", ending: "/messages" },
  openai: { api: "openai-completions", ending: "/chat/completions" },
  responses: { api: "openai-responses", ending: "/responses" },
};

/** The custom provider with which pi reaches the same URL as proffer does. */
function piProvider({ endpoint, api, model }) {
  const url = endpoint.replace(/\/+$/, "");
  const named = Object.values(piFormats).find(({ ending }) => url.endsWith(ending));
  const format = named ?? piFormats[api];
  if (!format) throw new Error(`PROFFER_API must be one of ${Object.keys(piFormats).join(", ")}.`);
  const versioned = named ? url.slice(0, -named.ending.length) : /\/v\d/.test(url) ? url : `${url}/v1`;
  // Anthropic's client adds the version itself.
  const baseUrl = format === piFormats.anthropic ? versioned.replace(/\/v1$/, "") : versioned;
  return { api: format.api, baseUrl, apiKey: dummyKey, models: [{ id: model }] };
}

async function pi(run) {
  const { world, gateway } = run;
  const commands = install();
  const providers = { custom: piProvider(gateway) };
  world.write({ [join(world.home, ".pi/agent/models.json")]: JSON.stringify({ providers }) });
  // pi may need a newer Node, which stays off PATH so that both agents' commands find the same one.
  const node = world.exists(join(commands, "node")) ? join(commands, "node") : process.execPath;
  const args = [join(commands, "pi"), "--offline", "--provider", "custom", "--model", gateway.model, "--mode", "json"];
  const env = Object.fromEntries(Object.entries(run.env).filter(([name]) => !name.startsWith("PROFFER_")));
  const before = treeOf(world);
  const { status, events, stderr } = await eventsOf(node, [...args, "-p"], { ...run, env });
  const replies = events
    .filter(({ type, message }) => type === "message_end" && message.role === "assistant")
    .map(({ message }) => message);
  if (replies.every(({ stopReason }) => stopReason === "error"))
    throw new Error(replies.at(-1)?.errorMessage ?? `pi ended without a reply: ${stderr}`);
  const tokens = replies.reduce((sum, { usage }) => sum + usage.totalTokens, 0);
  const patch = world.exec("git", ["diff", "--binary", before, treeOf(world)]);
  return { figures: { model: gateway.model, exit_code: status, tokens }, patch };
}

/**
 * Records the clone's files as a tree without touching its index. The copy keeps the index's time: with a later one,
 * git would miss an edit of the same size that was made in the second of the checkout.
 */
export const treeOf = (world) =>
  world.sh("cp -p .git/index ../index; export GIT_INDEX_FILE=$PWD/../index; git add -A; git write-tree");

export const agents = { proffer, pi };
