import { appendFileSync, statSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { bash, call, done, fingerprint, say, until, world } from "../support/index.js";

async function withSession(script = [bash("seq 20"), call("write", "b.txt", "new\n"), done("Add b")], options = {}) {
  const w = await world();
  const { session_id: id } = (await w.run(script, { task: "First task", ...options })).result;
  const sessions = (...args) => w.proffer(["agent", "sessions", ...args]);
  return { w, id, sessions, path: `${w.data}/agent-sessions/repo/${id}.jsonl` };
}
const recordsOf = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("a session is a private file of versioned records, each naming its parent", async () => {
  const { w, path } = await withSession();
  const records = recordsOf(w.read(path));
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(records.map(({ type }) => type)).toEqual(["session", "run", ...Array(7).fill("message"), "checkpoint"]);
  expect(records.map(({ v, parent }) => [v, parent])).toEqual(records.map((_, at) => [1, records[at - 1]?.id ?? null]));
  expect(w.git("for-each-ref", "--contains", records.at(-1).commit, "refs/proffer/checkpoint")).not.toBe("");
});

test("list, show, tail, path and export find it by id, prefix or URI, and write nothing to the store", async () => {
  const { w, id, path, sessions } = await withSession();
  const before = fingerprint(w.data);
  expect(JSON.parse((await sessions("list", "--json")).stdout)).toMatchObject([{ id, title: "First task" }]);
  for (const name of [id, id.slice(0, 5), `proffer://sessions/${id}`]) {
    expect((await sessions("path", name)).stdout).toBe(`${path}\n`);
  }
  expect((await sessions("show", id)).stdout).toMatch(/First task.*> bash-smart -- seq 20.*16 more lines.*Add b/s);
  expect((await sessions("show", id, "--full")).stdout).toContain("    20\n");
  expect(JSON.parse((await sessions("show", id, "--json")).stdout).records).toEqual(recordsOf(w.read(path)));
  expect((await sessions("tail", id, "--lines", "1")).stdout).toMatch(/^\[proposal .*\n$/);
  expect(recordsOf((await sessions("tail", id, "--json", "--lines", "2")).stdout)).toEqual(
    recordsOf(w.read(path)).slice(-2),
  );
  expect((await sessions("export", id)).stdout).toMatch(/First task.*<span class="added">\+new/s);
  expect(fingerprint(w.data)).toEqual(before);
});

test("tail --follow prints what a later run adds", async () => {
  const { w, id } = await withSession();
  const follower = w.start(["agent", "sessions", "tail", id, "--follow"]);
  await w.run([say("A later answer")], { args: ["--continue"] });
  expect(await until(() => follower.output.stdout.includes("A later answer"))).toBe(true);
});

test("each project lists its own, also beside a namesake; a linked worktree shares them", async () => {
  const { w, id, sessions } = await withSession();
  w.sh("git init -q ../other/repo && git worktree add -q ../linked");
  const list = async (cwd, ...flags) => (await w.proffer(["agent", "sessions", "list", ...flags], { cwd })).stdout;
  expect(await list("../other/repo")).toBe("no sessions for project repo\n");
  expect(await list("../other/repo", "--json")).toBe("[]\n");
  expect(await list("../home", "--all-projects")).toContain(id);
  expect(await list("../linked")).toContain(id);
  expect((await w.run([], { args: ["--resume", id], cwd: "../other/repo" })).stderr).toContain("another project");
  await w.run([done()]);
  expect(await sessions("show", id[0])).toMatchObject({ status: 2, stderr: expect.stringContaining("fits several") });
});

test("a torn tail is read up to its last whole record, and a resume goes on from there", async () => {
  const { w, id, path, sessions } = await withSession();
  appendFileSync(path, '{"v":1,"id":"torn","message":{"ro');
  expect((await sessions("show", id)).status).toBe(0);
  expect((await w.run([done()], { args: ["--continue"] })).status).toBe(0);
  expect(recordsOf(w.read(path)).at(-1).type).toBe("checkpoint");
});

test.each([
  ["is not JSON", () => "{oops"],
  ["is not a record", () => '{"v":1}'],
  ["parent record is missing", (line) => line.replace(/"parent":"\w+"/, '"parent":"gone"')],
])("a record in the middle that %s is reported with its line, and the file is left as it is", async (why, damage) => {
  const { w, id, path, sessions } = await withSession();
  const lines = w.read(path).split("\n");
  const damaged = lines.with(3, damage(lines[3])).join("\n");
  w.write({ [path]: damaged });
  for (const { status, stderr } of [await sessions("show", id), await w.run([], { args: ["--resume", id] })]) {
    expect([status, stderr]).toEqual([3, expect.stringMatching(new RegExp(`${path}:4\\b.*${why}`))]);
  }
  expect(w.read(path)).toBe(damaged);
  expect((await sessions("list")).stdout).toContain(id);
});

test("the exported page shows hostile text as text", async () => {
  const hostile = '</pre></details></title><script>alert(1)</script><img src=x onerror="alert(2)">';
  const { w, id, sessions } = await withSession(
    [call("write", "<b>.html", hostile), bash("cat *.html"), say(hostile)],
    { task: hostile },
  );
  await sessions("export", id, "../page.html");
  const tags = new Set([...w.read("../page.html").matchAll(/<(\w+)/g)].map(([, tag]) => tag));
  expect([...tags].sort().join(" ")).toBe("details h1 h2 h3 html meta p pre section span style summary title");
});

test("--no-session stores nothing and keeps no checkpoint", async () => {
  const { w, sessions } = await withSession(undefined, { args: ["--no-session"] });
  expect((await sessions("list", "--json")).stdout).toBe("[]\n");
  expect(w.git("for-each-ref", "--format=%(refname)", "refs/proffer")).toMatch(/^refs\/proffer\/agent\/\w+$/);
});

test("gc prunes sessions older than sessionDays with their checkpoints, and leaves their proposals", async () => {
  const { w, id, path } = await withSession();
  const gc = async () => JSON.parse((await w.proffer(["workspace", "gc", "--json"])).stdout).pruned_sessions;
  w.settings({ sessionDays: 30 });
  expect(await gc()).toEqual([]);
  utimesSync(path, 0, 0);
  expect(await gc()).toEqual([id]);
  expect(w.git("for-each-ref", "--format=%(refname)", "refs/proffer")).toMatch(/^refs\/proffer\/agent\/\w+$/);
});

test("a fork of a fork keeps its earlier checkpoints, exact bytes too, until it is pruned itself", async () => {
  const w = await world({ files: { ".gitattributes": "* text\n" } });
  const ids = [];
  for (const name of ["a", "b", "c"]) {
    const args = ids.length > 0 ? ["--fork", ids.at(-1)] : [];
    ids.push((await w.run([call("write", name, `${name}\r\n`), done()], { args })).result.session_id);
  }
  w.settings({ sessionDays: 30 });
  const kept = () => w.git("for-each-ref", "--format=%(objectname)", "refs/proffer/checkpoint").split("\n").sort();
  const before = kept();
  expect(before).toHaveLength(6);
  for (const id of ids) {
    expect(kept()).toEqual(before);
    utimesSync(`${w.data}/agent-sessions/repo/${id}.jsonl`, 0, 0);
    await w.proffer(["workspace", "gc"]);
  }
  expect(kept()).toEqual([""]);
});

test("an applied proposal that is dropped leaves no ref once its session is pruned", async () => {
  const { w, path } = await withSession(undefined, { args: ["--apply"] });
  await w.proffer(["agent", "proposals", "drop", "--applied"]);
  w.settings({ sessionDays: 30 });
  utimesSync(path, 0, 0);
  await w.proffer(["workspace", "gc"]);
  expect(w.git("for-each-ref", "refs/proffer")).toBe("");
});
