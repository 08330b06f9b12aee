import { symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { call, done, gateway, until, world } from "../support/index.js";
import { needs, needsNamespaces } from "../support/machine.js";
import { installAgent, report, steps } from "../support/scripted-agent.js";

const reveal = { reveal: true };
const revealed = ({ result }) => JSON.parse(result.final_answer);
const notices = ({ events }) => events.flatMap((event) => (event.type === "notice" ? event.message : [])).join("\n");
const errorOf = ({ events }) => events.find(({ type }) => type === "error");

async function agentWorld(options = {}) {
  const w = await world(options);
  w.agent = installAgent(w, options);
  w.ask = (rounds, ...args) => w.run([], { task: steps(...rounds), args });
  return w;
}

test("another agent's work becomes events, a stored session and a proposal, and a failed check is repaired", async () => {
  const w = await agentWorld();
  const [before, outside] = [w.fingerprint(), join(w.home, "outside.txt")];
  const first = [
    ...[{ think: "Hm." }, { plan: "Edit a" }, { say: "First the edit." }, { write: "a.txt", text: "two\n" }],
    ...[{ junk: outside }, { run: `echo x > ${outside}; touch ~/installed; echo ran` }, report("Too early")],
  ];
  const repair = [{ write: "b.txt", text: "new\n" }, report("Add b")];
  const check = "test -e ~/installed && cat b.txt";
  const run = await w.ask([first, repair], "--with", w.agent, "--verify", check, "--model", "large");
  const { events, result } = run;
  expect(run.stderr).toMatch(/^session: .*\nusage: .*\n$/);
  expect(result).toMatchObject({
    ...{ status: "proposal", engine: "scripted.cjs", verdict: "done", verify: { passed: true }, turns: 5, cost: 0.5 },
    usage: { input: 200, output: 20, cache_read: 40, cache_write: 0 },
  });
  expect(events[0]).toMatchObject({ type: "session", engine: "scripted.cjs", model: "large" });
  const of = (type) => events.filter((event) => event.type === type);
  expect(of("tool_start").map(({ args }) => args[0])).toEqual(["patch", "bash-smart", "write"]);
  expect(of("tool_start")[0]).toMatchObject({
    summary: "patch a.txt",
    args: ["patch", expect.stringContaining("+two")],
  });
  expect(of("tool_finish")[1].preview).toContain("ran");
  expect(of("thinking")[0].text).toBe("Hm.");
  expect(of("tasks")[0].tasks).toEqual([{ text: "Edit a", status: "active" }]);
  expect(run.stdout).not.toContain("replayed");
  const message = w.git("log", "-1", "--format=%B", result.proposal_ref);
  expect(message).toMatch(/^Add b\n.*Proffer-Engine: scripted.cjs\nProffer-Model: large\n.*Proffer-Verify: passed/s);
  expect(w.fingerprint()).toEqual(before);
  expect(w.exists(outside)).toBe(false);
  expect(w.gateway.requests).toEqual([]);
  expect((await w.proffer(["sessions", "show", result.session_id])).stdout).toMatch(/patch a.txt.*ran.*Add b/s);
  expect(JSON.parse((await w.proffer(["usage", "--json"])).stdout).total).toMatchObject({ cost: 0.5 });

  // The session remembers its agent, and the agent its conversation.
  const later = await w.ask([[reveal]], "--continue");
  const { heard, systemPrompt, capabilities } = revealed(later);
  expect(heard).toHaveLength(3);
  expect(heard[0]).toContain(`proffer checks with \`${check}\``);
  expect(heard[1]).toMatch(/^(\(Your files.*\n)?proffer ran `test -e/);
  expect(heard[2]).not.toContain("<earlier>");
  expect(systemPrompt.content[0].text).toContain("Title: <one imperative line>");
  expect([capabilities.terminal, capabilities.fs?.readTextFile, capabilities.fs?.writeTextFile]).not.toContain(true);
  expect(later.result).toMatchObject({ engine: "scripted.cjs", cost: 0.25, stat: result.stat });
});

test("a session moves between engines, and an agent without a memory gets a transcript", async () => {
  const w = await agentWorld({ keepsModel: true });
  await w.run([call("write", "b.txt", "own\n"), done("Add b")], { task: "Add b" });
  const forgets = `${w.agent} --forgets --plain`;
  const second = await w.ask(
    [[{ write: "c.txt", text: "c\n" }, report("Add b and c")]],
    "--continue",
    "--with",
    forgets,
  );
  expect(notices(second)).toContain("starts afresh, with a transcript");
  const [heard] = revealed(await w.ask([[reveal]], "--continue")).heard;
  expect(heard).toMatch(
    /^proffer runs you.*<earlier>\nUser: Add b.*Call: write b.txt.*Call: write c.txt.*<\/earlier>/s,
  );
  const back = await w.run([call("write", "d.txt", "d\n"), done("Add all")], {
    args: ["--continue", "--with", "proffer"],
  });
  expect(JSON.stringify(back.requests[0].body)).toContain("Add b and c");
  expect(back.result).toMatchObject({ engine: "proffer", stat: expect.stringContaining("3 files") });
  expect(w.git("log", "-1", "--format=%B", back.result.proposal_ref)).not.toContain("Proffer-Engine");
});

test("rules, --approve and --read-only answer its requests, and images and MCP servers are passed on", async () => {
  const w = await agentWorld();
  const mcpServers = { one: { command: "one-server", args: ["x"] }, two: { command: "two", disabledTools: ["rm"] } };
  w.settings({
    with: w.agent,
    permissions: { deny: ["Bash(touch no*)"], ask: ["Edit(./c.txt)"] },
    mcpServers,
    maxCost: 1,
  });
  const calls = [{ run: "touch no.txt" }, { write: "c.txt", text: "c" }, { run: "touch yes.txt" }];
  w.write({ "dot.gif": Buffer.from("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==", "base64") });
  const ruled = await w.ask([[...calls, reveal]], "@dot.gif");
  expect(ruled.result.stat).toMatch(/^ ?yes.txt .*\n 1 file/);
  expect(notices(ruled)).toMatch(
    /maxCost does not hold.*two is not passed on.*Bash\(touch no\*\) denies.*Edit\(.\/c.txt\) asks/s,
  );
  expect(revealed(ruled).mcpServers).toMatchObject([{ name: "one", command: "one-server", args: ["x"] }]);
  expect(revealed(ruled).heard[0]).toContain("[image/gif]");
  for (const flags of [["--approve", "all"], ["--read-only"]]) {
    const { result, events } = await w.ask([[{ write: "d.txt", text: "d" }, calls[2], report("None")]], ...flags);
    expect(result.status).toBe("clean");
    expect(events.filter(({ type, failed }) => type === "tool_finish" && failed)).toHaveLength(2);
  }
});

test("what cannot apply, and an agent that is missing, is refused before anything is stored", async () => {
  const w = await agentWorld();
  for (const flags of [["--max-cost", "1"], ["--no-run"], ["--provider", "openai"], ["--review"]]) {
    const run = await w.ask([[]], "--with", w.agent, ...flags);
    expect([run.status, errorOf(run).message]).toEqual([2, expect.stringContaining(`${flags[0]} cannot apply`)]);
  }
  const missing = await w.run([], { args: ["--with", "claude"], env: { PATH: "/usr/bin:/bin" } });
  expect([missing.status, errorOf(missing).hint]).toEqual([2, expect.stringContaining("npm install -g")]);
  expect(w.exists(join(w.data, "sessions"))).toBe(false);
  const unknown = await w.ask([[]], "--with", w.agent, "--model", "huge");
  expect([unknown.status, errorOf(unknown).hint]).toEqual([2, "It lists small, large."]);
  w.write({ ".proffer/settings.json": JSON.stringify({ with: w.agent }) });
  expect(errorOf(await w.ask([[]])).message).toMatch(/model/);
});

test("a session finds its agent again from another folder, and does not store a key on its command line", async () => {
  const w = await agentWorld({ env: { MY_TOKEN: "the-agents-own-key" } });
  w.write({ "sub/b.txt": "" });
  await w.ask([[report("First")]], "--with", relative(w.repo, w.agent));
  const later = await w.proffer(["-p", steps([report("Second")]), "--continue"], { cwd: w.path("sub") });
  expect(later.status, later.stderr).toBe(0);
  await w.ask([[report("Third")]], "--with", `${w.agent} --key the-agents-own-key`);
  expect(w.sh(`grep -rl the-agents-own-key ${w.data} || true`)).toBe("");
  expect(errorOf(await w.ask([[]], "--continue")).message).toContain("--with command held a secret");
});

test("under --no-network a known agent's commands are refused other hosts, and the result names them", async () => {
  needsNamespaces();
  needs("curl");
  const w = await agentWorld();
  const adapter = join(w.home, "bin/codex-acp");
  symlinkSync(w.agent, adapter);
  const { result } = await w.ask([[{ run: "curl -s http://other.test" }]], "--with", adapter, "--no-network");
  expect(result.refused_hosts).toMatchObject([{ host: "other.test", reason: "not_listed" }]);
});

test("a gateway in the user's settings of an agent is reached, and one in the project's only if it is allowed", async () => {
  needsNamespaces();
  needs("curl");
  const [users, projects] = [await gateway(), await gateway()];
  const settings = ({ url }) =>
    JSON.stringify({ env: { ANTHROPIC_BASE_URL: `${url}/the-secret`, ANTHROPIC_AUTH_TOKEN: "the-secret" } });
  const w = await agentWorld({ files: { ".claude/settings.json": settings(projects) } });
  w.write({ [join(w.home, ".claude/settings.json")]: settings(users) });
  const adapter = join(w.home, "bin/claude-agent-acp");
  symlinkSync(w.agent, adapter);
  const probe = `for url in ${users.url} ${projects.url}; do curl -so /dev/null -w '%{http_code} ' $url/models; done`;
  async function codesWith(...flags) {
    const run = await w.ask([[{ run: `${probe} >codes.txt` }, report("Probe")]], "--with", adapter, ...flags);
    expect(run.stdout + run.stderr).not.toContain("the-secret");
    return [w.git("show", `${run.result.proposal_ref}:codes.txt`), notices(run)];
  }
  const { host } = new URL(projects.url);
  const advice = `${w.path(".claude/settings.json")}, which names it. To allow it, pass --allow-host ${host}.`;
  expect(await codesWith("--no-network")).toEqual(["404 000", expect.stringContaining(advice)]);
  expect(await codesWith("--allow-host", host)).toEqual(["404 404", expect.not.stringContaining("cannot reach")]);
});

const edit = { write: "b.txt", text: "new\n" };

test.each([
  ["crashes", "", [edit, { crash: "Out of luck" }], [], 3, /exit code 7.*Out of luck/s],
  ["reports an error", "", [edit, { fail: "Overloaded" }], [], 3, /reports an error: Overloaded/],
  ["falls silent", "", [edit, { hang: true }], ["--stall-timeout-secs", "8"], 3, /said nothing for 8 s/],
  ["passes --max-turns", "", [edit, { write: "c.txt", text: "c" }], ["--max-turns", "1"], 5, /cap of 1 turn/],
  [
    "passes --max-processes",
    "",
    [edit, { run: "for i in $(seq 30); do sleep 60 & done; wait" }],
    ["--max-processes", "20"],
    5,
    /more than 20 processes/,
  ],
  ["never starts", " --mute", [], ["--stall-timeout-secs", "1"], 3, /did not start within 1 s/],
  ["is not signed in", " --signed-out", [], [], 2, /not signed in/],
])("an agent that %s ends the run, and its work is kept", async (_, option, round, flags, status, words) => {
  const w = await agentWorld();
  const run = await w.ask([round], "--with", w.agent + option, ...flags);
  expect(run.status).toBe(status);
  expect(JSON.stringify(errorOf(run) ?? notices(run))).toMatch(words);
  if (round.length > 0)
    expect(run.result).toMatchObject({ verdict: "partial", stat: expect.stringMatching(/b.txt.*\n 1 file/) });
});

test.each([
  ["SIGINT", { wait: "Waiting" }],
  ["SIGINT", { run: "echo; sleep 600 # Waiting" }],
  ["SIGKILL", { wait: "Waiting" }],
])("after %s during %j the work is saved, and the session goes on", async (signal, step) => {
  const w = await agentWorld();
  const child = w.start(["-p", steps([edit, step]), "--with", w.agent, "--json"]);
  await until(() => child.output.stdout.includes("Waiting"));
  child.kill(signal);
  expect((await child.finished).status).toBe(signal === "SIGINT" ? 130 : null);
  const later = await until(async () => {
    const run = await w.ask([[reveal]], "--continue");
    return run.status === 0 && run;
  });
  expect(later.result.stat).toContain("b.txt");
  expect(revealed(later).heard).toHaveLength(2);
});
