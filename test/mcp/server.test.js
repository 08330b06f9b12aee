import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { linesOf, peerOn, stalls } from "../control/served.js";
import { bash, call, done, until, world } from "../support/index.js";

async function clientOf(w, { args = [], ...options } = {}) {
  const client = new Client({ name: "test", version: "1" }, options);
  const server = {
    command: process.execPath,
    args: [w.bin, "mcp", ...args],
    cwd: w.repo,
    env: w.env,
    stderr: "ignore",
  };
  await client.connect(new StdioClientTransport(server));
  onTestFinished(() => client.close());
  const use = async (name, input, more) => {
    const { isError, structuredContent, content } = await client.callTool({ name, arguments: input }, more);
    return { isError, text: content[0].text, ...structuredContent };
  };
  return { client, use };
}

const sleeps = [call("write", "b.txt", "two\n"), stalls];

test.for([
  ["2025", {}],
  ["2026", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
])("the SDK's client, speaking the protocol of %s, runs a task, reviews it and applies it", async ([year, options]) => {
  const w = await world();
  w.settings({ apply: true, pr: true });
  w.gateway.script = [call("write", "b.txt", "two\n"), done("Add b")];
  const before = w.fingerprint();
  const { client, use } = await clientOf(w, options);
  expect(client.getNegotiatedProtocolVersion()).toContain(year);
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
    "run_task",
    "show_proposal",
    "apply_proposal",
    "start_task",
    "wait_task",
    "cancel_task",
  ]);
  expect((await client.listTools()).tools[0].inputSchema).toMatchObject({
    required: ["task"],
    properties: { task: { description: expect.any(String) } },
  });
  const steps = [];
  const ran = await use(
    "run_task",
    { task: "Add b", verify: "test -f b.txt" },
    { onprogress: (step) => steps.push(step) },
  );
  expect(ran).toMatchObject({ isError: false, status: "proposal", verify: { passed: true }, error: null });
  expect(JSON.parse(ran.text).proposal_ref).toBe(w.proposals()[0]);
  expect(steps.map(({ message }) => message)).toEqual(expect.arrayContaining(["write b.txt", "verify: test -f b.txt"]));
  expect(steps.map(({ progress }) => progress)).toEqual(steps.map((_, at) => at + 1));
  const ref = ran.proposal_ref;
  expect(await use("show_proposal", { ref })).toMatchObject({
    subject: "Add b",
    patch: expect.stringContaining("+two"),
  });
  expect(w.fingerprint()).toEqual(before);
  expect(await use("apply_proposal", { ref, verify: "test ! -e b.txt" })).toMatchObject({
    isError: true,
    exit_code: 6,
  });
  expect(await use("apply_proposal", { ref, only: ["none"] })).toMatchObject({ isError: true, exit_code: 2 });
  expect([(await use("apply_proposal", { ref })).outcome, w.read("b.txt")]).toEqual(["applied", "two\n"]);
});

test("a cancelled task ends as a proposal, and can be followed up", async () => {
  const w = await world();
  w.gateway.script = [...sleeps, call("write", "c.txt", "three\n"), done()];
  const { use } = await clientOf(w);
  const cancel = new AbortController();
  const steps = [];
  const running = use("run_task", { task: "Add b" }, { signal: cancel.signal, onprogress: (step) => steps.push(step) });
  await until(() => w.gateway.requests.length === 2);
  cancel.abort();
  await expect(running).rejects.toThrow();
  await until(() => w.proposals().length > 0);
  expect(await use("show_proposal", { ref: "last" })).toMatchObject({ verdict: "partial" });
  const resume = steps.map(({ message }) => /^session: (\w+)/.exec(message)?.[1]).find(Boolean);
  const followed = await until(async () => {
    const ran = await use("run_task", { task: "Go on", resume });
    return !ran.error?.message.includes("in use") && ran;
  });
  expect(followed.stat).toMatch(/b\.txt.*c\.txt/s);
});

test("a started task outlives the calls that wait for it, and can be cancelled", async () => {
  const w = await world();
  let mayEnd = false;
  w.gateway.script = [
    call("write", "b.txt", "two\n"),
    () => until(() => mayEnd && done("Add b")),
    ...sleeps,
    ...sleeps,
  ];
  const { client, use } = await clientOf(w);
  expect(await use("start_task", { task: "Go on", resume: "none" })).toMatchObject({
    isError: true,
    state: "finished",
  });
  const { task_id, ...started } = await use("start_task", { task: "Add b" });
  expect(started).toMatchObject({ isError: false, state: "running", session_id: expect.any(String) });
  await until(() => w.gateway.requests.length === 2);
  await expect(use("wait_task", { task_id }, { timeout: 100 })).rejects.toThrow("timed out");
  expect(await use("wait_task", { task_id, wait_secs: 0 })).toMatchObject({ state: "running", step: "write b.txt" });
  mayEnd = true;
  const ended = await use("wait_task", { task_id, wait_secs: 600 });
  expect(ended).toMatchObject({
    isError: false,
    state: "finished",
    status: "proposal",
    proposal_ref: w.proposals()[0],
  });
  expect(await use("cancel_task", { task_id })).toEqual(ended);
  expect((await use("wait_task", { task_id: "other" })).error.hint).toContain(task_id);

  const second = await use("start_task", { task: "Add b again" });
  await until(() => w.gateway.requests.length === 4);
  expect(await use("cancel_task", { task_id: second.task_id })).toMatchObject({ state: "finished", exit_code: 130 });
  await use("start_task", { task: "Add b once more" });
  await until(() => w.gateway.requests.length === 6);
  await client.close();
  await until(() => w.proposals().length === 3);
});

test("a client with a short time limit for each call gets the result of a longer task", async () => {
  const w = await world();
  const limit = { timeout: 4000 };
  let isPastLimit = false;
  w.gateway.script = [bash("cp a.txt b.txt"), () => until(() => isPastLimit && done("Add b"))];
  const { use } = await clientOf(w);
  let task = await use("start_task", { task: "Copy a" });
  w.write({ "a.txt": "edited after the start\n" });
  while (task.state === "running") {
    isPastLimit = task.elapsed_secs * 1000 > limit.timeout;
    task = await use("wait_task", { task_id: task.task_id, wait_secs: 0.5 }, limit);
  }
  expect(task).toMatchObject({ isError: false, state: "finished", status: "proposal" });
  expect((await use("show_proposal", { ref: task.proposal_ref })).patch).toMatch(/b\.txt\n@@.*\n\+one\n$/);
});

test("refusals are tool errors that say what to do, and a long patch is cut at a line", async () => {
  const w = await world();
  w.gateway.script = [bash("seq 100000 >a.txt"), done()];
  const { use } = await clientOf(w);
  const { proposal_ref: ref } = await use("run_task", { task: "Count" });
  const shown = await use("show_proposal", { ref });
  expect([shown.patch.length < 50_000, shown.patch.at(-1), shown.note]).toEqual([
    true,
    "\n",
    expect.stringContaining(ref),
  ]);
  w.write({ "a.txt": "mine\n" });
  expect(await use("apply_proposal", { ref })).toMatchObject({ isError: true, exit_code: 4 });
  expect(await use("show_proposal", { ref: "--output=x" })).toMatchObject({ isError: true, exit_code: 64 });
  expect(await use("run_task", { task: " " })).toMatchObject({
    isError: true,
    error: { message: "The task is empty." },
  });
  expect(await use("run_task", { task: "x", verfy: "true" })).toMatchObject({ isError: true });
  await expect(use("run_task", { task: "x".repeat(2 ** 21) })).rejects.toThrow("over the limit of 1.0 MB");
  const tight = await clientOf(w, { args: ["--no-run"] });
  expect((await tight.use("run_task", { task: "x", verify: "true" })).error.message).toContain("runs no command");
  expect([w.read("a.txt"), w.gateway.count]).toEqual(["mine\n", 2]);
});

test.for(["drops", "sends SIGTERM"])("bad lines get errors, and when the client %s the work is saved", async (how) => {
  const w = await world();
  w.gateway.script = [...sleeps];
  const child = w.start(["mcp"], { stdin: "pipe", env: { PROFFER_LOG: "debug" } });
  const peer = peerOn(child.stdout, child.stdin);
  await peer.result("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "t", version: "1" },
  });
  void peer.ask("tools/call", { name: "run_task", arguments: { task: "Add b" } });
  child.stdin.write(`{oops\n${"x".repeat(2 ** 21)}\n`);
  await peer.ask("nothing");
  expect(peer.errors().map(([, code]) => code)).toEqual([-32700, -32600, -32601]);
  await until(() => w.gateway.requests.length === 2);
  if (how === "drops") child.stdin.end();
  else child.kill("SIGTERM");
  const { status, stdout } = await child.finished;
  expect([status, w.git("show", `${w.proposals()[0]}:b.txt`)]).toEqual([0, "two"]);
  expect(new Set(linesOf(stdout).map(({ jsonrpc }) => jsonrpc))).toEqual(new Set(["2.0"]));
});

test("requests that are piped in are answered although stdin ends at once", async () => {
  const w = await world();
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  await w.run([call("write", "b.txt", "two\n"), done()]);
  const apply = { method: "tools/call", params: { name: "apply_proposal", arguments: { ref: "last" } } };
  const requests = [{ method: "initialize", params }, { method: "tools/list" }, apply];
  const input = requests.map((request, id) => JSON.stringify({ jsonrpc: "2.0", id, ...request })).join("\r\n");
  const { status, stdout } = await w.proffer(["mcp"], { input });
  const results = [{}, { tools: Array(6).fill({}) }, { structuredContent: { outcome: "applied" } }];
  expect([status, linesOf(stdout).map(({ result }) => result)]).toMatchObject([0, results]);
});

test("--verbs, -e and --no-extensions hold for a task", async () => {
  const greet = 'export default (p) => p.verb({ name: "greet", about: "Greets", run: () => "Hello." });';
  const w = await world({ files: { "greet.js": greet } });
  w.write({ [`${w.data}/extensions/usual.js`]: 'export default (p) => p.gate(() => "vetoed");' });
  w.gateway.script = [call("greet"), bash("touch b.txt"), done()];
  const { use } = await clientOf(w, { args: ["--verbs", "read,greet", "-e", "greet.js", "--no-extensions"] });
  expect(await use("run_task", { task: "Greet" })).toMatchObject({ status: "clean" });
  expect(w.gateway.requests.at(-1).results).toEqual(["Hello.", expect.stringContaining("not among the --verbs")]);
});
