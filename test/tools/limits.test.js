import * as fs from "node:fs";
import { describe, expect, test } from "vitest";
import { listFromPs } from "../../src/tools/limits/processes.ts";
import { noticesOf } from "../proposal/promises.js";
import { everyUserIn, linuxTiers, processesWith } from "../sandbox/settings.js";
import { noDisks, putOnDisk } from "../support/disk.js";
import { bash, done, world } from "../support/index.js";

// A command that is to be ended never ends by itself, so no test depends on how soon the limit is noticed.
const hold = (megabytes) => `node -e 'kept = Buffer.alloc(${megabytes} << 20, 1); setInterval(() => {}, 1000)'`;
const write = (megabytes, path) => `head -c ${megabytes}000000 /dev/urandom >${path}`;
const crowd = "for i in {1..20}; do sleep 600 & done; wait";
const limits = ["--max-memory-mb", "60", "--max-processes", "10", "--max-disk-mb", "5"];
const ended = (name) => new RegExp(`^The commands .* \\(${name}\\), so all of them were ended`);

describe.each([...everyUserIn(linuxTiers), { tier: "off", user: "this user" }])("in the $tier tier as $user", (one) => {
  test("a command past a limit fails and says why, the next one runs, and the work is saved", async () => {
    const w = await world({ uid: one.uid, env: { PROFFER_SANDBOX: one.tier } });
    const marker = `600.${process.pid}`;
    const commands = [
      // V8 reserves far more address space than the limit, and has threads.
      "echo two >a.txt; node -e 'new WebAssembly.Memory({ initial: 1 }); setTimeout(() => {}, 300)'",
      `echo begun; ${hold(35)} & ${hold(35)}`,
      `for i in {1..20}; do (setsid sleep ${marker} &); done; sleep 600`,
      `${write(4, "$TMPDIR/big")}; ${write(4, "big")}; sleep 600`,
      "echo small >$TMPDIR/small",
      "rm big $TMPDIR/big",
      write(8, "$TMPDIR/big"),
    ];
    const run = await w.run([...commands.map(bash), done()], { args: limits });
    expect(run.results).toEqual([
      "exit code 0",
      expect.stringMatching(ended("maxMemoryMb")),
      expect.stringMatching(ended("maxProcesses")),
      expect.stringMatching(ended("maxDiskMb")),
      "exit code 0",
      "exit code 0",
      expect.stringMatching(ended("maxDiskMb")),
    ]);
    expect(run.results[1]).toMatch(/\nbegun$/);
    expect(run.results[6]).not.toContain("exit code 0");
    const named = noticesOf(run).match(/max\w+/g);
    expect(named).toEqual(["maxMemoryMb", "maxProcesses", "maxDiskMb", "maxDiskMb"]);
    expect([run.status, w.git("show", `${run.result.proposal_ref}:a.txt`)]).toEqual([0, "two"]);
    expect(processesWith(marker)).toEqual([]);
  });
});

test("pages that forked workers share count once, and stored output counts as disk", async () => {
  const w = await world();
  const forks = "kept=$(head -c 10000000 /dev/zero | tr '\\0' x); for i in {1..7}; do (sleep 0.5; :) & done; wait";
  const commands = [forks, "yes | head -c 8000000", "echo on"];
  const args = ["--max-memory-mb", "60", "--max-disk-mb", "5"];
  const { results } = await w.run([...commands.map(bash), done()], { args });
  expect(results).toEqual(["exit code 0", expect.stringContaining("outputs were deleted.\n"), "exit code 0\non"]);
});

test("a background job is watched between calls, and the model hears of its end with the next result", async () => {
  const w = await world({ env: { PROFFER_SANDBOX: "landlock" } });
  const marker = `601.${process.pid}`;
  const job = `until [ -e ${w.path("go")} ]; do sleep 0.1; done; for i in {1..20}; do sleep 600 & done; sleep ${marker}`;
  const later = async () => {
    w.write({ go: "" });
    await expect.poll(() => processesWith(marker), { timeout: 60_000 }).toEqual([]);
    return bash("echo next");
  };
  const { results } = await w.run([bash(`(${job}) &`), later, done()], { args: limits });
  expect(results[1]).toMatch(/^\[Before this call: The commands ran more than 10 processes.*\]\nexit code 0\nnext$/);
});

test("the limits hold for --verify and for setup", async () => {
  const w = await world();
  const args = [...limits, "--verify", write(8, "$TMPDIR/$RANDOM$RANDOM")];
  const verified = await w.run([bash("echo two >a.txt"), done(), done(), done(), done()], { args });
  expect([verified.status, verified.result.verify.passed]).toEqual([6, false]);
  expect(verified.events.find(({ type }) => type === "verify_finish").output).toMatch(ended("maxDiskMb"));
  expect(w.git("show", `${verified.result.proposal_ref}:a.txt`)).toBe("two");

  w.write({ ".proffer/settings.json": JSON.stringify({ setup: crowd }) });
  await w.proffer(["trust"]);
  const { status, stdout } = await w.run([done()], { args: limits });
  expect([status, stdout]).toEqual([3, expect.stringMatching(/The setup command failed.*maxProcesses/)]);
});

test("`ps` gives the parent, group and size of a process", async () => {
  const own = (await listFromPs()).find(({ pid }) => pid === process.pid);
  expect([own.parent, own.group > 0, own.residentKb > 1000]).toEqual([process.ppid, true, true]);
});

describe("on a full disk", () => {
  const inodesIn = (folder) => `i=0; while : >${folder}/$((i++)); do :; done`;
  test.for([
    ["bytes", "cat /dev/zero >$TMPDIR/big", "No space left on device"],
    ["inodes", inodesIn("$TMPDIR"), "No space left on device"],
    ["bytes, through its output", "yes | head -c 30000000; echo last words", "last words"],
  ])("throw-away files go when a command uses up the %s, and the run goes on", async ([, fill, said], context) => {
    context.skip(Boolean(noDisks), noDisks);
    const w = await world();
    putOnDisk(w, w.data, { megabytes: 16, inodes: 600 });
    const run = await w.run([bash(fill), bash("echo two >a.txt; echo on"), done()]);
    expect(run.results).toEqual([expect.stringContaining(said), "exit code 0\non"]);
    expect(run.results[0]).toMatch(/The disk was full.*There is room again/);
    expect(noticesOf(run)).toMatch(/^The disk was full.*There is room again\.$/);
    expect([run.status, w.git("show", `${run.result.proposal_ref}:a.txt`)]).toEqual([0, "two"]);
  });

  test.for([
    ["bytes", "cat /dev/zero >junk/big"],
    ["inodes", inodesIn("junk")],
  ])("the model can delete its own files that use up the %s", async ([, fill], context) => {
    context.skip(Boolean(noDisks), noDisks);
    const w = await world();
    putOnDisk(w, w.data, { megabytes: 16, inodes: 600 });
    const run = await w.run([bash(`echo two >a.txt; mkdir junk; ${fill}`), bash("rm -r junk"), done()]);
    expect(run.results[1]).toBe("exit code 0");
    expect(run.results[0]).toContain("The disk was full");
    expect(w.git("diff", "--name-only", "HEAD", run.result.proposal_ref)).toBe("a.txt");
  });
});

describe.each([...linuxTiers, "off"])("when the data folder is deleted in the %s tier", (tier) => {
  test.for(["between two commands", "during a command"])("%s, the run ends and says so", async (when) => {
    const w = await world({ env: { PROFFER_SANDBOX: tier } });
    const remove = () => fs.rmSync(w.data, { recursive: true, maxRetries: 5 });
    const marker = `602.${process.pid}`;
    const second = () => {
      if (when === "between two commands") remove();
      else {
        const timer = setInterval(() => processesWith(marker).length > 0 && [clearInterval(timer), remove()], 100);
      }
      return bash(`sleep ${marker}`);
    };
    const run = await w.run([bash("echo two >a.txt"), second, done()]);
    const errors = run.events.filter(({ type }) => type === "error").map(({ message }) => message);
    expect([run.status, run.result.proposal_ref, run.results.length]).toEqual([3, null, 1]);
    expect(errors).toEqual([
      expect.stringContaining("was deleted or moved"),
      expect.stringContaining("could not be saved"),
    ]);
    expect(run.stdout).not.toContain("is saved");
    expect(processesWith(marker)).toEqual([]);
  });
});
