import { execFile } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { linesOf } from "../control/served.js";
import { call, done, dummyKey, projectRoot, refuse, say, until, world } from "../support/index.js";
import { choose, editor, faultsOf } from "./host.js";

const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("acpx completes a task, and with --deny-all changes nothing", async () => {
  const w = await world();
  const acpx = (...flags) => {
    w.gateway.script = [call("write", "b.txt", "two\n"), say("Wrote it.")];
    const agent = `"${process.execPath}" "${w.bin}" agent stdio`;
    const args = [join(projectRoot, "node_modules/acpx/dist/cli.js"), "--agent", agent, ...flags, "exec", "Add b"];
    return promisify(execFile)(process.execPath, args, { cwd: w.repo, env: w.env }).catch((failed) => failed);
  };
  await acpx("--deny-all");
  expect([w.exists("b.txt"), w.gateway.requests[1].result]).toEqual([false, expect.stringContaining("did not allow")]);
  const { stdout } = await acpx("--approve-all", "--format", "json");
  expect([w.read("b.txt"), linesOf(stdout).at(-1).result]).toEqual(["two\n", { stopReason: "end_turn" }]);
});

test("the check against the schema finds a wrong message", () => {
  const update = { sessionUpdate: "tool_call", toolCallId: "1" };
  expect(faultsOf({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s", update } })).not.toEqual([]);
  expect(faultsOf({ jsonrpc: "2.0", id: 1, result: { stopReason: "done" } }, "session/prompt")).not.toEqual([]);
});

test("sessions are in the shared store: list, load with a replay, resume without, and close", async () => {
  const w = await world();
  const { result } = await w.run([call("write", "b.txt", "two\n"), done()], { task: "From the command line" });
  w.gateway.script = [call("read", "a.txt"), say(`It says one, ${dummyKey}.`), say("Again."), say("Seen.")];
  const first = await editor(w);
  const sessionId = await first.open();
  await first.prompt(sessionId, "What is in a?");
  const second = await editor(w);
  const opening = { sessionId, cwd: w.repo, mcpServers: [] };
  expect((await second.ask("session/load", opening)).error.message).toContain("in use by another process");
  await first.result("session/close", { sessionId });
  await expect(first.prompt(sessionId)).rejects.toThrow("not found");

  for (const filter of [{}, { cwd: w.repo }]) {
    expect((await second.result("session/list", filter)).sessions).toMatchObject([
      { sessionId, cwd: w.repo, title: "What is in a?" },
      { sessionId: result.session_id, title: "From the command line" },
    ]);
  }
  expect((await second.result("session/list", { cwd: w.home })).sessions).toEqual([]);
  await second.result("session/load", opening);
  expect(second.updates().filter(({ sessionUpdate }) => sessionUpdate !== "available_commands_update")).toMatchObject([
    { sessionUpdate: "user_message_chunk", content: { text: "What is in a?" } },
    { sessionUpdate: "tool_call", title: "read a.txt" },
    { sessionUpdate: "tool_call_update", status: "completed" },
    { sessionUpdate: "agent_message_chunk" },
  ]);
  await second.prompt(sessionId, "And now?");
  expect(w.gateway.requests.at(-1).said).toEqual(["What is in a?", "And now?"]);
  expect(first.child.output.stdout + second.child.output.stdout).not.toContain(dummyKey);

  await first.result("session/resume", { sessionId: result.session_id, cwd: w.repo });
  expect(first.updates("user_message_chunk")).toEqual([]);
  await first.prompt(result.session_id);
  expect(w.gateway.requests.at(-1).said.at(-1)).toContain("lacks your earlier changes");
});

test("the model is a config option, and older hosts set it with session/set_model", async () => {
  const w = await world({ files: null, gateway: { models: [{ id: "scripted" }, { id: "other" }] } });
  w.gateway.script = () => say("Hello.");
  const host = await editor(w);
  const { sessionId, configOptions } = await host.result("session/new", { cwd: w.repo, mcpServers: [] });
  expect(configOptions).toMatchObject([
    { category: "model", currentValue: "scripted", options: [{}, { value: "other" }] },
  ]);
  const changed = await host.result("session/set_config_option", { sessionId, configId: "model", value: "other" });
  expect(changed.configOptions[0].currentValue).toBe("other");
  await host.prompt(sessionId);
  await host.result("session/set_model", { sessionId, modelId: "unlisted" });
  await host.prompt(sessionId);
  expect(w.gateway.requests.map(({ body }) => body.model)).toEqual(["other", "unlisted"]);
});

test("--max-turns caps a prompt, and 0 lifts the cap of the settings", async () => {
  const w = await world();
  w.settings({ maxTurns: 1 });
  const stops = [];
  for (const args of [[], ["--max-turns", "0"]]) {
    w.gateway.script = [call("ls"), say("Done.")];
    const host = await editor(w, { args });
    stops.push(await host.prompt(await host.open()));
  }
  expect(stops).toEqual(["max_turn_requests", "end_turn"]);
});

test("links, embedded files and images reach the model", async () => {
  const w = await world();
  w.gateway.script = [say("Seen.")];
  const host = await editor(w);
  const uri = pathToFileURL(w.path("a b.txt")).href;
  const prompt = [
    { type: "text", text: "Compare" },
    { type: "resource_link", name: "a", uri },
    { type: "resource", resource: { uri: `${uri}#L1:2`, text: "unsaved text" } },
    { type: "image", mimeType: "image/jpeg", data: png },
  ];
  await host.result("session/prompt", { sessionId: await host.open(), prompt });
  const [{ said, raw }] = w.gateway.requests;
  expect(said).toEqual([
    `Compare ${w.repo}/a b.txt ${w.repo}/a b.txt#L1:2 [image]`,
    expect.stringContaining("unsaved text"),
  ]);
  expect(raw).toContain('"image/png"');
});

test("bad input and a failing gateway get an error each, and the session goes on", async () => {
  const w = await world();
  w.gateway.script = [refuse(401, `bad key ${dummyKey}`), say("", { stop: "refusal" }), say("Fine.")];
  const host = await editor(w, { env: { PROFFER_LOG: "debug" } });
  const sessionId = await host.open();
  const prompt = (block) => ["session/prompt", { sessionId, prompt: [block] }];
  const cases = [
    [["nothing", {}], -32601],
    [["session/new", { mcpServers: [] }], -32602],
    [["session/new", { cwd: "relative", mcpServers: [] }], -32602],
    [["session/load", { sessionId: "../x", cwd: w.repo, mcpServers: [] }], "not found"],
    [["session/set_config_option", { sessionId, configId: "colour", value: "red" }], "no such option"],
    [prompt({ type: "text", text: " " }), "empty"],
    [prompt({ type: "image", mimeType: "image/png", data: "AAAA" }), "neither text nor"],
    [prompt({ type: "text", text: "x".repeat(2 ** 20 + 1) }), "over the limit of 1.0 MB"],
    [prompt({ type: "text", text: "x".repeat(2 ** 24) }), "over the limit of 16.0 MB"],
    [prompt({ type: "text", text: "Go" }), "bad key [redacted]"],
  ];
  for (const [request, wanted] of cases) {
    const { error } = await host.ask(...request);
    expect(`${error.code} ${error.message}`.toLowerCase()).toContain(String(wanted).toLowerCase());
  }
  host.child.stdin.write("{oops\n");
  await until(() => host.errors().at(-1)[1] === -32700);
  expect([await host.prompt(sessionId), await host.prompt(sessionId)]).toEqual(["refusal", "end_turn"]);
});

test("with no model set, the host is told how to set one", async () => {
  const w = await world({ env: { PROFFER_MODEL: "" } });
  await expect((await editor(w)).open()).rejects.toThrow("No model is set. Pass --model NAME");
});

test("instructions, templates, the task list and an extension's question work in an editor too", async () => {
  const w = await world({ files: { "AGENTS.md": "Indent with tabs.\n", ".proffer/prompts/fix.md": "Fix $1 now\n" } });
  const gate =
    'export default (api) => api.gate(async ([verb], { confirm }) => verb !== "ls" || (await confirm("Sure?")) ? undefined : "No.");';
  w.write({ [join(w.data, "extensions", "ask.js")]: gate });
  w.gateway.script = [call("tasks", "[x] Look", "[>] Fix"), call("ls"), say("Done.")];
  const host = await editor(w);
  await host.prompt(await host.open(), "/fix a.txt");
  expect(w.gateway.requests[0]).toMatchObject({
    system: expect.stringContaining("Indent with tabs."),
    said: ["Fix a.txt now"],
  });
  expect(host.updates("available_commands_update")).toMatchObject([{ availableCommands: [{ name: "fix" }] }]);
  expect(host.updates("plan")).toMatchObject([
    { entries: [{ status: "completed" }, { content: "Fix", status: "in_progress" }] },
  ]);
  expect(host.permissions().map(({ title }) => title)).toEqual([expect.stringContaining("tasks"), "ls", "Sure?"]);
  expect(w.gateway.requests[2].result).toContain("AGENTS.md");
});

test("requests that are piped in are answered although stdin ends at once", async () => {
  const w = await world();
  const requests = [
    { method: "initialize", params: { protocolVersion: 1 } },
    { method: "session/list", params: { cwd: w.repo } },
  ];
  const input = requests.map((request, id) => JSON.stringify({ jsonrpc: "2.0", id, ...request })).join("\r\n");
  const { status, stdout } = await w.proffer(["agent", "stdio"], { input });
  expect([status, linesOf(stdout)]).toMatchObject([0, [{ id: 0 }, { result: { sessions: [] } }]]);
});

test("a prompt that waits for a cancelled one to end can be cancelled too", async () => {
  const w = await world();
  w.gateway.script = [call("bash-smart", "--", "trap '' TERM; touch started; sleep 600"), done()];
  const host = await editor(w);
  const sessionId = await host.open();
  const cancel = () => host.write({ method: "session/cancel", params: { sessionId } });
  const first = host.prompt(sessionId);
  await until(() => w.exists("started"));
  host.child.stdin.cork();
  cancel();
  const second = host.prompt(sessionId);
  cancel();
  host.child.stdin.uncork();
  expect([await first, await second, w.gateway.requests.length]).toEqual(["cancelled", "cancelled", 1]);
});

test("a host can load a session by the id of one of its runs, and go on under that id", async () => {
  const w = await world();
  const { run_id: sessionId } = (await w.run([say("The first answer.")], { task: "From the command line" })).result;
  const host = await editor(w);
  await host.result("session/load", { sessionId, cwd: w.repo, mcpServers: [] });
  w.gateway.script = [say("The second answer.")];
  await host.prompt(sessionId, "Go on");
  expect(w.gateway.requests.at(-1).said[0]).toBe("From the command line");
  const updates = linesOf(host.child.output.stdout).filter(({ method }) => method === "session/update");
  expect([...new Set(updates.map(({ params }) => params.sessionId))]).toEqual([sessionId]);
});

test("--verbs, -e and --no-extensions hold, and an extension's choices reach the editor", async () => {
  const verb = (name, run) => `export default (p) => p.verb({ name: "${name}", about: "Tests", run: ${run} });`;
  const w = await world({ files: { "pick.js": verb("pick", '() => "the repository\'s file"') } });
  w.write({
    [join(w.data, "extensions/usual.js")]: 'export default (p) => p.gate(() => "vetoed");',
    [join(w.dir, "pick.js")]: verb(
      "pick",
      'async (_, c) => (await c.select("Which?", ["x", "y"])) + " " + (await c.input("Why?"))',
    ),
  });
  w.gateway.script = [call("pick"), call("write", "b.txt", "b"), say("Done.")];
  const permit = ({ params }) => choose(params.options.find(({ name }) => /^(Allow|y)$/.test(name)).optionId);
  const host = await editor(w, { permit, args: ["--verbs", "read,pick", "-e", "pick.js", "--no-extensions"] });
  await host.prompt(await host.open());
  expect(w.gateway.requests.at(-1).results).toEqual(["y undefined", expect.stringContaining("not among the --verbs")]);
});
