import { expect, test } from "vitest";
import { choose, editor } from "../acp/host.js";
import { peerAt, serve } from "../control/served.js";
import { byTask, noticesOf, site, skillFile, writeOwn } from "../customising/helpers.js";
import { small, use } from "../mcp-client/helpers.js";
import { bash, call, calls, done, say, until, world } from "../support/index.js";
import { keys, ui } from "../tui/harness.js";
import { changesOf, claudeSettings, guarded, shell } from "./helpers.js";

/** Sends one prompt to `agent serve` from a client that gives these answers in turn. */
async function answering(w, args, answers) {
  const { path } = await serve(w, args);
  const peer = await peerAt(path);
  await peer.result("attach", { questions: true });
  const sent = peer.result("send", { text: "Go", wait: true });
  const asked = () => peer.events().filter(({ type }) => type === "question");
  for (const [at, answer] of answers.entries()) {
    const { question_id } = await until(() => asked()[at]);
    await peer.result("answer", { question_id, ...answer });
  }
  return { result: await sent, questions: asked(), results: w.gateway.requests.at(-1).results };
}
const [yes, no] = [{ yes: true }, { yes: false }];

test("rules deny commands, verbs, MCP tools, agents, skills and hosts, and the prompt does not offer them", async () => {
  const w = await guarded({
    deny: [
      "Bash(touch *)",
      "Write",
      "mcp__small__write",
      "mcp__other",
      "Agent(Explore)",
      "Skill(ship)",
      "WebFetch(domain:localhost)",
    ],
  });
  w.settings({ mcpServers: { small: small(), other: small() } });
  writeOwn(w, {
    "skills/ship/SKILL.md": skillFile("ship", "Ships it"),
    "skills/pack/SKILL.md": skillFile("pack", "Packs it"),
  });
  const asked = [];
  const url = await site((request, response) => {
    asked.push(request.url);
    response.writeHead(302, { location: `${url.replace("127.0.0.1", "localhost")}/next` }).end();
  });
  const refused = [
    shell("echo hello && touch b.txt"),
    ["bash-smart", "touch", "b.txt"],
    ["write", "b.txt", "x"],
    use("small", "write", { path: "b.txt" }),
    use("other", "echo"),
    ["delegate", "--background", "--agent", "explore", "--", "Look"],
    ["skill", "ship"],
    ["fetch", url],
  ];
  const run = await w.run([calls(...refused, use("small", "echo", { words: "hi" }), ["mcp", "small"]), done()]);
  expect(refused.filter((_, at) => !run.results[at].includes("denies it"))).toEqual([]);
  expect(run.results.slice(-2)).toEqual(["hi", expect.stringContaining("1 tool left out")]);
  expect([run.result.proposal_ref, asked]).toEqual([null, ["/"]]);
  expect(run.requests[0].system).toContain("Packs it");
  expect(run.requests[0].system).not.toMatch(/^write FILE|Ships it|^\W*other\b/m);
});

test.each([
  ["edits", ["A\tb.txt", "A\tm.txt"]],
  ["commands", ["M\ta.txt", "A\tm.txt"]],
  ["all", undefined],
])("where nobody can answer, --approve %s denies, and reading goes on", async (what, changes) => {
  const w = await world();
  w.settings({ mcpServers: { small: small() } });
  const script = [
    calls(
      ["read", "a.txt"],
      ["write", "a.txt", "two\n"],
      shell("touch b.txt"),
      use("small", "write", { path: "m.txt" }),
    ),
    done(),
  ];
  const run = await w.run(script, { args: ["--approve", what] });
  expect(run.results[0]).toMatch(/^1\sone$/);
  expect(run.result.proposal_ref ? changesOf(w, run.result.proposal_ref) : undefined).toEqual(changes);
  expect(noticesOf(run)).toContain(`Denied, since --approve ${what} asks and nobody can answer`);
});

test("a project can add to the user's approve, and not take from it", async () => {
  const w = await world({ files: { ".proffer/settings.json": '{"approve": "commands"}' } });
  w.settings({ approve: "edits" });
  const { results } = await w.run([calls(["write", "a.txt", "x"], shell("true")), done()]);
  expect(results).toEqual(Array(2).fill(expect.stringContaining("nobody can answer")));
});

test("where nobody can answer, ask is not offered, and a rule that asks denies", async () => {
  const w = await guarded({ ask: ["Read(./private/**)"] });
  const script = [calls(["ask", "Which?", "a", "b"], ["read", "private/plan.js"], ["search", "plan"]), done()];
  const run = await w.run(script, { task: "Fix `launchPlan` in private/plan.js" });
  expect(run.requests[0].system).not.toContain("ask QUESTION");
  expect(run.results.slice(0, 2)).toEqual(Array(2).fill(expect.stringMatching(/nobody can answer/i)));
  expect(JSON.stringify(run.requests)).not.toContain("classified");
});

test("over the control protocol, each edit comes with its diff, a subagent's too, and one that would fail is not asked", async () => {
  const w = await world();
  w.gateway.script = byTask({
    Go: [
      calls(["replace", "a.txt", "missing", "x"], ["replace", "a.txt", "one", "two"], ["write", "b.txt", "new\n"]),
      calls(shell("touch c.txt"), ["delegate", "Help"]),
      done(),
    ],
    Help: [calls(["write", "d.txt", "d\n"], ["write", "e.txt", "e\n"]), say("Helped.")],
  });
  const { result, questions, results } = await answering(w, ["--approve", "all"], [yes, no, yes, no, yes]);
  expect(questions.map(({ from, text, diff }) => [from, text, diff]).slice(0, 3)).toEqual([
    [
      "approval",
      "The model wants to edit (--approve all):\na.txt",
      "--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-one\n+two\n",
    ],
    [
      "approval",
      "The model wants to edit (--approve all):\nb.txt",
      "--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1,1 @@\n+new\n",
    ],
    ["approval", "The model wants to run a command (--approve all):\ntouch c.txt", undefined],
  ]);
  expect(questions[3].text).toContain("The subagent worker wants to edit");
  expect(results[2]).toContain("The user did not allow");
  expect(changesOf(w, result.proposal_ref)).toEqual(["M\ta.txt", "A\tc.txt", "A\te.txt"]);
});

test("a rule asks about what it names and nothing else, deny comes first, and the model's question gets its answer", async () => {
  const ask = ["Read(./private/**)", "Edit(a.txt)", "Bash(touch *)", "mcp__small__echo"];
  const w = await guarded({ ask, deny: ["Bash(touch never)"] });
  w.settings({ mcpServers: { small: small() } });
  const question = ["ask", "Which store?", "SQLite", "Postgres"];
  w.gateway.script = [
    calls(
      ...[["read", "a.txt"], shell("touch never"), ["mcp", "small", "echo"], ["ask", "Which?", "only"]],
      ...[
        ["read", "private/plan.js"],
        ["read", "a.txt", "private/plan.js"],
        ["write", "a.txt", "two\n"],
      ],
      ...[shell("touch b.txt"), use("small", "echo", { words: "hi" }), question, question, question],
    ),
    done(),
  ];
  const answers = [no, yes, yes, no, yes, { value: "2" }, { value: "Neither" }, no];
  const { result, questions, results } = await answering(w, [], answers);
  const causes = questions.slice(0, 5).map(({ text }) => /the rule (.*)\):/.exec(text)[1]);
  expect(causes).toEqual([ask[0], ...ask]);
  expect(questions[5]).toMatchObject({ from: "model", kind: "select", choices: ["SQLite", "Postgres"] });
  expect(w.gateway.requests[0].system).toContain("ask QUESTION");
  expect(results[3]).toContain("2 to 10 different choices");
  expect(results.slice(4, 6).map((text) => text.includes("classified"))).toEqual([false, true]);
  expect(results.slice(-4)).toEqual([
    "hi",
    "The user chose: Postgres",
    "The user answered: Neither",
    "No answer came. Decide, and say what you decided.",
  ]);
  expect(changesOf(w, result.proposal_ref)).toEqual(["M\ta.txt"]);
});

test("the UI shows an edit's diff, all of it on request, takes Enter alone for no, and offers the model's choices", async () => {
  const long = Array.from({ length: 60 }, (_, at) => `row ${at + 1}\n`).join("");
  const script = [
    call("write", "long.txt", long),
    bash("touch no.txt"),
    call("ask", "Which store?", "SQLite", "Postgres"),
    done(),
  ];
  const { w, t } = await ui(script, { args: ["agent", "--approve", "all"] });
  t.send("Go");
  await t.sees(/Allow this\?[\s\S]*\+ row 1\n[\s\S]*more than fits[\s\S]*Show all of it/);
  t.send("show");
  await t.sees("more ↓");
  t.type(keys.end);
  await t.sees("+ row 60");
  t.type(keys.esc);
  await t.sees("Show all of it");
  t.send("yes");
  await t.sees(/run a command .*\s+touch no\.txt/);
  t.type(keys.enter);
  await t.sees(/The model asks[\s\S]*Which store\?/);
  t.type(keys.down, keys.enter);
  await t.settles(/Proposal 1 file .* long\.txt/);
  expect(w.gateway.requests.at(-1).result).toBe("The user chose: Postgres");
});

test("an editor is asked once about each call, never about a denied command, and picks among the model's choices", async () => {
  const w = await guarded({ ask: ["Edit(a.txt)"], deny: ["Bash(touch *)"] });
  w.gateway.script = [
    calls(shell("touch b.txt"), ["write", "a.txt", "two\n"], ["ask", "Which store?", "SQLite", "Postgres"]),
    say("Done."),
  ];
  const permit = ({ params }) => choose(params.options.find(({ name }) => /Allow|Postgres/.test(name)).optionId);
  const host = await editor(w, { permit, args: ["--approve", "all"] });
  await host.prompt(await host.open());
  expect(host.permissions().map(({ content }) => content[0].type)).toEqual(["diff", "content"]);
  expect(w.gateway.requests.at(-1).result).toBe("The user chose: Postgres");
  expect([w.read("a.txt"), w.exists("b.txt")]).toEqual(["two\n", false]);
});

test("status shows where the lines of a waiting command end", async () => {
  const w = await world();
  w.gateway.script = [bash("echo a\ntouch b"), done()];
  const { path, remote } = await serve(w, ["--approve", "commands"]);
  const peer = await peerAt(path);
  await peer.result("attach", { questions: true });
  await peer.result("send", { text: "Go" });
  await until(() => peer.events().some(({ type }) => type === "question"));
  expect((await remote("status")).stdout).toContain("(--approve commands): echo a ⏎ touch b");
});

test("the UI takes up a rule that was added between two prompts, and waits while its file is broken", async () => {
  const { w, t } = await ui([call("write", "b.txt", "b\n"), done(), call("read", "a.txt"), say("Looked.")]);
  t.send("Go");
  await t.settles(/Proposal 1 file .* b\.txt/);
  const rules = claudeSettings({ deny: ["Read(a.txt)"] });
  w.write({ ".claude/settings.json": rules.slice(0, -1) });
  t.send("Look");
  await t.settles("No run starts");
  w.write({ ".claude/settings.json": rules });
  t.type(keys.enter);
  await t.settles("Looked.");
  expect(w.gateway.requests.at(-1).result).toContain("Read(a.txt) denies it");
  expect(changesOf(w, w.proposals().at(-1))).toEqual(["A\tb.txt"]);
});

test("an editor's session says that it does not have a rule that was added after it opened", async () => {
  const w = await guarded({});
  w.gateway.script = [say("One."), say("Two.")];
  const host = await editor(w);
  const id = await host.open();
  const isSaid = () => JSON.stringify(host.updates("agent_thought_chunk")).includes("rules have changed");
  await host.prompt(id);
  expect(isSaid()).toBe(false);
  w.write({ ".claude/settings.json": claudeSettings({ deny: ["Bash"] }) });
  await host.prompt(id);
  expect(isSaid()).toBe(true);
});
