import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Customisations } from "../../src/session/customisations.ts";
import { findFolders } from "../../src/settings/folders.ts";
import { loadSettings } from "../../src/settings/settings.ts";
import { bash, call, calls, done, say, until, world } from "../support/index.js";
import { byTask, example, noticesOf, requestsOf, site, skillFile, writeOwn } from "./helpers.js";

async function worldWith(extensions, options) {
  const w = await world(options);
  writeOwn(w, Object.fromEntries(Object.entries(extensions).map(([name, code]) => [`extensions/${name}`, code])));
  return w;
}

/** As a front end that can ask has it. */
function customisationsIn(w) {
  const folders = findFolders(w.env);
  return Customisations.preview(
    { cwd: w.repo, env: w.env, folders, settings: loadSettings({}, {}, folders) },
    "interactive",
  );
}

test("the example verb works on the agent's files, and its command makes the prompt", async () => {
  const w = await worldWith({ "todos.ts": example("todos.ts") });
  const run = await w.run([calls(["write", "src/n.js", "// FIXME new"], ["todos", "src"]), done()], {
    task: "/todos src",
  });
  expect(run.requests[0].system).toContain("\ntodos [PATH]: the TODO and FIXME comments");
  expect(run.requests[0].said[0]).toContain("with `todos src`");
  expect(run.results[1]).toContain("// FIXME new");
});

test("the example gate refuses, in subagents too, and headless the answer to its question is no", async () => {
  const w = await worldWith({ "gate.js": example("gate.js") });
  const run = await w.run(
    byTask({
      Do: [bash("echo npm publish >x"), bash("echo fine"), call("delegate", "Push"), done()],
      Push: [bash("echo git push >y"), say("ok")],
    }),
  );
  expect(run.results.slice(0, 2)).toEqual([
    "Refused by the extension gate.js: releases are made by hand.",
    "exit code 0\nfine",
  ]);
  expect(requestsOf(run, "Push")[1].result).toContain("the user did not allow it");
  expect(run.result.status).toBe("clean");
});

test("the example gate lets a command through once the user has said yes", async () => {
  const { collection } = await customisationsIn(await worldWith({ "gate.js": example("gate.js") }));
  const questions = [];
  const confirm = async (question) => questions.push(question) > 0;
  const veto = await collection.extensions.veto(["bash-smart", "--", "git push"], { confirm });
  const result = veto ?? "ran";
  expect([result, questions]).toEqual(["ran", ["Run git push?"]]);
});

test("the example notice goes out before the result, which stays the last event", async () => {
  const posted = [];
  const NOTICE_URL = await site(async (request, response) => {
    posted.push(JSON.parse(await text(request)).text);
    response.end();
  });
  const w = await worldWith({ "notice.js": example("notice.js") }, { env: { NOTICE_URL } });
  const run = await w.run([call("write", "b", "b"), done()]);
  const line = `Ended as proposal on turn 2: ${run.result.proposal_ref}`;
  expect([noticesOf(run), ...posted]).toEqual([line, line]);
});

test("an extension that fails in any way is named, and the proposal is still saved", async () => {
  const w = await worldWith({
    "syntax.ts": "export default () => {};\nconst x: = 1;",
    "load.js": 'export default (p) => {\np.gate(() => "half loaded");\nthrow new Error("at load"); };',
    "none.js": "export const x = 1;",
    "clash.js": 'export default (p) => p.verb({ name: "read", about: "", run: () => "" });',
    "verb.ts":
      'export default (p: unknown) => p.verb({ name: "boom", about: "x",\nrun() { throw new Error("in a verb"); } });',
    "gate.js": 'export default (p) => p.gate(([verb]) => { if (verb === "ls") throw new Error("in a gate"); });',
    "stray.js": `export default (p) => p.on("tool_start", (event) => {
      console.log("chatter");
      setTimeout(() => { throw "in a timer"; });
      Promise.reject(new Error("in a promise"));
      throw new Error("in a listener");
    });`,
    "echo.js": 'export default (p) => p.on("notice", async () => { await 1; p.notify("again"); });',
  });
  const run = await w.run([calls(["boom"], ["ls"], ["write", "b.txt", "b"]), done()]);
  expect([run.status, w.git("show", `${run.result.proposal_ref}:b.txt`)]).toEqual([0, "b"]);
  expect(run.results[0]).toBe(`The extension ${w.data}/extensions/verb.ts:2 failed: in a verb`);
  expect(run.results[1]).toContain("gate.js:1 failed: in a gate");
  expect(run.stderr).toContain("chatter");
  for (const said of [
    "syntax.ts:2 failed: Unexpected token",
    "load.js:3 failed: at load",
    "none.js failed: its default export: must be a function",
    "clash.js:1 failed: there is a verb read already",
    "stray.js failed: in a timer",
    "stray.js:4 failed: in a promise",
    "stray.js:5 failed: in a listener",
  ]) {
    expect(noticesOf(run).split(said)).toHaveLength(2);
  }
});

test("a verb that never ends can be cancelled, and one cannot get around --read-only", async () => {
  const w = await worldWith({
    "verbs.js": `export default (p) => {
      p.verb({ name: "stall", about: "x", run: () => new Promise(() => {}) });
      p.verb({ name: "touch", about: "x", run: (_, { call }) => call("write", "t", "t") });
    };`,
  });
  expect((await w.run([call("touch"), done()], { args: ["--read-only"] })).results[0]).toContain(
    "this run is --read-only",
  );
  w.gateway.script = [calls(["touch"], ["stall"])];
  const child = w.start(["-p", "Do"]);
  await until(() => child.output.stderr.includes("> stall"));
  child.kill("SIGINT");
  expect((await child.finished).status).toBe(130);
  expect(w.git("show", `${w.proposals()[0]}:t`)).toBe("t");
});

test("a command that returns nothing asks no model", async () => {
  const w = await worldWith({
    "hi.js": 'export default (p) => p.command({ name: "hi", about: "x", run: (who) => p.notify("Hi " + who) });',
  });
  const run = await w.run([], { task: "/hi you" });
  expect([run.status, run.result.turns, noticesOf(run), run.requests]).toEqual([0, 0, "Hi you", []]);
});

test("a command that sends nothing, or fails, leaves the proposal's message as it was", async () => {
  const w = await worldWith({
    "c.js": `export default (p) => {
      p.command({ name: "quiet", about: "x", run() {} });
      p.command({ name: "boom", about: "x", run() { throw new Error("no"); } });
    };`,
  });
  const session = await createRequire(import.meta.url)("proffer").openSession({ cwd: w.repo, env: w.env });
  w.gateway.script = [call("write", "b", "b"), done("Add b")];
  const { proposal_ref } = await session.prompt("Do");
  const message = () => w.git("log", "-1", "--format=%B", proposal_ref);
  const before = message();
  expect(before).toMatch(/^Add b\n/);
  for (const [task, exit_code] of [
    ["/quiet", 0],
    ["/boom", 3],
    ["/skill:typo", 2],
  ]) {
    expect(await session.prompt(task)).toMatchObject({ exit_code, final_answer: null });
    expect(message()).toBe(before);
  }
  await session.close();
});

test("an extension that has not changed runs from the same copy", async () => {
  const w = await worldWith({
    "a.js": 'export default (p) => p.command({ name: "a", about: import.meta.url, run() {} });',
  });
  const aboutsIn = async () => (await customisationsIn(w)).commands.map(({ about }) => about);
  expect(await aboutsIn()).toEqual(await aboutsIn());
  expect(readdirSync(`${w.data}/extensions`)).toEqual(["a.js"]);
});

test("a reload reads everything again, with what an extension imports", async () => {
  const w = await worldWith({
    "tool/index.ts": `\ufeffimport { name } from "./name.js";\r\nimport about from "dep";\r\nawait 0;\r
      export default (p: { command(c: object): void }) => p.command({ name, about, run() {} });`,
    "tool/name.ts": 'export const name: string = "old";',
    "node_modules/dep/index.js": 'module.exports = "from a package";',
  });
  const customisations = await customisationsIn(w);
  expect(customisations.commands).toMatchObject([{ name: "old", about: "from a package" }]);
  writeOwn(w, { "extensions/tool/name.ts": 'export const name = "new";', "skills/s/SKILL.md": skillFile("s", "S") });
  w.write({ "AGENTS.md": "New rule." });
  expect(await customisations.reload()).toBe("1 instruction file, 1 skill, 0 templates, 4 agents, 1 extension");
  expect(customisations.commands.map(({ name }) => name)).toEqual(["new", "skill:s"]);
  expect(customisations.system).toContain("New rule.");
});
