import { expect, test } from "vitest";
import { noDisks, putOnDisk } from "../support/disk.js";
import { bash, done, say, world } from "../support/index.js";
import { repositoryWith } from "../workspace/open-slot.js";
import { noticesOf, profferRefs } from "./promises.js";

const list = async (w) => JSON.parse((await w.proffer(["agent", "proposals", "list", "--json"])).stdout);
const megabytesIn = (w, folder) => Number.parseInt(w.sh(`du -sm ${folder}`), 10);

test.for([
  ["bytes", "cat /dev/zero > $TMPDIR/big"],
  ["inodes", "i=0; while : > $TMPDIR/$((i++)); do :; done"],
  ["bytes, through its output", "yes | head -c 60000000"],
])("the work is saved after a command has used up the disk's %s", async ([, fill], context) => {
  context.skip(Boolean(noDisks), noDisks);
  const w = await world();
  putOnDisk(w, w.data, { megabytes: 16, inodes: 600 });
  const run = await w.run([bash(`echo two > a.txt; ${fill}`), done()]);
  expect(w.git("show", `${run.result.proposal_ref}:a.txt`)).toBe("two");
  expect((await w.run([bash("echo three > a.txt"), done()])).result.status).toBe("proposal");
});

test("what a failed git has left does not block the next delivery", async () => {
  const { git, open } = repositoryWith({ a: "1\n" });
  const { sh, deliver, repository } = await open("run");
  sh("echo 2 > a");
  await deliver();
  sh(`for pack in ../objects/pack/*.pack; do touch \${pack%.pack}.keep; rm \${pack%.pack}.idx; done
    touch ../raw.git/refs/scratch.lock ${repository.commonDir}/refs/proffer/agent/run.lock`);
  expect(git("show", `${(await deliver()).ref}:a`)).toBe("2");
});

test("a repository that was renamed during the run is named as the cause", async () => {
  const w = await world();
  const script = [bash("echo two > a.txt"), done()];
  const run = await w.run(() => {
    if (script.length === 1) w.sh("mv repo moved", { cwd: w.dir });
    return script.shift();
  });
  expect(run.status).toBe(3);
  expect(run.events.find(({ type }) => type === "error")).toMatchObject({
    message: expect.stringContaining(`the repository is no longer at ${w.repo}`),
    hint: expect.stringContaining("in its new place"),
  });
  expect(run.stdout).not.toContain("is saved");
});

test("a path that is too long is named, and the rest is delivered", async () => {
  const w = await world();
  const deep = "d=$(printf 'd%.0s' {1..200}); for i in {1..25}; do mkdir $d; cd $d; done; echo x > f";
  const run = await w.run([bash(`echo two > a.txt; (${deep})`), done()]);
  expect(w.git("diff", "--name-only", "HEAD", run.result.proposal_ref)).toBe("a.txt");
  expect(String(noticesOf(run))).toMatch(/ddd.*its path is too long/);
  expect((await w.run([say("Nothing.")])).result.status).toBe("clean");
});

test("a file outside the cone of a sparse, partial clone is delivered, listed and shown", async () => {
  const w = await world({ files: { "in/a": "a\n", "out/b": "b\n" } });
  w.sh(`git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD ../clone
    git -C ../clone sparse-checkout set in`);
  const cwd = "../clone";
  const { result } = await w.run([bash("mkdir out; echo new > out/b"), done()], { cwd });
  expect([result.status, result.patch]).toEqual(["proposal", expect.stringContaining("+new")]);
  expect((await w.proffer(["agent", "proposals", "list"], { cwd })).stdout).toContain("1 file +1");
  expect((await w.proffer(["agent", "proposals", "show", "last"], { cwd })).stdout).toContain("+new");
});

test.for(["", "^{tree}", ":a.txt"])(
  "a proposal without its object REF%s breaks neither list, last nor drop",
  async (part) => {
    const w = await world();
    const bad = (await w.run([bash("echo bad > a.txt"), done()])).result.proposal_ref;
    const good = (await w.run([bash("echo good > b.txt"), done()])).result.proposal_ref;
    w.sh(`rm -f .git/objects/${w.git("rev-parse", bad + part).replace(/^../, "$&/")}`);
    expect((await list(w)).map(({ ref }) => ref)).toEqual([good, bad]);
    expect((await w.proffer(["agent", "apply", "last"])).status).toBe(0);
    expect((await w.proffer(["agent", "proposals", "drop", bad])).status).toBe(0);
    expect(w.proposals()).toEqual([good]);
  },
);

test("a large untracked file is stored once, and is collected after its proposals are dropped", async () => {
  const w = await world();
  w.sh("head -c 34000000 /dev/urandom > big");
  for (const line of [1, 2]) await w.run([bash(`echo ${line} > a.txt`), done()]);
  expect(megabytesIn(w, ".git")).toBeLessThan(40);
  w.git("fsck", "--strict");
  await w.proffer(["agent", "proposals", "drop", ...w.proposals()]);
  w.git("gc", "-q", "--prune=now");
  expect([profferRefs(w), megabytesIn(w, ".git") < 2]).toEqual([[], true]);
  expect(String(noticesOf(await w.run([say("Nothing.")], { args: ["--continue"] })))).toContain("was dropped");
});

test("a dropped proposal keeps its checkpoints while a later one carries its changes", async () => {
  const w = await world();
  const first = (await w.run([bash("echo 1 > b"), done()])).result;
  await w.run([bash("echo 2 > c"), done()], { args: ["--continue"] });
  await w.proffer(["agent", "proposals", "drop", first.run_id]);
  expect(w.git("for-each-ref", "--points-at", first.commit)).toContain("checkpoint");
  await w.proffer(["agent", "proposals", "drop", "last"]);
  expect(profferRefs(w)).toEqual([]);
});

test.for(["before", "after"])(
  "an object that became an empty file %s the slot stored it is written again",
  async (when) => {
    const { git, open } = repositoryWith({ a: "1\n" });
    const { sh, deliver, repository } = await open("run");
    sh("echo 2 > a");
    if (when === "after") await deliver();
    const file = `${repository.commonDir}/objects/${sh("git hash-object a").trim().replace(/^../, "$&/")}`;
    sh(`mkdir -p $(dirname ${file}); rm -f ${file}; touch ${file}`);
    expect(git("show", `${(await deliver()).ref}:a`)).toBe("2");
  },
);

test("a large file is flagged", async () => {
  const w = await world();
  const { result } = await w.run([bash("truncate -s 50M big.bin"), done()]);
  const flags = [{ path: "big.bin", reason: "large file: 50 MB" }];
  expect(result.flags).toEqual(flags);
  expect(JSON.parse((await w.proffer(["agent", "proposals", "show", "last", "--json"])).stdout).flags).toEqual(flags);
});
