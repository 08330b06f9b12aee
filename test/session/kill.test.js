import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { serve } from "../control/served.js";
import { bash, done, world } from "../support/index.js";
import { killAndCheck, lengthOf, phases } from "../support/kill.js";

test.each(phases)(
  "kill -9 during the %s harms no checkout, loses no edit and leaves a session that resumes",
  async (phase) => {
    const length = await lengthOf(phase);
    const killed = [];
    for (const [variant, share] of [0.1, 0.5, 0.8].entries())
      killed.push(await killAndCheck(phase, length * share, variant));
    expect(killed).toContain(true);
  },
  240_000,
);

test("the list of proposals points to the work of a killed run until it is rescued, and never to a live run", async () => {
  const w = await world();
  const said = async () => (await w.proffer(["agent", "proposals", "list"])).stderr;
  w.gateway.script = [bash("echo work > a.txt"), bash("sleep 100")];
  const child = w.start(["-p", "Work"]);
  await expect.poll(() => w.gateway.count, { timeout: 60_000 }).toBe(2);
  expect(await said()).toBe("");
  child.kill("SIGKILL");
  await expect.poll(said, { timeout: 60_000 }).toContain("proffer workspace gc");
  expect((await w.proffer(["agent", "apply", "last"])).stderr).toContain("1 run did not end properly");
  await w.run([bash("echo later > a.txt"), done()]);
  await sleep(1100);
  await w.proffer(["workspace", "gc"]);
  await w.proffer(["agent", "apply", "last"]);
  expect([await said(), w.proposals().length, w.read("a.txt")]).toEqual(["", 2, "later\n"]);
});

test("a proposal that was dropped before its idle host was killed stays dropped", async () => {
  const w = await world();
  w.gateway.script = [bash("echo work > a.txt"), done()];
  const { host, remote } = await serve(w);
  await remote("send", "Work", "--wait");
  expect((await w.proffer(["agent", "proposals", "drop", "last"])).status).toBe(0);
  host.kill("SIGKILL");
  await host.finished;
  const { removed } = JSON.parse((await w.proffer(["workspace", "gc", "--json"])).stdout);
  expect([removed.length, w.proposals()]).toEqual([1, []]);
});
