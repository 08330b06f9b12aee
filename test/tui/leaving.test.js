import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, done, say, world } from "../support/index.js";
import { keys, open, ui } from "./harness.js";

const writes = (name) => [call("write", name, "x\n"), done()];
const wide = { terminal: { columns: 160 } };

async function leave(t) {
  t.send("/q");
  return { status: await t.exited, worktrees: [...t.text().matchAll(/^worktree: (.*)/gm)].map(([, path]) => path) };
}

test("every worktree that --keep-worktree kept is named", async () => {
  const { w, t } = await ui([...writes("b.txt"), ...writes("c.txt")], { args: ["agent", "--keep-worktree"], ...wide });
  t.type("Add b\r/new\rAdd c\r");
  await t.settles(/Proposal 1 file .* c\.txt/);
  const { worktrees } = await leave(t);
  expect(worktrees.map((path) => [w.exists(`${path}/b.txt`), w.exists(`${path}/c.txt`)])).toEqual([
    [true, false],
    [false, true],
  ]);
});

test.for([
  ["is still named after another session", "/new\r", 3],
  ["is not named once the next prompt has rescued it", "", 0],
])("work that could not be saved %s", async ([, between, exitCode]) => {
  const { w, t } = await ui([...writes("b.txt"), say("Second answer.")], wide);
  w.write({ ".git/refs/proffer/agent": "in the way" });
  t.send("Add b");
  await t.settles("✗");
  w.sh("rm .git/refs/proffer/agent");
  t.type(between, "More\r");
  await t.settles("Second answer.");
  const { status, worktrees } = await leave(t);
  expect([status, worktrees.map((path) => w.read(`${path}/b.txt`))]).toEqual([exitCode, exitCode ? ["x\n"] : []]);
});

test("a proposal that was applied from another terminal is printed as applied", async () => {
  const { w, t } = await ui(writes("b.txt"));
  t.send("Add b");
  await t.settles("Proposal");
  await w.proffer(["agent", "apply", "last"]);
  await leave(t);
  expect(t.text()).toContain("Applied to your checkout.");
});

test("a proposal that a fork still shares is printed once", async () => {
  const { w, t } = await ui(writes("b.txt"));
  t.type("Add b\r/fork\r");
  await t.settles("This is the fork");
  await leave(t);
  expect(t.text()).toContain(`proposal: ${w.proposals()[0]}`);
  expect(t.text()).not.toContain("earlier:");
});

test("a session that cannot be reopened keeps its proposal, and the prompt returns to the editor", async () => {
  const { w, t } = await ui(writes("b.txt"));
  t.send("Add b");
  await t.settles("Proposal");
  w.write({ ".git/MERGE_HEAD": `${w.git("rev-parse", "HEAD")}\n` });
  w.settings({ language: "German" });
  t.send("/reload");
  await t.settles("A merge is in progress");
  t.send("Next");
  await t.settles(/› Next\n[\s\S]*A merge is in progress[\s\S]*› Next/);
  w.sh("rm .git/MERGE_HEAD");
  t.type(keys.ctrl("u"), "/apply\r");
  await t.settles("Applied 1 file to your checkout.");
  expect(w.read("b.txt")).toBe("x\n");
});

test("a task whose set-up was left returns to the editor with its files", async () => {
  const w = await world({ env: { PROFFER_MODEL: undefined } });
  const t = open(w, ["agent", "Read this", "@a.txt"]);
  await t.sees("Set up a gateway");
  t.type(keys.esc);
  await t.sees("› Read this @a.txt");
});

test("a session that begins with a command is named after its first prompt", async () => {
  const { w, t } = await ui([say("Answered.")]);
  t.type("!true\rThe first prompt\r");
  await t.settles("Answered.");
  expect((await w.proffer(["agent", "sessions", "list"])).stdout).toContain("The first prompt");
});

test("gc prunes what was typed and exported along with the session, and keeps what is recent", async () => {
  const { w, t } = await ui([call("delegate", "Look"), say("Seen."), say("Answered.")], {
    settings: { sessionDays: 30 },
  });
  const folder = join(w.data, "agent-sessions/repo");
  const history = join(folder, "prompts.history");
  const old = [{ text: "undated" }, { text: "old", time: "2001-01-01T00:00:00Z" }];
  w.write({ [history]: old.map((entry) => `${JSON.stringify({ v: 1, ...entry })}\n`).join("") });
  t.send("Recent");
  await t.settles("Answered.");
  t.send("/export");
  await t.sees("Wrote");
  await leave(t);
  const names = readdirSync(folder);
  expect(names.map((name) => name.split(".")[1])).toEqual(expect.arrayContaining(["html", "jsonl", "subagents"]));
  utimesSync(
    join(
      folder,
      names.find((name) => name.endsWith(".jsonl")),
    ),
    0,
    0,
  );
  await w.proffer(["workspace", "gc"]);
  expect(readdirSync(folder)).toEqual(["prompts.history"]);
  expect(w.read(history).match(/(?<="text":")[^"]*/g)).toEqual(["Recent", "/export"]);
});
