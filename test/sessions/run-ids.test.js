import { appendFileSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { restoreFixture } from "../compatibility/fixture.js";
import { bash, done, say, world } from "../support/index.js";

const sessions = (w, ...args) => w.proffer(["agent", "sessions", ...args]);
const listed = async (w) => JSON.parse((await sessions(w, "list", "--json")).stdout);
const fileOf = (w, { session_id }) => `${w.data}/agent-sessions/repo/${session_id}.jsonl`;
const pathFor = async (w, name) => (await sessions(w, "path", name)).stdout.trim();

test("any run names its session, and a fork's copied runs name the original", async () => {
  const w = await world();
  const question = (await w.run([say("An answer")])).result;
  const change = (await w.run([bash("echo 1 > b.txt"), done()], { args: ["--resume", question.run_id] })).result;
  const fork = (await w.run([say("Another")], { args: ["--fork", change.run_id] })).result;
  expect([question.proposal_ref, change.session_id]).toEqual([null, question.session_id]);
  for (const name of [question.run_id, change.run_id, change.run_id.slice(0, 9), `child-${change.run_id}-abc123`]) {
    expect(await pathFor(w, name)).toBe(fileOf(w, question));
  }
  expect(await pathFor(w, fork.run_id)).toBe(fileOf(w, fork));
  expect(await sessions(w, "path", `${change.run_id.slice(0, 8)}-`)).toMatchObject({ status: 2 });

  expect(await listed(w)).toMatchObject([
    { id: fork.session_id, run_id: fork.run_id, live: false, forked_from: question.session_id },
    { id: question.session_id, run_id: change.run_id },
  ]);
  expect((await sessions(w, "list")).stdout).toMatch(new RegExp(`^${question.session_id} .* ${change.run_id} `, "m"));
  const proposals = (...flags) => w.proffer(["agent", "proposals", "list", ...flags]);
  expect((await proposals()).stdout).toMatch(new RegExp(`${change.run_id} .* ${question.session_id} `));
  expect(JSON.parse((await proposals("--json")).stdout).at(-1).session_id).toBe(question.session_id);

  // A file's time does not hide its runs.
  utimesSync(fileOf(w, question), 1, 1);
  expect(await pathFor(w, change.run_id)).toBe(fileOf(w, question));
});

test("runs are found between long lines, and text that looks like a record is not one", async () => {
  const w = await world();
  const { result } = await w.run([say("An answer")]);
  const line = (record) => `${JSON.stringify({ v: 1, time: new Date().toISOString(), ...record })}\n`;
  const decoy = { type: "run", time: "9999", run_id: "decoy" };
  // The lengths put a run record across the edge of a 64 KB block, and beside lines of several blocks.
  const lengths = [200_000, 65_536, 65_400, 65_350, 65_300, 10];
  for (const length of lengths) {
    appendFileSync(fileOf(w, result), line({ type: "run", run_id: `run${length}x` }));
    appendFileSync(fileOf(w, result), line({ type: "message", text: "é".repeat(length / 2), input: decoy }));
  }
  appendFileSync(fileOf(w, result), line({ type: "run", run_id: "torn" }).trimEnd());
  const names = [result.run_id, ...lengths.map((length) => `run${length}x`)];
  for (const name of names) expect(await pathFor(w, name), name).toBe(fileOf(w, result));
  for (const name of ["decoy", "torn"]) expect((await sessions(w, "path", name)).stderr).toContain("is not a session");
  expect(await listed(w)).toMatchObject([{ run_id: "run10x" }]);
});

test("what version 0.1 stored is found by run id, listed as superseded, and reached from a linked worktree", async () => {
  const w = await world({ files: null });
  const { a, b, c, fork, failed } = restoreFixture(w, "0.1.0", "sessions");
  for (const run of [a, b, c, fork]) expect(await pathFor(w, run.run_id)).toBe(fileOf(w, run));
  expect((await listed(w)).map(({ run_id }) => run_id)).toEqual([failed.run_id, fork.run_id, c.run_id]);
  const proposals = JSON.parse((await w.proffer(["agent", "proposals", "list", "--json"])).stdout);
  expect(proposals.filter(({ state }) => state === "superseded")).toMatchObject([
    { run_id: c.run_id, superseded_by: fork.run_id },
    { run_id: b.run_id, superseded_by: fork.run_id },
  ]);
  w.sh("git worktree add -q ../linked");
  const last = await w.proffer(["agent", "proposals", "show", "last"], { cwd: "../linked" });
  expect(last.stdout).toContain(`proposal: refs/proffer/agent/${failed.run_id}`);
  const { result } = await w.run([done(), done()], { cwd: "../linked", args: ["--continue"] });
  expect(result.session_id).toBe(failed.session_id);
});
