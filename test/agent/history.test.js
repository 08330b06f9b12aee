// Claude binds its thinking to all that came before it. The gateway here enforces that, so a rejection is a failure.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, done, fail, say, world } from "../support/index.js";
import { longScript } from "../support/long-run.js";

async function open(options, gateway) {
  const w = await world({ ...options, gateway: { profile: "anthropic", ...gateway } });
  w.env.PROFFER_MODEL = w.gateway.model;
  return w.useProvider();
}
const thoughtsIn = ({ body }) =>
  body.messages.flatMap(({ content }) => content.flatMap((block) => (block.type === "thinking" ? block.thinking : [])));
const think = (thinking, step) => ({ ...step, thinking });

function rewriteSession(w, change) {
  const folder = join(w.data, "agent-sessions", "repo");
  const [file] = readdirSync(folder).filter((name) => name.endsWith(".jsonl"));
  const records = readFileSync(join(folder, file), "utf8").trim().split("\n").map(JSON.parse);
  for (const { message } of records) if (message) change(message);
  writeFileSync(join(folder, file), records.map((record) => `${JSON.stringify(record)}\n`).join(""));
}

test("edited instructions and new limits reach the model as a message, and all earlier thinking stays", async () => {
  const w = await open({ files: { "AGENTS.md": "Use tabs.\nWrite tests.\n" } });
  const first = await w.run([think("one", bash("true")), think("two", done())]);
  w.write({ "AGENTS.md": "Use spaces.\nWrite tests.\n" });
  const second = await w.run([call("write", "b.txt", "b"), done()], { args: ["--continue", "--read-only"] });
  const [request] = second.requests;
  expect(request.system).toBe(first.requests[0].system);
  expect(thoughtsIn(request)).toEqual(["one", "two"]);
  const change = request.said.find((text) => text.startsWith("Your instructions have changed"));
  const [gone, added] = change.split("These parts are new");
  expect([gone, added]).toEqual([
    expect.stringMatching(/- bash-smart.*- Use tabs/s),
    expect.stringContaining("Use spaces"),
  ]);
  expect(gone).not.toContain("Write tests");
  expect(second.results.at(-1)).toContain("read-only");

  const third = await w.run([done()], { args: ["--continue", "--read-only"] });
  expect(third.requests[0].said.filter((text) => text.startsWith("Your instructions"))).toHaveLength(1);
  expect(w.gateway.rejections).toEqual([]);
});

test("a summary leaves stale thinking out, and takes changed instructions into the system prompt", async () => {
  const w = await open({ files: { "AGENTS.md": "Use tabs.\n" } }, { window: 8000 });
  await w.run([done()]);
  w.write({ "AGENTS.md": "Use spaces.\n" });
  const run = await w.run(longScript(45), { args: ["--continue"] });
  const last = run.requests.at(-1);
  expect([run.status, w.gateway.rejections]).toEqual([0, []]);
  expect(last.said.join()).toContain("Summary of the work so far");
  expect(last.system).toContain("Use spaces");
  expect(run.requests.filter((request) => thoughtsIn(request).length > 0).length).toBeGreaterThan(20);
});

test("thinking that follows a redacted result is left out on resuming, and thinking before it stays", async () => {
  const w = await open({ files: { "keys.txt": `ghp_${"a1".repeat(18)}\n` } });
  await w.run([think("before", call("read", "keys.txt")), think("after", done())]);
  const run = await w.run([think("again", bash("true")), done()], { args: ["--continue"] });
  expect(run.requests.map(thoughtsIn)).toEqual([["before"], ["before", "again"]]);
  expect(w.gateway.rejections).toEqual([]);
});

test("each model gets back only its own thinking", async () => {
  const w = await open();
  await w.run([think("first model", done())]);
  const other = await w.run([think("second model", done())], { args: ["--continue", "--model", "claude-sonnet-5-5"] });
  const back = await w.run([bash("true"), done()], { args: ["--continue"] });
  expect([other.requests[0], back.requests[0]].map(thoughtsIn)).toEqual([[], ["first model"]]);
  expect([back.status, w.gateway.rejections]).toEqual([0, []]);
});

test("a session that stored no prompt and no digests goes on without its thinking", async () => {
  const w = await open();
  await w.run([think("old", done())]);
  rewriteSession(w, (message) => Object.assign(message, { instructions: undefined, digest: undefined }));
  const run = await w.run([think("new", done())], { args: ["--continue", "--no-network"] });
  const next = await w.run([done()], { args: ["--continue"] });
  expect([run.requests[0], next.requests[0]].map(thoughtsIn)).toEqual([[], ["new"]]);
  expect(w.gateway.rejections).toEqual([]);
});

test("thinking that is rejected is dropped for good, in any wording, and later thinking is kept", async () => {
  const w = await open();
  const run = await w.run([
    think("one", bash("true")),
    fail(400, "No."),
    think("two", bash("true")),
    think("three", done()),
  ]);
  expect(run.requests.map(thoughtsIn)).toEqual([[], ["one"], [], ["two"]]);
  const next = await w.run([done()], { args: ["--continue"] });
  expect([run.status, thoughtsIn(next.requests[0]), w.gateway.rejections]).toEqual([0, ["two", "three"], []]);
});

test("a rejection that dropping the thinking does not cure costs none of it", async () => {
  const w = await open();
  const run = await w.run([think("one", bash("true")), fail(400, "No."), fail(400, "No.")]);
  const next = await w.run([say("Yes.")], { args: ["--continue"] });
  expect([run.status, thoughtsIn(next.requests[0])]).toEqual([3, ["one"]]);
});

test("a thought signature that Gemini rejects is left out from then on", async () => {
  const w = await open({}, { profile: "gemini" });
  const run = await w.run([bash("true"), fail(400, "Corrupted thought signature."), bash("echo two"), done()]);
  const signaturesIn = ({ body }) =>
    body.messages.flatMap(({ tool_calls }) => tool_calls?.[0].extra_content.google.thought_signature ?? []);
  expect([run.status, w.gateway.rejections]).toEqual([0, []]);
  expect(signaturesIn(run.requests[3]).map((one) => one.startsWith("skip_"))).toEqual([true, false]);
});
