import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { changedIn, profferRefs, propose, roundTrip } from "../proposal/promises.js";
import { done, world } from "../support/index.js";
import { has } from "../support/machine.js";

const lfsTest = test.runIf(has("git-lfs"));
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const lfsObjects = (w) => w.sh("find .git/lfs/objects -type f -exec basename {} ';' | sort").split("\n");

async function withLfs() {
  const w = await world();
  w.sh("git lfs install --local; git lfs track '*.bin'; echo clean > clean.bin; echo old > edited.bin");
  w.commit();
  return w;
}

/** Its filter is a script in the repository, which stores text in capitals. */
async function withCapitals() {
  const w = await world({ files: { "up.sh": "tr a-z A-Z\n", ".gitattributes": "*.up filter=up\n" } });
  w.sh(`git config filter.up.clean 'sh up.sh'; git config filter.up.smudge 'tr A-Z a-z'; git config filter.up.required true
    echo one > f.up; touch -t 202001010000 f.up`);
  w.commit();
  return w;
}

lfsTest(
  "with LFS the worktree has contents, the proposal has pointers, and the user's store has their objects",
  async () => {
    const w = await withLfs();
    w.write({ "edited.bin": "mine\n" });
    const { ref } = await roundTrip(
      w,
      'test -z "$(git status --porcelain)"; cat clean.bin >> edited.bin; echo new > new.bin',
    );

    expect(w.read("edited.bin")).toBe("mine\nclean\n");
    expect(w.git("show", `${ref}:edited.bin`)).toContain(`oid sha256:${sha256("mine\nclean\n")}`);
    expect(lfsObjects(w)).toEqual(["clean\n", "old\n", "mine\n", "mine\nclean\n", "new\n"].map(sha256).sort());
    w.sh(`git worktree add -q --detach ../review ${ref}`);
    expect(w.read("../review/new.bin")).toBe("new\n");
  },
);

lfsTest("a run that changes nothing adds no LFS object, and the agent can check an LFS file out", async () => {
  const w = await withLfs();
  w.write({ "edited.bin": "mine\n" });
  const before = lfsObjects(w);
  const { result } = await propose(w, "rm *.bin; git checkout -q .");
  expect([result.status, lfsObjects(w)]).toEqual(["clean", before]);
});

lfsTest("--base gives the contents that LFS has for that commit", async () => {
  const w = await withLfs();
  w.sh("echo newer > edited.bin; git commit -qam Newer");
  const { ref } = await propose(w, "cat edited.bin >> clean.bin", { args: ["--base", "HEAD^"] });
  expect(w.git("show", `${ref}:clean.bin`)).toContain(sha256("clean\nold\n"));
});

test("only the user's own filter runs, whatever the agent does to its script and the attributes", async () => {
  const w = await withCapitals();
  const script = `echo two >> f.up; echo 'touch ${w.dir}/ran' > up.sh; echo '* filter=up' > .gitattributes`;
  const { ref } = await propose(w, script);
  expect(w.git("show", `${ref}:f.up`, `${ref}:.gitattributes`)).toBe("ONE\nTWO\n* filter=up");
  expect(w.exists("../ran")).toBe(false);
});

test.each([
  ["fails", "false", []],
  ["is not installed", "no-such-filter", []],
  ["fails under --base", "false", ["--base", "HEAD"]],
])("a required filter that %s is refused, and nothing is left behind", async (_, command, args) => {
  const w = await withCapitals();
  w.sh(`git config filter.up.clean ${command}; git config filter.up.smudge ${command}; echo mine >> f.up`);
  const before = w.fingerprint();
  const { status, stderr, requests } = await w.run([done()], { args });

  expect([status, requests, profferRefs(w), w.fingerprint()]).toEqual([2, [], [], before]);
  expect(stderr).toMatch(/f\.up.*filter.*failed.*\nhint: Install or fix that filter/s);
  const runs = `${w.data}/workspace/runs`;
  expect(existsSync(runs) ? readdirSync(runs) : []).toEqual([]);
});

test("a file that its filter rejects is kept out of git show, flagged and still applied", async () => {
  const w = await withCapitals();
  w.git("config", "filter.up.clean", "awk '/bad/ { exit 1 } { print toupper($0) }'");
  const { ref, result } = await roundTrip(w, "echo bad > f.up; echo good > g.up");

  expect(changedIn(w, ref)).toEqual(["A g.up"]);
  expect(result.flags).toEqual([{ path: "f.up", reason: expect.stringContaining("clean filter failed") }]);
  expect((await w.proffer(["agent", "proposals", "show", ref])).stdout).toMatch(/f\.up \(apply changes it/);
});
