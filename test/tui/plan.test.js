import { join } from "node:path";
import { expect, test } from "vitest";
import { small } from "../mcp-client/helpers.js";
import { bash, call, say, world } from "../support/index.js";
import { installAgent } from "../support/scripted-agent.js";
import { filesOf, held, keys, open, ui } from "./harness.js";

const plan = "1. Add c.txt with the word zebra.";
const withoutMarks = (value) => JSON.stringify(value, (name, item) => (name === "cache_control" ? undefined : item));

test("plan mode refuses every change, keeps the proposal and the cache, and its plan outlasts a summary", async () => {
  const script = [call("write", "b.txt", "b\n"), say("Title: Add b\nStatus: done")];
  const { w, t } = await ui(script, { args: ["agent", "--verify", "test -f b.txt", "Add b"] });
  await t.settles("verified");
  const [ref] = w.proposals();
  const commit = w.git("rev-parse", ref);
  t.send("/go");
  await t.sees("There is no plan to carry out.");
  t.send("/plan");
  await t.sees(/── Plan mode read-only ─.*\n.*Describe what to plan/);

  w.gateway.script = [
    call("write", "c.txt", "c\n"),
    bash("touch d.txt"),
    call("delegate", "Write e.txt"),
    call("write", "e.txt", "e\n"),
    say("I could not."),
    call("read", "b.txt"),
    say(plan),
  ];
  t.send("Plan the next step");
  await t.settles("/go carries it out");
  const { requests } = w.gateway;
  const [before, last] = [requests[1], requests.at(-1)];
  expect(last.raw.match(/Not run: plan mode is read-only/g)).toHaveLength(2);
  expect(last.raw).toContain("finished; no changes");
  expect(last.body.system).toEqual(before.body.system);
  expect(withoutMarks(last.body.messages.slice(0, before.body.messages.length))).toBe(
    withoutMarks(before.body.messages),
  );
  expect([w.proposals(), w.git("rev-parse", ref)]).toEqual([[ref], commit]);
  expect(t.text()).toContain("verified");

  const revision = held(say("Too late."));
  w.gateway.script = [revision.step];
  t.send("Think again");
  await t.waitFor(() => w.gateway.script.length === 0);
  t.type(keys.esc);
  await t.settles(/Cancelled[\s\S]*\/go carries it out/);

  w.gateway.script = [say("A summary."), call("write", "c.txt", "zebra\n"), say("Carried out.")];
  t.send("/compact");
  await t.settles("now sees a summary");
  t.send("Go ahead!");
  await t.settles(/Carried out[\s\S]*Proposal 2 files/);
  expect(t.text()).not.toContain("Plan mode read-only");
  expect(requests.at(-1).raw).toContain(plan);
  expect(requests.at(-1).raw).toContain("Plan mode is over");
  w.gateway.script = [say("Another summary."), say("Still known.")];
  t.type("/compact\rWhat is left?\r");
  await t.settles("Still known.");
  expect(requests.at(-1).raw).toContain(plan);
  expect(filesOf(w, ref)).toEqual(["b.txt", "c.txt"]);
  expect(w.gateway.rejections).toEqual([]);
});

test("a session that was left in plan mode is resumed in it, and /go takes further words", async () => {
  const { w, t } = await ui([say(plan), call("write", "c.txt", "zebra\n"), say("Carried out.")]);
  t.send("/plan Add c");
  await t.settles("/go carries it out");
  t.send("/exit");
  await t.exited;
  const again = open(w, ["agent", "--continue"]);
  await again.settles("/go carries it out");
  expect(again.text()).not.toContain("for this prompt only");
  again.send("/resolve");
  await again.settles("resolving changes files");
  again.send("/go Skip the docs.");
  await again.settles("Proposal 1 file");
  expect(w.gateway.requests.at(-1).raw).toContain("Go ahead. Skip the docs.");
});

test("a task to plan cannot steer a prompt that edits, and the mode outlasts /fork and /new", async () => {
  const first = held(say("First done."));
  const { w, t } = await ui([first.step, say(plan)]);
  t.send("First");
  await t.waitFor(() => w.gateway.requests.length === 1);
  t.send("/plan Add zebra");
  await t.sees(/\/plan\n.*Add zebra/);
  t.type(keys.ctrl("s"), "typed after");
  await t.sees("typed after");
  first.release();
  await t.settles("1. Add c.txt");
  expect(w.gateway.requests[1].raw).toContain("Plan mode is on");

  w.gateway.script = [say("Second done.")];
  t.type(keys.ctrl("u"), "/go\r");
  await t.settles("Second done.");
  t.type("/plan\r");
  await t.settles("Plan mode read-only");
  t.send("/fork");
  await t.sees("Fork the session");
  t.type(keys.enter);
  await t.settles(/This is the fork[\s\S]*Plan mode read-only/);
  t.send("/new");
  await t.settles(/This is a new session[\s\S]*Plan mode read-only/);

  w.settings({ with: installAgent(w) });
  t.send("/reload");
  await t.settles("Reloaded");
  t.send("Add c");
  await t.settles("Plan mode cannot hold the agent");
});

test("plan mode also refuses an MCP tool that writes, and an extension's verb, even to a subagent", async () => {
  const w = await world();
  const extension =
    'export default (proffer) => proffer.verb({ name: "deploy", about: "deploys", run: () => "Deployed." });';
  w.write({ [join(w.data, "extensions", "deploy.js")]: extension });
  w.settings({ mcpServers: { small: small() } });
  const tries = [call("mcp", "small", "write", '{"path": "b.txt"}'), call("deploy"), call("delegate", "Deploy")];
  w.gateway.script = [...tries, call("deploy"), say("I could not."), say(plan)];
  const t = open(w, ["agent"]);
  await t.sees("◇");
  t.send("/plan Deploy");
  await t.settles("/go carries it out");
  const [write, own, , subagents] = w.gateway.requests.slice(1).map(({ results }) => results.at(-1));
  expect(write).toContain("does not mark the tool as read-only");
  for (const result of [own, subagents]) expect(result).toContain("Not run: plan mode");
  expect(w.proposals()).toEqual([]);
});

test("another agent cannot be put in plan mode, and does not get the task", async () => {
  const w = await world();
  const t = open(w, ["agent", "--with", installAgent(w)]);
  await t.sees("◇");
  t.send("/plan Add c");
  await t.settles(/Plan mode cannot hold the agent[\s\S]*--read-only[\s\S]*─\n.*› Add c/);
  expect(t.text()).not.toContain("Plan mode read-only");
});
