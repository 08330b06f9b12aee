import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { linesOf, stalls } from "../control/served.js";
import { call, done, say, until, world } from "../support/index.js";
import { filesOf, held, keys, open, ui } from "./harness.js";

const writes = (name) => [call("write", name, `${name}\n`), done()];
const wide = { columns: 160 };

test("after apply, going back and a resume, the proposal keeps what the user has applied", async () => {
  const { w, t } = await ui(["a", "b", "c", "d"].flatMap(writes));
  t.type("make a\rmake b\r/apply\r");
  await t.settles("Applied 2 files");
  t.send("/tree");
  await t.sees("Go back to a prompt");
  t.type(keys.enter);
  await t.settles("Went back");
  t.type(keys.ctrl("u"), "make c\r");
  await t.settles(/Proposal .* b, c/);
  t.send("/exit");
  expect(await t.exited).toBe(0);
  const again = open(w, ["agent", "--continue"], wide);
  await again.settles("make c");
  again.send("make d");
  await again.settles(/Proposal .*, d/);
  again.send("/exit");
  await again.exited;
  const [, ref] = /^proposal: (\S+)/m.exec(again.text());
  expect(w.git("show", "--name-status", "--format=", ref).split("\n")).toEqual(["D\tb", "A\tc", "A\td"]);
});

test("a file that the user adds reaches the next prompt, and stays out of the proposal", async () => {
  const { w, t } = await ui([...writes("b.txt"), call("read", "mine.txt"), say("Looked.")]);
  t.send("Add b");
  await t.settles("Proposal 1 file");
  w.write({ "mine.txt": "by the user\n" });
  t.send("look at it");
  await t.settles("Looked.");
  const { said, result } = w.gateway.requests.at(-1);
  expect([said.join(), result]).toEqual([expect.stringContaining("mine.txt"), expect.stringContaining("by the user")]);
  expect(t.text()).toMatch(/Proposal 1 file .* b\.txt/);
});

test("/exit while a finished prompt is being saved exits 0", async () => {
  const w = await world();
  const [hold, holding, bin] = ["hold", "holding", "bin"].map((name) => join(w.dir, name));
  const wait = `while [ -e ${hold} ]; do : >${holding}; sleep 0.05; done`;
  w.write({ [join(bin, "git")]: `#!/bin/sh\n${wait}\nexec ${w.sh("command -v git")} "$@"\n` });
  fs.chmodSync(join(bin, "git"), 0o755);
  const holdGit = () => {
    w.write({ [hold]: "" });
    return done();
  };
  w.gateway.script = [call("write", "b.txt", "x\n"), holdGit];
  const t = open(w, ["agent", "Add b"], { env: { PATH: `${bin}:${w.env.PATH}` } });
  await until(() => w.exists(holding));
  await t.sees("Finishing");
  t.send("/exit");
  await t.sees("Stopping at a safe point");
  fs.rmSync(hold);
  expect([await t.exited, filesOf(w, w.proposals()[0])]).toEqual([0, ["b.txt"]]);
});

test("the resume line names the session and repeats its restrictions", async () => {
  const { t } = await ui([say("Answered.")], { args: ["agent", "--read-only", "--base", "HEAD"], terminal: wide });
  t.send("Look");
  await t.settles("Answered.");
  t.send("/exit");
  await t.exited;
  expect(t.text()).toMatch(/^resume: +proffer agent --resume \w+(?=.* --read-only)(?=.* --base\b)/m);
});

test("another process can watch, steer and interrupt the UI, whose socket follows its session", async () => {
  const first = held(call("write", "b.txt", "x\n"));
  const { w, t } = await ui([first.step, stalls, say("Fresh.")]);
  const sockets = () => fs.readdirSync(join(w.data, "sockets"));
  t.send("Add b");
  await until(() => w.gateway.requests.length === 1);
  const [{ id, socket }] = JSON.parse((await w.proffer(["agent", "sessions", "list", "--json"])).stdout);
  expect(socket).toContain(id);
  const remote = (command, ...more) => w.proffer(["agent", command, id, ...more]);
  const attached = remote("attach", "--since-start", "--json");
  const status = async () => JSON.parse((await remote("status", "--json")).stdout);
  await until(async () => (await status()).attached === 1);
  expect(await status()).toMatchObject({ front_end: "ui", running: { prompt_id: 1, text: "Add b" } });
  for (const command of [["send", "More"], ["quit"]]) expect((await remote(...command)).status).toBe(2);

  await remote("send", "Use tabs", "--steer");
  await t.sees("Use tabs");
  first.release();
  await until(() => w.gateway.requests.length === 2);
  expect(w.gateway.requests[1].said.join()).toContain("Use tabs");
  expect((await remote("interrupt")).stdout).toContain("Interrupted prompt 1.");
  await t.settles("The work so far is in the proposal.");
  expect((await remote("send", "Idle", "--steer")).status).toBe(3);

  t.send("/new");
  await t.settles("This is a new session.");
  t.send("Other");
  await t.settles("Fresh.");
  const types = linesOf((await attached).stdout).map(({ type }) => type);
  expect([types[0], ...types.slice(-3)]).toEqual(["prompt_queued", "result", "prompt_finish", "closed"]);
  expect(sockets()).toEqual([expect.not.stringContaining(id)]);
  t.send("/exit");
  expect([await t.exited, sockets()]).toEqual([0, []]);
});

test("the user's own command does not wipe out a failed verification", async () => {
  const w = await world();
  await w.run((request) => (request.number === 0 ? call("write", "b", "b") : done()), { args: ["--verify", "false"] });
  const t = open(w, ["agent", "--continue"], wide);
  await t.settles("Proposal 1 file");
  t.send("!touch c");
  await t.settles("Proposal 2 files");
  expect(w.git("log", "-1", "--format=%B", w.proposals().at(-1))).toContain("Proffer-Verify: failed");
});
