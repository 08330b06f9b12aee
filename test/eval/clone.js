// Makes the clone in which an agent does a task, and scores what is in it afterwards.
import { homedir } from "node:os";
import { join } from "node:path";
import { done } from "../support/gateway.js";
import { createWorld } from "../support/world.js";

/** The variables by which toolchains find their packages. They are all that a cleared environment keeps, with PATH. */
const toolchainVariables = /^(LANG|GO(ROOT|PATH|MODCACHE|FLAGS|TOOLCHAIN)|GEM_(HOME|PATH)|(CARGO|RUSTUP|JAVA)_HOME)$/;

function toolchainEnv() {
  const kept = Object.entries(process.env).filter(([name]) => toolchainVariables.test(name));
  return { RUSTUP_HOME: join(homedir(), ".rustup"), ...Object.fromEntries(kept) };
}

/** Fetches only twenty commits of history, up to the task's. What is needed of the fix is returned, and stays off the disk. */
function checkOut(world, { repository, commit, fix, testFiles }) {
  world.exec("git", ["clone", "-q", "--bare", "--", repository, `${world.dir}/source`], { env: process.env });
  const inSource = (...args) => world.exec("git", ["-C", "../source", ...args], { encoding: "buffer" });
  const idOf = (name) => String(inSource("rev-parse", "--verify", "--end-of-options", `${name}^{commit}`)).trim();
  const [start, end] = [idOf(commit), fix && idOf(fix)];
  const heldBack = {
    tests: Object.fromEntries(testFiles.map((path) => [path, inSource("cat-file", "blob", `${end}:${path}`)])),
    fixPatch: fix && inSource("diff", "--binary", start, end),
  };
  world.sh(`git -C ../source branch -f proffer-task ${start}; git init -q
    git fetch -q --no-tags --depth 20 ../source proffer-task
    git checkout -q -B main FETCH_HEAD; rm -rf ../source`);
  return heldBack;
}

/** The tests run code that a model wrote, so they too run in the sandbox: as the `--verify` of a run that does nothing. */
async function runTests(world, { test, testPatch }, tests) {
  // The task's own tests replace whatever the model made of those files.
  if (testPatch) {
    const entries = world.exec("git", ["apply", "--numstat", "-z"], { input: testPatch }).split("\0");
    for (const entry of entries.filter(Boolean)) {
      world.exec("sh", ["-c", 'rm -f -- "$0"; git checkout -q HEAD -- "$0" || true', entry.split("\t")[2]]);
    }
    world.exec("git", ["apply"], { input: testPatch });
  }
  world.exec("rm", ["-rf", "--", ...Object.keys(tests)]);
  world.write(tests);
  const { result, events, stderr } = await world.run([done()], {
    args: ["--verify", test, "--no-session", "--deadline-secs", "1800"],
  });
  if (!result?.verify) throw new Error(`the tests did not run: ${stderr}`);
  const { passed, output } = events.findLast(({ type }) => type === "verify_finish");
  return { passed, output };
}

/**
 * Sets the task up in a world of its own, and hands that to `use` together with:
 * - `activated`, the variables of the `.venv` that the set-up made, if it made one
 * - `applyFix()`, which makes the real fix
 * - `test()`, which brings in the held-back tests and runs them.
 */
export async function withClone(task, use) {
  const world = await createWorld({ files: null, env: toolchainEnv() });
  try {
    const { tests, fixPatch } = checkOut(world, task);
    if (task.setup) world.sh(task.setup, { env: { ...process.env, EVAL_HOME: world.home } });
    const venv = world.path(".venv");
    const activated = world.exists(venv) ? { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${process.env.PATH}` } : {};
    Object.assign(world.env, activated);
    const applyFix = () => world.exec("git", ["apply"], { input: fixPatch });
    return await use({ world, activated, applyFix, test: () => runTests(world, task, tests) });
  } finally {
    await world.close();
  }
}
