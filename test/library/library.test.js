import { execFile, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { stalls } from "../control/served.js";
import { call, done, projectRoot, until, world } from "../support/index.js";

const { run, openSession, applyProposal, ProfferError } = createRequire(import.meta.url)("proffer");
const exec = promisify(execFile);
const placeOf = (w) => ({ cwd: w.repo, env: w.env });
/** Writes the file that the task names. */
const writer = ({ said, results }) => {
  const name = said.findLast((text) => text.endsWith(".txt"));
  return results.at(-1)?.includes(name) ? done() : call("write", name, name);
};
async function typesOf(events) {
  const types = [];
  for await (const { type } of events) types.push(type);
  return types;
}

const canUnpack = ["npm", "tar"].every((program) => spawnSync(program, ["--version"]).status === 0);

test.skipIf(!canUnpack)("the docs' example compiles against the packed tarball alone, and does its task", async () => {
  const w = await world();
  const app = join(w.dir, "app");
  const installed = join(app, "node_modules", "proffer");
  fs.mkdirSync(installed, { recursive: true });
  // npm runs `prepare` when it packs a folder, which would rebuild dist under the other tests.
  const { scripts, ...manifest } = JSON.parse(fs.readFileSync(join(projectRoot, "package.json"), "utf8"));
  w.write({ [join(w.dir, "source", "package.json")]: JSON.stringify(manifest) });
  for (const name of manifest.files)
    fs.cpSync(join(projectRoot, name), join(w.dir, "source", name), { recursive: true });
  const tarball = w.exec("npm", ["pack", "--silent", "--offline", "./source"], { cwd: w.dir }).trim();
  w.exec("tar", ["xzf", join(w.dir, tarball), "--strip-components=1", "-C", installed]);
  const [, example] = /```ts\n(.*?)```/s.exec(fs.readFileSync(join(projectRoot, "docs/reference/library.md"), "utf8"));
  const compilerOptions = { strict: true, module: "nodenext", target: "es2022", types: [] };
  w.write({
    [join(app, "tsconfig.json")]: JSON.stringify({ compilerOptions }),
    [join(app, "extension.mts")]: 'export default ((api) => api.notify("x")) satisfies import("proffer").Extension;\n',
    [join(app, "main.mts")]: example,
    [join(app, "wrong.cts")]:
      'import { run } from "proffer";\n// @ts-expect-error\nrun({ task: "x", maxTurns: "3" });\n',
  });
  await exec(join(projectRoot, "node_modules/.bin/tsc"), [], { cwd: app });

  w.write({ "package.json": '{"scripts": {"test": "test -f b.txt"}}' });
  w.gateway.script = [call("write", "b.txt", "two\n"), done()];
  const output = await exec(process.execPath, [join(app, "main.mjs")], placeOf(w));
  expect([output, w.read("b.txt")]).toEqual([{ stdout: "write b.txt\n", stderr: "" }, "two\n"]);
});

test("importing it prints nothing, writes nothing and leaves the process as it was", async () => {
  const w = await world();
  const state =
    "JSON.stringify([process.eventNames(), Object.keys(globalThis), process.env, process.getActiveResourcesInfo()])";
  const code = `const before = ${state}; const names = Object.keys(require("proffer")); if (before === ${state}) console.log(names.sort().join())`;
  const { stdout, stderr } = await exec(process.execPath, ["-e", code], { cwd: projectRoot, env: w.env });
  expect([stdout, stderr, fs.readdirSync(w.home)]).toEqual(["ProfferError,applyProposal,openSession,run\n", "", []]);
});

test("runs go on at once in one process, each with its own repository, gateway and events", async () => {
  const worlds = [await world(), await world()];
  const arrived = [];
  for (const w of worlds) {
    w.gateway.script = async (request) => {
      arrived.push(request);
      await until(() => arrived.length >= 4);
      return writer(request);
    };
  }
  const names = ["0.txt", "1.txt", "2.txt", "3.txt"];
  const runs = names.map((task, at) => run({ task, ...placeOf(worlds[at % 2]) }));
  const [results, types] = await Promise.all([Promise.all(runs), Promise.all(runs.map(typesOf))]);
  expect(results.map(({ commit }, at) => worlds[at % 2].git("show", "--name-only", "--format=", commit))).toEqual(
    names,
  );
  for (const seen of types)
    expect(seen.filter((type) => /session|tool_start|result/.test(type))).toEqual(["session", "tool_start", "result"]);
  expect(await typesOf(runs[0])).toEqual(types[0]);
});

test("an AbortSignal cancels a run, and its work is a proposal", async () => {
  const w = await world();
  w.gateway.script = [call("write", "b.txt", "two\n"), stalls];
  const cancel = new AbortController();
  const running = run({ task: "Add b", signal: cancel.signal, ...placeOf(w) });
  for await (const { type } of running) if (type === "text") cancel.abort();
  expect(await running).toMatchObject({ status: "cancelled", exit_code: 130, patch: expect.stringContaining("+two") });
});

test("a session takes prompts in order, and each has its own events and signal", async () => {
  const w = await world();
  w.gateway.script = writer;
  const session = await openSession(placeOf(w));
  const prompts = [
    session.prompt("b.txt"),
    session.prompt("no.txt", { signal: AbortSignal.abort() }),
    session.prompt("c.txt"),
  ];
  expect((await Promise.all(prompts)).map(({ status }) => status)).toEqual(["proposal", "cancelled", "proposal"]);
  expect((await Promise.all(prompts.map(typesOf))).map(([first]) => first)).toEqual([
    "session",
    "result",
    "turn_complete",
  ]);
  const refused = session.prompt(" ");
  const dropped = [session.prompt("e.txt"), session.prompt("f.txt")];
  await Promise.all([session.close(), session.close()]);
  const late = session.prompt("d.txt");
  expect((await late).error.message).toBe("The session is closed.");
  for (const ended of [...prompts, refused, ...dropped, late]) expect((await ended).session_id).toBe(session.id);
  const resumed = await run({ task: "d.txt", resume: session.id, ...placeOf(w) });
  expect(await applyProposal({ ref: resumed.run_id, ...placeOf(w) })).toEqual({
    ref: resumed.proposal_ref,
    outcome: "applied",
    files: 3,
  });
});

test("wrong options are a result from run, and a ProfferError from the others", async () => {
  const w = await world();
  const wrong = [
    [{ readonly: true }, 'no setting "readonly"'],
    [{ maxTurns: -1 }, "maxTurns must be a whole number"],
    [{ task: undefined }, "task must be a string"],
    [{ signal: {} }, "must be an AbortSignal"],
    [{ cwd: w.path("a.txt") }, "cwd must be a folder"],
    [{ cwd: w.home }, "not in a git repository"],
    [{ resume: "a", fork: "b" }, "not both"],
  ];
  for (const [options, words] of wrong) {
    const { exit_code, error } = await run({ task: "x", ...placeOf(w), ...options });
    expect([exit_code, error.message]).toEqual([2, expect.stringContaining(words)]);
  }
  expect(await typesOf(run("a task"))).toEqual(["error", "result"]);
  await expect(openSession({ ...placeOf(w), resume: "nothing" })).rejects.toBeInstanceOf(ProfferError);
  await expect(applyProposal({ ref: "last", ...placeOf(w) })).rejects.toMatchObject({ exitCode: 64 });
  await expect(applyProposal({ ref: "last", chek: true, ...placeOf(w) })).rejects.toMatchObject({ exitCode: 2 });
  expect(w.gateway.count).toBe(0);
});

test("applyProposal takes a part, verifies it and commits it", async () => {
  const w = await world();
  w.sh("git config user.name Owner && git config user.email owner@example.com");
  await w.run([call("write", "b.txt", "b"), call("write", "c.txt", "c"), done()]);
  const options = { ref: "last", except: ["c.txt"], commit: true, ...placeOf(w) };
  await expect(applyProposal({ ...options, verify: "test -e c.txt" })).rejects.toMatchObject({ exitCode: 6 });
  await expect(applyProposal({ ...options, only: "b.txt" })).rejects.toMatchObject({ exitCode: 2 });
  const applied = await applyProposal({ ...options, verify: "test -e b.txt" });
  expect(applied).toMatchObject({ files: 1, rejected: ["c.txt"], commit: w.git("rev-parse", "HEAD") });
});
