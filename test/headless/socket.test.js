import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { linesOf, stalls } from "../control/served.js";
import { bash, call, done, say, until, world } from "../support/index.js";
import { filesOf, held } from "../tui/harness.js";

/** Starts a `-p` run, and resolves once the gateway has had `requests`. */
async function running(w, args = [], requests = 1) {
  const child = w.start(["-p", "Work", ...args]);
  await until(() => w.gateway.requests.length >= requests);
  const [, id] = await until(() => /^session: (\w+)/.exec(child.output.stderr));
  return { child, id, remote: (command, ...more) => w.proffer(["agent", command, id, ...more]) };
}

const socketsOf = (w) => fs.readdirSync(join(w.data, "sockets"));

test("a run can be listed, watched and steered, takes no other prompt, and leaves no socket", async () => {
  const w = await world();
  const first = held(bash("echo x | tee b.txt; sleep 1"));
  w.gateway.script = [first.step, done()];
  const { child, id, remote } = await running(w);
  const listed = await w.proffer(["agent", "sessions", "list", "--json"]);
  expect(JSON.parse(listed.stdout)).toMatchObject([{ id, socket: expect.stringContaining(`${id}.sock`) }]);
  const attached = remote("attach", "--since-start", "--json");
  const status = async () => JSON.parse((await remote("status", "--json")).stdout);
  await until(async () => (await status()).attached === 1);
  expect(await status()).toMatchObject({ front_end: "headless", state: "busy", running: { text: "Work" } });
  for (const command of [["send", "More"], ["sync"], ["attach", "--questions"]])
    expect(await remote(...command)).toMatchObject({ status: 2, stderr: expect.stringContaining("send --steer") });
  expect((await remote("send", "Use tabs", "--steer")).status).toBe(0);
  first.release();
  expect((await child.finished).status).toBe(0);
  expect(w.gateway.requests[1].said.join()).toContain("Use tabs");
  const events = linesOf((await attached).stdout);
  expect(events.filter(({ type }) => type === "tool_output")).toMatchObject([{ text: "x" }]);
  const types = events.map(({ type }) => type);
  expect([types[0], ...types.slice(-2), socketsOf(w)]).toEqual(["session", "result", "closed", []]);
});

test.for(["interrupt", "quit"])("%s ends a run as Ctrl+C does, and undelivered steering is named", async (command) => {
  const w = await world();
  w.gateway.script = [call("write", "b.txt", "x\n"), stalls];
  const { child, remote } = await running(w, [], 2);
  await remote("send", "Too late", "--steer");
  expect((await remote(command)).status).toBe(0);
  const { status, stderr } = await child.finished;
  expect([status, filesOf(w, w.proposals()[0]), socketsOf(w)]).toEqual([130, ["b.txt"], []]);
  expect(stderr).toContain("before the model got 1 steering message");
});

test("steering reaches every attempt", async () => {
  const w = await world();
  const first = held(call("ls"));
  w.gateway.script = ({ results }) => (results.length > 0 ? say("Done.") : first.step());
  const { child, remote } = await running(w, ["--attempts", "2"], 2);
  expect(socketsOf(w).length).toBe(2);
  await remote("send", "Use tabs", "--steer");
  first.release();
  expect([(await child.finished).status, socketsOf(w)]).toEqual([0, []]);
  expect(w.gateway.requests.slice(2).map(({ said }) => said.join().includes("Use tabs"))).toEqual([true, true]);
});

test("the run's own commands cannot list its socket", async () => {
  const w = await world();
  const first = held(bash(`echo listing; ls ${join(w.data, "sockets")}`));
  w.gateway.script = [first.step, done()];
  const { child, id } = await running(w);
  expect(socketsOf(w)).toEqual([`${id}.sock`]);
  first.release();
  await child.finished;
  expect(w.gateway.requests[1].result).toContain("listing");
  expect(w.gateway.requests[1].result).not.toContain(".sock");
});

test("a run that cannot create its socket works and says nothing of it", async () => {
  const w = await world();
  const { session_id } = (await w.run([say("First.")])).result;
  fs.mkdirSync(join(w.data, "sockets", `${session_id}.sock`));
  w.gateway.script = [say("Second.")];
  const { status, stdout, stderr } = await w.proffer(["-p", "Again", "--resume", session_id]);
  expect([status, stdout]).toEqual([0, expect.stringContaining("Second.")]);
  expect(stderr).not.toMatch(/sock|error/i);
});
