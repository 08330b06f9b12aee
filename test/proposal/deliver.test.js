import { expect, test } from "vitest";
import { wasApplied } from "../../src/proposal/applied.ts";
import { applyQueue } from "../../src/proposal/apply.ts";
import { Contents } from "../../src/proposal/contents.ts";
import { readProposal } from "../../src/proposal/stored.ts";
import { repositoryWith } from "../workspace/open-slot.js";

const files = { ".gitattributes": "*.txt text\n", "a.txt": "a\n" };
const refsIn = (git) => git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/proffer").split("\n").filter(Boolean);

test("delivering again moves the run's refs, and deletes those that are no longer needed", async () => {
  const { git, open } = repositoryWith(files);
  const { sh, deliver } = await open("run");
  sh("printf 'b\\r\\nc\\r\\n' > a.txt");
  expect((await deliver()).size).toEqual({ files: 1, added: 2, removed: 1 });
  expect(refsIn(git)).toEqual(["agent/run", "raw/run"]);

  sh("echo d > a.txt");
  const { ref, commit } = await deliver({ verify: "passed: make test" });
  expect(refsIn(git)).toEqual(["agent/run"]);
  expect(git("log", "-1", "--format=%H %(trailers:key=Proffer-Verify,valueonly)", ref)).toBe(
    `${commit} passed: make test`,
  );

  sh("echo a > a.txt");
  expect(await deliver()).toBeNull();
  expect(refsIn(git)).toEqual([]);
});

test("a checkpoint keeps its exact bytes after the run's refs have moved on and git has pruned", async () => {
  const { git, open } = repositoryWith(files);
  const { sh, deliver, repository } = await open("run");
  sh("printf 'b\\r\\n' > a.txt");
  const { ref, commit } = await deliver({ checkpoint: "session/1" });
  sh("echo a > a.txt");
  await deliver({ checkpoint: "session/2" });
  git("gc", "-q", "--prune=now");

  const { changes } = await readProposal(repository.git, { ref, runId: "run", commit });
  expect(git("cat-file", "-s", changes[0].after.oid)).toBe("3");
  expect(refsIn(git)).toEqual(["checkpoint/session/1", "checkpoint/session/1.raw"]);
});

async function apply(repository, proposal, options) {
  const contents = new Contents(repository.git);
  const { error } = await applyQueue(repository, [{ proposal, selected: proposal.changes }], { ...options, contents });
  expect(error).toBeUndefined();
}

test("apply records the commit that it took, and a check records nothing", async () => {
  const { sh, deliver, repository } = await repositoryWith(files).open("run");
  sh("echo b > a.txt");
  const first = await readProposal(repository.git, { ...(await deliver()), runId: "run" });
  await apply(repository, first, { check: true });
  expect(await wasApplied(repository.git, first)).toBe(false);

  await apply(repository, first, {});
  sh("echo c > a.txt");
  const second = { ...(await deliver()), runId: "run" };
  expect([await wasApplied(repository.git, first), await wasApplied(repository.git, second)]).toEqual([true, false]);
});
