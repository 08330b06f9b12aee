// Has a released version write the fixtures. Give it a built checkout of that version (0.1.0 is commit 98443b3):
//   node test/compatibility/record.js FOLDER [NAME…]
// The fixtures of a version are recorded once. Do not change them to make a test pass.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { bash, call, done, say } from "../support/gateway.js";
import { createWorld, dummyKey, until } from "../support/world.js";
import { keys, startTerminal } from "../tui/terminal.js";
import { saveFixture } from "./fixture.js";

const add = (name) => [call("write", `${name}.txt`, `${name}\n`), done(`Add ${name}`)];

async function run(w, task, script, args = [], status = 0) {
  const { result, stderr } = await w.run(script, { task, args });
  assert.equal(result.exit_code, status, stderr);
  const { session_id, run_id, usage, cost } = result;
  return { session_id, run_id, usage, cost };
}

async function command(w, ...args) {
  const { status, stdout, stderr } = await w.proffer(args);
  assert.equal(status, 0, stderr);
  return stdout;
}

const sessionId = async (w) => JSON.parse(await command(w, "agent", "sessions", "list", "--json"))[0].id;

async function inUi(w, script, work) {
  w.gateway.script = script;
  const terminal = startTerminal(w);
  await terminal.sees("◇");
  await work(terminal);
  terminal.type(keys.ctrl("u"), "/exit\r");
  assert.equal(await terminal.exited, 0);
  return { session_id: await sessionId(w) };
}

const recipes = {
  /** One session with an apply between its runs, a fork of it, and another session whose check failed. */
  async sessions(w) {
    const prices = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
    const priced = { endpoint: w.gateway.endpoint, apiKey: dummyKey, model: "scripted", prices };
    w.settings({ provider: "priced", providers: { priced } });
    for (const name of ["PROFFER_ENDPOINT", "PROFFER_API_KEY"]) delete w.env[name];
    const a = await run(w, "Make a", add("a"));
    await command(w, "agent", "apply", "last");
    const b = await run(w, "Make b", add("b"), ["--continue"]);
    const c = await run(w, "Make c", add("c"), ["--continue"]);
    const fork = await run(w, "Make f", add("f"), ["--fork", a.session_id]);
    const failed = await run(w, "Make v", [...add("v"), ...Array(3).fill(done("Add v"))], ["--verify", "false"], 6);
    w.settings({});
    return { a, b, c, fork, failed };
  },

  /** Both files were applied, and then the session went back to before b and made c. */
  rewound: (w) =>
    inUi(w, [...add("a"), ...add("b"), ...add("c")], async (t) => {
      t.type("Make a\rMake b\r");
      await t.settles("Proposal 2 files");
      t.send("/apply");
      await until(() => w.exists("b.txt"));
      await t.settles(/applied/i);
      t.send("/tree");
      await t.sees("Go back to a prompt");
      t.type(keys.enter);
      await t.settles("Went back");
      t.type(keys.ctrl("u"), "Make c\r");
      await t.settles("Add c");
    }),

  shrunk: (w) =>
    inUi(w, [...add("a"), ...add("b"), say("The user asked for two files.")], async (t) => {
      t.type("Make a\rMake b\r");
      await t.settles("Proposal 2 files");
      t.send("/compact");
      await until(() => w.gateway.count === 5);
      await t.settles(/summar/i);
    }),

  /** Claude's rules hold at this gateway: each thinking block is signed for all that came before it. */
  async thinking(w) {
    w.env.PROFFER_MODEL = w.gateway.model;
    return { ...(await run(w, "Make a", add("a"))), model: w.gateway.model };
  },

  async customised(w) {
    w.settings({ maxTurns: 17, language: "Dutch" });
    w.write({ ".proffer/settings.json": '{ "contextWindow": 54321 }\n' });
    w.commit("Share the settings");
    await command(w, "trust");
    await command(w, "memory", "add", "This project indents with tabs.");
    await command(w, "memory", "add", "--user", "I like short answers.");
    const kit = join(w.dir, "kit");
    w.write({
      [join(kit, "skills/release/SKILL.md")]: "---\nname: release\ndescription: How to cut a release\n---\nTag it.\n",
      [join(kit, "extensions/greet.ts")]:
        'export default (proffer) => proffer.verb({ name: "greet", about: "say hello", run: () => "Hello from the kit." });\n',
    });
    w.sh("git init -q -b main && git add -A && git commit -qm Kit", { cwd: kit });
    await command(w, "packages", "add", `git:${kit}`);
    return {};
  },

  /** Git stores this file with LF, so the proposal has a twin with the exact bytes. */
  async crlf(w) {
    w.write({ ".gitattributes": "*.bat text eol=crlf\n", "run.bat": "one\r\ntwo\r\n" });
    w.commit("Add a batch file");
    return run(w, "Add a line", [bash(String.raw`printf 'three\r\n' >>run.bat`), done("Add a line")]);
  },

  /** The second run was killed after it had written b. */
  async killed(w) {
    const first = await run(w, "Make a", add("a"));
    w.gateway.script = [add("b")[0], { hang: true }];
    const child = w.start(["-p", "Make b", "--continue"]);
    await until(() => w.gateway.count === 4);
    child.kill("SIGKILL");
    await child.finished;
    return first;
  },
};

const [folder, ...names] = process.argv.slice(2);
assert.ok(folder, "Give the folder of a built checkout of the released version.");
const { version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
for (const name of names.length > 0 ? names : Object.keys(recipes)) {
  const w = await createWorld({
    bin: resolve(folder, "dist/proffer.cjs"),
    files: { "readme.txt": "Read me.\n" },
    gateway: name === "thinking" ? { profile: "anthropic" } : undefined,
  });
  try {
    const facts = await recipes[name](w);
    assert.deepEqual(w.gateway.rejections, []);
    saveFixture(w, version, name, { ...facts, requests: w.gateway.count });
    console.log(`Recorded ${name}.`);
  } finally {
    await w.close();
  }
}
