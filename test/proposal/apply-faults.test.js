// What apply says and leaves after a fault. The sweeps in test/faults try every step.
import { expect, test } from "vitest";
import { noDisks, putOnDisk } from "../support/disk.js";
import { bash, done, world } from "../support/index.js";
import { skipUnless } from "../support/machine.js";
import { noticesOf, propose } from "./promises.js";

const files = { "a.txt": "a\n", "b.txt": "b\n" };
const change = "rm a.txt; echo agent > b.txt; mkdir -p new/deep; echo new > new/deep/c.txt";
const apply = (w, env) => w.proffer(["agent", "apply", "last"], { env });

/** The environment in which the command gets `signal` before its `nth` call of `name` on a temporary file. */
function signalledAt(w, signal, name, nth) {
  w.write({
    "../signal.cjs": `const fs = require("node:fs"), real = fs.${name}; let calls = 0;
      fs.${name} = (...args) => {
        if (args.join().includes(".proffer-apply-") && ++calls === ${nth}) process.kill(process.pid, "${signal}");
        return real(...args);
      };`,
  });
  return { NODE_OPTIONS: `--require ${w.dir}/signal.cjs` };
}

test("a signal undoes an apply that is still writing, and not one that is moving its files into place", async () => {
  const w = await world({ files });
  await propose(w, `${change}; for n in $(seq 300); do echo $n > $n.txt; done`);
  const before = w.fingerprint();
  for (const signal of ["SIGINT", "SIGTERM"]) {
    const { status, stderr } = await apply(w, signalledAt(w, signal, "openSync", 100));
    expect(stderr).toContain("Nothing was applied: it was cancelled.");
    expect([status, w.fingerprint()]).toEqual([130, before]);
  }
  expect((await apply(w, signalledAt(w, "SIGINT", "renameSync", 100))).status).toBe(0);
  expect(w.git("status", "--porcelain", "-uall").split("\n")).toHaveLength(303);
});

test("with no inodes left, nothing is deleted", async () => {
  skipUnless(!noDisks, noDisks);
  const w = await world({ files });
  await propose(w, change);
  const disk = putOnDisk(w, w.repo);
  const before = w.fingerprint();
  disk.fill({ inodes: 2 });
  const { status, stderr } = await apply(w);
  expect(stderr).toMatch(/Nothing was applied: .*(ENOSPC|No space left|disk is full)/s);
  expect([status, w.fingerprint()]).toEqual([4, before]);
});

test("a run finishes an apply that was killed, unless it is read-only", async () => {
  const w = await world({ files });
  await propose(w, change);
  expect((await apply(w, signalledAt(w, "SIGKILL", "renameSync", 2))).signal).toBe("SIGKILL");
  const halfway = w.fingerprint();
  const looking = await w.run([done()], { args: ["--read-only"] });
  expect(noticesOf(looking)).toContain("An apply was interrupted in this checkout");
  expect(w.fingerprint()).toEqual(halfway);

  const run = await w.run([bash("ls -A; cat b.txt new/deep/c.txt"), done()]);
  expect(noticesOf(run)).toContain("had been interrupted, and is now finished");
  expect(run.results[0]).toContain(".git\nb.txt\nnew\nagent\nnew");
  expect(w.git("status", "--porcelain")).toBe(" D a.txt\n M b.txt\n?? new/");
});
