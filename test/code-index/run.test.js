import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, done, until, world } from "../support/index.js";

const files = {
  "lib.js": "export function hub() {}\n",
  "a.js": 'import { hub } from "./lib.js";\nfunction one() { hub(); }\n',
};
const stored = (w) => readdirSync(join(w.data, "index"), { recursive: true });
const indexProcesses = (w) =>
  execFileSync("ps", ["-eww", "-o", "args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes("index-process.cjs") && line.includes(w.dir));
const callers = call("who-calls", "hub");

test.each(["auto", "landlock"])("answers follow edits, commands and background jobs (%s)", async (tier) => {
  const w = await world({ files, env: tier === "auto" ? {} : { PROFFER_SANDBOX: tier } });
  const script = [
    callers,
    call("replace", "a.js", "one", "two"),
    callers,
    // The same size, the same inode and the old mtime.
    bash("cp -p a.js $TMPDIR/old; sed s/two/six/ $TMPDIR/old >a.js; touch -r $TMPDIR/old a.js"),
    callers,
    bash("rm -rf .git; mkdir new; sed 's|./lib|../lib|' a.js >new/b.js; rm a.js"),
    callers,
    bash("(echo new/ >.gitignore &) ; until test -s .gitignore; do sleep 0.01; done"),
    callers,
    done(),
  ];
  const answers = (await w.run(script)).results.filter((_, at) => at % 2 === 0);
  expect(answers).toEqual(["one a.js:2", "two a.js:2", "six a.js:2", "six new/b.js:2", "No call of hub was found."]);
  expect(indexProcesses(w)).toEqual([]);
});

test("the host shares the baseline's index, and nothing that the run writes gets into it", async () => {
  const w = await world({ files });
  const forge = bash(`touch ${w.data}/index/forged; ls ${w.data}/index/*`);
  const [, , forged] = (await w.run([call("write", "c.js", "function agentOnly() {}"), callers, forge, done()]))
    .results;
  expect(forged).toMatch(/Read-only|denied/);
  expect(forged).toContain("records-");
  expect(JSON.parse((await w.proffer(["index", "--json"])).stdout).parsed.files).toBe(0);
  w.write({ "c.js": "function agentOnly() {}" });
  expect(JSON.parse((await w.proffer(["index", "--json"])).stdout).parsed.files).toBe(1);
});

test("an absolute path into the checkout names the same file in the worktree", async () => {
  const w = await world({ files });
  expect((await w.run([call("who-calls", `${w.repo}/lib.js::hub`), done()])).results).toEqual(["one a.js:2"]);
});

test("a small project's index waits for a verb that needs it", async () => {
  const w = await world({ files });
  await w.run([bash("sleep 4"), done()]);
  expect(stored(w).filter((name) => /built|pack/.test(name))).toEqual([]);
});

test("a large project's first index builds by itself while a run goes on", async () => {
  const w = await world({
    files: Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`${at}.js`, `f(${at})`])),
  });
  await w.run([bash(`until ls ${w.data}/index/*/built; do sleep 0.1; done`), done()]);
  expect(JSON.parse((await w.proffer(["index", "--json"])).stdout)).toMatchObject({ files: 500, parsed: { files: 0 } });
});

test("a read-only run navigates, and a long answer is paged", async () => {
  const many = Array.from({ length: 900 }, (_, at) => `function aRatherLongName${at}() { hub(); }`).join("\n");
  const w = await world({ files: { "lib.js": `function hub() {}\n${many}` } });
  const script = [
    call("who-calls", "hub", "--all"),
    call("expand", "agent-output-1", "--lines", "900"),
    call("who-calls", "hub", "--all", "--json"),
    done(),
  ];
  const [first, last, json] = (await w.run(script, { args: ["--read-only"] })).results;
  expect(first).toMatch(/\n\[900 lines in all; next page: expand agent-output-1 --lines \d+:900\]$/);
  expect(last).toBe("900\taRatherLongName899 lib.js:901");
  expect(JSON.parse(json).more).toBeGreaterThan(0);
});

test("when a command ends the index process, the next call starts another", async () => {
  const w = await world({ files });
  const end = bash("kill -9 $(ps -o pid=,args= --ppid $PPID | awk '/index-[p]rocess/ { print $1 }') && sleep 0.2");
  expect((await w.run([callers, end, callers, done()])).results).toEqual(["one a.js:2", "exit code 0", "one a.js:2"]);
});

test("no index process outlives a run that is killed during a build, and the next run completes the index", async () => {
  const body = Array.from({ length: 300 }, (_, at) => `function f${at}(a) { return g(a.b, ${at}); }`).join("\n");
  const many = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`m${at}.js`, `// ${at}\n${body}`]));
  const w = await world({ files: { ...files, ...many } });
  w.gateway.script = [callers, done()];
  const host = w.start(["-p", "Look"]);
  await until(() => indexProcesses(w).length > 0);
  host.kill("SIGKILL");
  await until(() => indexProcesses(w).length === 0);
  expect(stored(w).filter((name) => name.endsWith("built"))).toEqual([]);
  expect((await w.run([callers, done()])).results).toEqual(["one a.js:2"]);
});
