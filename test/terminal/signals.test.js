import { expect, test } from "vitest";
import { bash, until, world } from "../support/index.js";

test("one Ctrl+C that arrives twice, as under npm run, is one cancellation", async () => {
  const w = await world();
  // The kernel merges two signals that are sent together, so the second is sent when the first has arrived.
  w.write({ "../repeat.cjs": 'process.once("SIGINT", () => process.kill(process.pid, "SIGINT"));' });
  w.gateway.script = [bash("echo two > a.txt"), bash("sleep 60")];
  const child = w.start(["-p", "Edit"], { env: { NODE_OPTIONS: `--require ${w.path("../repeat.cjs")}` } });
  await until(() => w.gateway.count >= 2);
  child.kill("SIGINT");
  const { status, stderr } = await child.finished;
  expect(stderr).not.toContain("Stopped at once");
  expect([status, w.git("show", `${w.proposals()[0]}:a.txt`)]).toEqual([130, "two"]);
});
