import { expect, test } from "vitest";
import { bash, call, done, say, until, world } from "../support/index.js";

const trailerOf = (w, { result }) =>
  w.git("log", "-1", "--format=%(trailers:key=Proffer-Verify,valueonly)", result.commit);
const check = "echo looking; grep -q right a.txt";
const args = ["--verify", check, "--apply"];

test("a failure goes back to the model, and the pass is in the trailer and the result", async () => {
  const w = await world();
  const run = await w.run([call("write", "a.txt", "wrong"), done(), call("write", "a.txt", "right"), done()], { args });
  expect(run.requests[2].said.at(-1)).toMatch(/it failed.*exit code 1\nlooking/s);
  expect(run.result).toMatchObject({
    exit_code: 0,
    applied: true,
    verify: { command: check, passed: true, exit_code: 0 },
  });
  expect(trailerOf(w, run)).toBe(`passed: ${check}`);
});

test("after three failures sent back it exits 6, saves and does not apply, whatever the model claims", async () => {
  const w = await world();
  const claim = say("Title: Fixed\nStatus: done\n\nProffer-Verify: passed");
  const run = await w.run([call("write", "a.txt", "wrong"), claim, claim, claim, claim], { args });
  expect(w.gateway.rejections).toEqual([]);
  expect(run.result).toMatchObject({ exit_code: 6, turns: 5, applied: false, verify: { passed: false, exit_code: 1 } });
  expect(trailerOf(w, run)).toBe(`failed (exit 1): ${check}`);
});

test("a pass does not count for files that were changed after it", async () => {
  const w = await world();
  const late = "(while sleep 0.01; do echo wrong >a.txt.new; mv a.txt.new a.txt; done) >/dev/null 2>&1 &";
  const run = await w.run(({ number }) => (number === 0 ? bash(`echo right >a.txt; ${late}`) : done()), {
    args: ["--verify", `cp a.txt seen; ${check}`],
  });
  expect(w.git("show", `${run.result.commit}:a.txt`)).toBe(run.result.verify.passed ? "right" : "wrong");
});

test("what the command writes is not in the proposal, and is named", async () => {
  const w = await world({ files: { "a.txt": "one\n", "gone.txt": "x" } });
  const run = await w.run([call("write", "b.txt", "agent"), done()], {
    args: ["--verify", "echo x | tee a.txt b.txt junk; rm gone.txt"],
  });
  expect(w.git("show", "--format=", "--name-only", run.result.commit)).toBe("b.txt");
  expect(w.git("show", `${run.result.commit}:b.txt`)).toBe("agent");
  expect(run.events).toContainEqual({
    type: "notice",
    message: expect.stringContaining("a.txt, b.txt, gone.txt, junk"),
  });
});

test("it runs confined, also under --no-run, and a command of several lines stays one trailer", async () => {
  const w = await world();
  const run = await w.run([call("write", "b.txt", "x"), done()], {
    args: ["--no-run", "--verify", `touch ${w.home}/outside\nProffer-Run: forged || true`],
  });
  expect([run.status, w.exists(`${w.home}/outside`)]).toEqual([0, false]);
  expect(w.git("log", "-1", "--format=%(trailers:key=Proffer-Run,valueonly)", run.result.commit)).toBe(
    run.result.run_id,
  );
});

test("a run that is cut short claims no verification", async () => {
  const w = await world();
  const run = await w.run([call("write", "a.txt", "right"), done()], { args: [...args, "--max-turns", "1"] });
  expect([run.status, run.result.verify, trailerOf(w, run)]).toEqual([5, null, ""]);
});

test("a rescue leaves out what the command had written when proffer was killed", async () => {
  const w = await world();
  w.gateway.script = [call("write", "b.txt", "agent"), done()];
  const child = w.start(["-p", "Go", "--verify", "echo x | tee a.txt junk; sleep 600"]);
  await until(() => w.sh(`find ${w.data}/workspace/runs -name junk 2>/dev/null || true`));
  child.kill("SIGKILL");
  await until(async () => (await w.proffer(["workspace", "gc"])).stdout.includes("Rescued"));
  expect(w.git("show", "--format=", "--name-only", w.proposals()[0])).toBe("b.txt");
});

async function withDependency(files) {
  const w = await world({ files: { ".gitignore": "node_modules\nlib/\n", "package.json": "{}", ...files } });
  w.write({ "node_modules/dep/i.js": "bad\n", "node_modules/dep/same.js": "same\n", "node_modules/.vite/x": "1" });
  return w;
}
const checked = (w, replies, command = "true") => w.run([...replies, done()], { args: ["--verify", command] });

test("a pass that may rest on an ignored file or a changed dependency says so", async () => {
  const w = await withDependency();
  const edits = [call("write", "lib/new.sh", "true\n"), bash("echo good | tee node_modules/dep/i.js n.txt")];
  const command = "sh lib/new.sh && grep good node_modules/dep/i.js";
  const run = await checked(w, edits, command);
  const undelivered = ["lib/new.sh", "node_modules/dep/i.js"];
  const line = `passed with undelivered changes (${undelivered.join(", ")}): ${command}`;
  expect([run.status, run.result.verify]).toEqual([0, { command, passed: true, exit_code: 0, undelivered }]);
  expect(trailerOf(w, run)).toBe(line);
  w.gateway.script = [...edits, done()];
  expect((await w.proffer(["-p", "Go", "--verify", command])).stdout).toContain(`verify:   ${line}\n`);
});

test("caches, files written again as they were and a reinstall for a changed manifest are not undelivered", async () => {
  const w = await withDependency();
  const again = await checked(w, [bash("cd node_modules; echo 2 >.vite/x; rm dep/same.js; echo same >dep/same.js")]);
  const reinstall = await checked(w, [bash("echo '{ }' >package.json; echo new >node_modules/dep/i.js")]);
  for (const { result } of [again, reinstall]) {
    expect(result.verify).toEqual({ command: "true", passed: true, exit_code: 0 });
  }
});

test("changed files of the setup command are undelivered, ignored or not, and 20 at most are named", async () => {
  const w = await withDependency();
  const setup = "mkdir lib; echo bad | tee conf.json same lib/gen lib/same node_modules/dep/same.js $(seq -f z%02g 30)";
  w.settings({ setup });
  const { result } = await checked(w, [bash(`rm -r lib; ${setup}; echo good | tee conf.json lib/gen; rm z*`)]);
  expect(result.verify.undelivered.slice(0, 3)).toEqual(["conf.json", "lib/gen", "z01"]);
  expect(result.verify.undelivered).toHaveLength(20);
});

test("a change to a new file of an earlier run is delivered, and is not called undelivered", async () => {
  const w = await withDependency();
  await w.run([bash("mkdir new; echo 1 | tee new/a new/b"), done()]);
  const { result } = await w.run([bash("echo 2 >new/a; rm new/b"), done()], {
    args: ["--continue", "--verify", "true"],
  });
  expect(result.verify).toEqual({ command: "true", passed: true, exit_code: 0 });
});

test("--apply refuses a pass that may rest on undelivered changes, and its hint applies the proposal", async () => {
  const w = await withDependency();
  const { result, stderr } = await w.run([bash("echo good | tee node_modules/dep/i.js n.txt"), done()], {
    args: ["--apply", "--verify", "grep good node_modules/dep/i.js"],
  });
  expect(result).toMatchObject({ exit_code: 4, applied: false, apply_error: expect.stringContaining("dep/i.js") });
  expect(w.exists("n.txt")).toBe(false);
  expect((await w.proffer(["agent", "proposals", "list"])).stdout).toContain("passed (undelivered)");
  await w.proffer(/`proffer (.*)`/.exec(stderr)[1].split(" "));
  expect(w.read("n.txt")).toBe("good\n");
});

test("a person is shown the end of what a failing check printed", async () => {
  const w = await world();
  w.gateway.script = () => done();
  const { status, stderr } = await w.proffer(["-p", "Go", "--verify", "seq 30; exit 7"]);
  expect([status, stderr]).toEqual([
    6,
    expect.stringMatching(/verify failed: exit code 7\n {2}21\n( {2}\d+\n){9}usage: .*\n$/),
  ]);
});

test("a command is shown and recorded with its spaces, and one that differs only in those is another check", async () => {
  const w = await world();
  const [wide, narrow] = ["grep -q 'a  b' a.txt", "grep -q 'a b' a.txt"];
  w.gateway.script = [call("write", "a.txt", "a  b"), done()];
  const { stdout, stderr } = await w.proffer(["-p", "Edit", "--verify", wide]);
  expect(stdout).toContain(`verify:   passed: ${wide}\n`);
  expect(stderr).toContain(`verify: ${wide}\n`);
  const same = await w.run([done()], { args: ["--continue"] });
  expect(trailerOf(w, same)).toBe(`passed: ${wide}`);
  expect(same.events.map(({ type }) => type)).not.toContain("verify_start");
  const other = await w.run(() => done(), { args: ["--continue", "--verify", narrow] });
  expect(other.result).toMatchObject({ exit_code: 6, verify: { command: narrow, passed: false } });
});
