import { expect, test } from "vitest";
import { forgeWorld } from "../forge/forge.js";
import { bash, done, world } from "../support/index.js";

const failures = { killed: "kill -KILL $$", fatal: "echo 'fatal: out of memory' >&2; exit 128" };

/** Gives an environment whose `git` fails when its arguments match the shell pattern, and leaves a file to say so. */
function failingGit(w, pattern, failure) {
  const script = `#!/bin/sh\ncase " $* " in ${pattern}) : > ${w.dir}/failed; ${failure};; esac\nexec ${w.sh("command -v git")} "$@"\n`;
  w.write({ [`${w.dir}/bin/git`]: script });
  w.sh("chmod +x ../bin/git; rm -f ../failed");
  return { PATH: `${w.dir}/bin:${w.env.PATH}` };
}

test.each(Object.keys(failures))("--continue never leaves earlier work out after a %s git call", async (how) => {
  const w = await world();
  const { session_id } = (await w.run([bash("echo 1 > first.txt"), done()])).result;
  const patterns = ["*rev-parse*", "*' config '*", "*refs/proffer/agent/*", "*'cat-file commit'*", "*'cat-file -e'*"];
  for (const pattern of patterns) {
    const env = failingGit(w, pattern, failures[how]);
    const { status, stderr } = await w.run([bash("echo 2 > second.txt"), done()], { args: ["--continue"], env });
    expect([pattern, w.exists("../failed"), status]).toEqual([pattern, true, expect.toBeOneOf([2, 3])]);
    expect(stderr).toContain(how === "killed" ? "was killed by a signal" : "out of memory");
  }
  const { result } = await w.run([bash("echo 2 > second.txt"), done()], { args: ["--continue"] });
  expect(result.session_id).toBe(session_id);
  expect(w.git("show", "--format=", "--name-only", result.proposal_ref)).toBe("first.txt\nsecond.txt");
});

test.each(Object.keys(failures))("a %s git call is not taken for a conflict or a bad name", async (how) => {
  const w = await forgeWorld();
  await w.propose("echo last >> a.txt", ["--pr"]);
  w.sh("sed -i.old 1d a.txt; rm a.txt.old");
  for (const [command, ...args] of [
    ["merge-file", "apply", "last", "--3way"],
    ["check-ref-format", "pr", "last", "--branch", "fine"],
    ["merge-base", "pr", "last"],
    ["branch", "pr", "last"],
  ]) {
    const env = failingGit(w, `*' ${command} '*`, failures[how]);
    const { status, stderr } = await w.proffer(["agent", ...args], { env });
    expect(status).not.toBe(0);
    expect(stderr).toContain(`git ${command} ${how === "killed" ? "was killed" : "failed"}`);
  }
});

test("a killed git call does not make a proposal with unconverted line endings", async () => {
  const w = await world({ files: { ".gitattributes": "*.txt text\n" } });
  // Only the call that converts the agent's file passes `--add --replace` alone.
  const env = failingGit(w, "*'update-index --add --replace -z'*", failures.killed);
  const { status, stderr } = await w.run([bash("printf 'one\\r\\n' > b.txt"), done()], { env });
  expect([status, w.proposals(), stderr]).toEqual([3, [], expect.stringContaining("update-index was killed")]);
  await w.proffer(["workspace", "gc"]);
  expect(w.exec("git", ["show", `${w.proposals()[0]}:b.txt`])).toBe("one\n");
});
