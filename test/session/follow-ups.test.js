// What a proposal's message, verdict and verification are after more than one prompt.
import { expect, test } from "vitest";
import { peerOn } from "../control/served.js";
import { noticesOf, writeOwn } from "../customising/helpers.js";
import { bash, call, done, refuse, say, until, world } from "../support/index.js";

const go = (...more) => ({ args: ["--continue", ...more] });
const write = (name, text = name) => call("write", name, text);
const describedAs = (w, { result }) => w.git("log", "-1", "--format=%B", result.commit).split("\n\nProffer-")[0];
const verifyOf = (w, { result }) =>
  w.git("log", "-1", "--format=%(trailers:key=Proffer-Verify,valueonly)", result.commit);
const checksIn = ({ events }) => events.filter(({ type }) => type === "verify_start").map(({ command }) => command);
const parser = "Add the parser\n\nStatus: done\nIt is done.";

async function withParser(args = [], options) {
  const w = await world(options);
  return { w, first: await w.run([write("parser.txt"), done("Add the parser")], { args }) };
}

test("a question leaves the message, the verdict and the verification alone", async () => {
  const { w } = await withParser(["--verify", "test -f parser.txt"]);
  const run = await w.run([say("Title: Explain it\nStatus: blocked\nIt parses.")], go());
  expect([describedAs(w, run), verifyOf(w, run), checksIn(run)]).toEqual([parser, "passed: test -f parser.txt", []]);
  expect(run.result).toMatchObject({ exit_code: 0, verdict: "done", verify: { passed: true } });
  expect(run.result.final_answer).toContain("It parses.");
});

test("the model is shown the standing message, and its report replaces it", async () => {
  const { w } = await withParser();
  const run = await w.run([write("b.txt"), done("Add the parser and its tests")], go());
  expect(run.requests[0].said.at(-1)).toMatch(/describe the whole proposal.*\n\nAdd the parser\n\nStatus: done/s);
  expect(describedAs(w, run)).toBe("Add the parser and its tests\n\nStatus: done\nIt is done.");
});

test("a follow-up that ends without a report keeps the subject and the body", async () => {
  const { w } = await withParser();
  const broken = await w.run([write("b.txt"), refuse(400, "No.")], go());
  expect(describedAs(w, broken)).toMatch(
    /^Add the parser\n\nStatus: partial\nThe run ended early: .*\n\nIt is done\.$/,
  );
  const chatty = await w.run([write("c.txt"), say("I fixed the typo.")], go());
  expect(describedAs(w, chatty)).toBe("Add the parser\n\nIt is done.\n\nI fixed the typo.");
});

test.each([
  ["after an edit", "touch b.txt", /^Add the parser\n\nStatus: partial\nThe run ended early: proffer was killed/],
  ["before any edit", "true", new RegExp(`^${parser}$`)],
])("a follow-up that is killed %s is rescued with the standing message", async (_, command, message) => {
  const { w } = await withParser();
  w.gateway.script = [bash(command), say("", { hang: true, events: () => [] })];
  const child = w.start(["--continue", "-p", "More"]);
  await until(() => w.gateway.script.length === 0);
  child.kill("SIGKILL");
  await child.finished;
  expect(describedAs(w, await w.run([say("Yes.")], go()))).toMatch(message);
});

test("--verify holds for the session until it is replaced or lifted, and beats the settings", async () => {
  const { w } = await withParser(["--verify", "test ! -f broken"]);
  w.settings({ verify: "true" });
  const broken = await w.run((request) => (request.number === 2 ? write("broken") : done()), go());
  expect([broken.status, verifyOf(w, broken)]).toEqual([6, "failed (exit 1): test ! -f broken"]);
  expect(noticesOf(broken)).toContain("--no-verify");

  const asked = await w.run([say("It is the file.")], go("--apply"));
  expect(asked.result).toMatchObject({ exit_code: 6, turns: 1, applied: false });

  const replaced = await w.run([say("Done.")], go("--verify", "test -f broken"));
  const kept = await w.run([write("c.txt"), done()], go());
  expect([replaced, kept].map((run) => verifyOf(w, run))).toEqual(Array(2).fill("passed: test -f broken"));

  const lifted = await w.run([write("d.txt"), done()], go("--no-verify"));
  const after = await w.run([write("e.txt"), done()], go());
  expect([lifted, after].map((run) => [checksIn(run), verifyOf(w, run)])).toEqual(Array(2).fill([[], ""]));
  expect((await w.run([], go("--no-verify", "--verify", "true"))).status).toBe(2);
});

test("a pass is proved again once the user's edits are merged in", async () => {
  const { w } = await withParser(["--verify", "grep -q one a.txt"]);
  w.write({ "a.txt": "two\n" });
  const run = await w.run([say("It parses.")], go());
  expect([describedAs(w, run), verifyOf(w, run)]).toEqual([parser, "failed (exit 1): grep -q one a.txt"]);
});

test("a --verify command that holds a secret is not stored, and must be given again", async () => {
  const secret = "a-long-secret-value";
  const { w } = await withParser(["--verify", `test -n ${secret}`], { env: { MY_TOKEN: secret } });
  expect(w.sh(`cat ${w.data}/agent-sessions/repo/*.jsonl`)).not.toContain(secret);
  const run = await w.run([], go());
  expect([run.status, run.stderr]).toEqual([2, expect.stringContaining("Pass --verify CMD again")]);
});

test("limits are not kept but named, and a hint repeats them with the session", async () => {
  const { w, first } = await withParser(["--no-run", "--base", "main"]);
  const failed = await w.run([refuse(503, "Down.")], { ...go("--no-run"), env: { PROFFER_MAX_RETRIES: "0" } });
  expect(noticesOf(failed)).toBe("This session last ran with --base main, and this run does not.");
  expect(failed.stderr).toContain(`proffer --resume ${first.result.session_id} --no-run -p TASK`);
});

const extension = `export default (proffer) => {
  proffer.command({ name: "nothing", about: "Asks no model.", run() {} });
  proffer.on("result", ({ applied, attempts }) => console.error("heard", applied, attempts?.length));
};`;

test("a command that asks no model gives the standing proposal", async () => {
  const { w, first } = await withParser();
  writeOwn(w, { "extensions/own.js": extension });
  const { result } = await w.run([], { task: "/nothing", ...go() });
  const { proposal_ref, run_id, commit, stat, patch, verdict } = first.result;
  expect(result).toMatchObject({ status: "proposal", proposal_ref, run_id, commit, stat, patch, verdict });
});

test.each([
  ["failed its check", ["--verify", "false"]],
  ["was cut short", ["--max-turns", "1"]],
])("--apply does not take work that %s after a later prompt that changes nothing", async (_, args) => {
  const w = await world();
  writeOwn(w, { "extensions/own.js": extension });
  w.gateway.script = (request) => (request.number === 0 ? write("b.txt") : say("It is so."));
  const child = w.start(["agent", "rpc", "--apply", ...args], { stdin: "pipe" });
  const peer = peerOn(child.stdout, child.stdin);
  for (const text of ["Write it", "/nothing", "Why?"]) {
    expect(await peer.result("send", { text, wait: true })).toMatchObject({
      applied: false,
      commit: expect.any(String),
    });
  }
  expect(w.exists("b.txt")).toBe(false);
});

test("with --attempts, an extension hears the final result once", async () => {
  const w = await world();
  writeOwn(w, { "extensions/own.js": extension });
  const run = await w.run(({ result }) => (result ? done() : write("b.txt")), { args: ["--attempts", "2", "--apply"] });
  expect(run.stderr.match(/heard.*/g)).toEqual(["heard true 2"]);
});

test.each([
  ["with apply", async (w, ref) => expect((await w.proffer(["agent", "apply", ref])).status).toBe(0)],
  ["by hand", (w) => w.write({ "parser.txt": "parser.txt" })],
])("an earlier proposal that was taken %s is never taken back", async (_, take) => {
  const { w, first } = await withParser();
  await w.run([write("b.txt"), done()], go());
  await take(w, first.result.proposal_ref);
  await w.run([write("c.txt"), done()], go());
  await w.proffer(["agent", "apply", first.result.proposal_ref]);
  const { result } = await w.run([write("d.txt"), done()], go());
  expect(w.git("show", "--format=", "--name-status", result.commit)).toBe("A\tb.txt\nA\tc.txt\nA\td.txt");
});

function serve(w, ...args) {
  const child = w.start(["agent", "rpc", ...args], { stdin: "pipe" });
  const peer = peerOn(child.stdout, child.stdin);
  return { child, peer, send: (text) => peer.result("send", { text, wait: true }) };
}

test("a dropped proposal does not come back when a session that was given it is killed", async () => {
  const { w, first } = await withParser();
  const { child, peer } = serve(w, "--continue");
  await peer.result("status");
  expect((await w.proffer(["agent", "proposals", "drop", first.result.run_id])).status).toBe(0);
  child.kill("SIGKILL");
  await child.finished;
  expect((await w.run([say("Nothing.")], go())).result.status).toBe("clean");
});

test("a command that asks no model does not apply work again that the user has undone", async () => {
  const w = await world();
  writeOwn(w, { "extensions/own.js": extension });
  w.gateway.script = [write("b.txt"), done()];
  const { send } = serve(w, "--apply");
  expect((await send("Write it")).applied).toBe(true);
  w.sh("rm b.txt");
  expect([(await send("/nothing")).status, w.exists("b.txt")]).toEqual(["clean", false]);
});

test("a command that asks no model does not get work past a new --verify", async () => {
  const { w } = await withParser();
  writeOwn(w, { "extensions/own.js": extension });
  const run = await w.run([], { task: "/nothing", ...go("--apply", "--verify", "false") });
  expect([noticesOf(run), w.exists("parser.txt")]).toEqual([expect.stringContaining("--verify has not run"), false]);
});

test("an answer with a status and no title is added to the message", async () => {
  const { w } = await withParser();
  const run = await w.run([write("b.txt"), say("Status: done\nI fixed the typo.")], go());
  expect(describedAs(w, run)).toBe("Add the parser\n\nIt is done.\n\nStatus: done\nI fixed the typo.");
});

test("in a follow-up with --attempts, one that changes nothing does not win", async () => {
  const { w } = await withParser();
  const replies = [say("Give up\nStatus: blocked"), write("b.txt"), done()];
  const { result } = await w.run(replies, go("--attempts", "2"));
  expect(w.git("show", "--format=", "--name-only", result.commit)).toBe("b.txt\nparser.txt");
});

test("work that ended early can be completed without an edit, but not by a question", async () => {
  const w = await world();
  await w.run([write("b.txt")], { args: ["--max-turns", "1"] });
  const asked = await w.run([done("Explain it")], go());
  expect(asked.requests[0].said.at(-1)).toContain("`Completes: earlier work`");
  expect(describedAs(w, asked)).toContain("Status: partial");
  const run = await w.run([say("Title: Add b\nStatus: done\n\n**Completes: earlier work**")], go());
  expect([describedAs(w, run), run.result.verdict]).toEqual(["Add b\n\nStatus: done", "done"]);
});

test.each([
  ["takes work that ended early once the model says that it is done", ["--max-turns", "1"], [], true],
  ["with --read-only does not take work that failed its check", ["--verify", "false"], ["--read-only"], false],
])("--apply %s", async (_, args, laterArgs, applied) => {
  const w = await world();
  await w.run((request) => (request.number === 0 ? write("b.txt") : done()), { args });
  expect((await w.run([done()], go("--apply", ...laterArgs))).result.applied).toBe(applied);
});
