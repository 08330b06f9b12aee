// Lands 20 proposals with one command, beside `git cherry-pick` of the same. Exits 1 over the target.
//   npm run bench -- landing [REPOSITORY]     without one, it makes a repository of 2,000 files
import { spawnSync } from "node:child_process";
import { bash, done } from "../support/gateway.js";
import { createWorld } from "../support/world.js";
import { bareNodeMs, expectStatus, median, row } from "./measure.js";

const [count, rounds, target] = [20, 9, 3];
const [repository] = process.argv.slice(2);
const text = (at) => `export const value = ${at};\n`.repeat(100);
const made = Array.from({ length: 2000 }, (_, at) => [`src/folder-${at % 50}/file-${at}.js`, text(at)]);
const w = await createWorld({ files: repository ? null : Object.fromEntries(made) });

function timeOf(program, args) {
  w.sh(
    "git reset -q --hard start; git for-each-ref --format='delete %(refname)' refs/proffer/{applied,undo} | git update-ref --stdin; sync",
  );
  const started = performance.now();
  expectStatus(spawnSync(program, args, { cwd: w.repo, env: w.env, encoding: "utf8" }));
  return performance.now() - started;
}

try {
  if (repository) w.git("clone", "-q", repository, ".");
  w.sh("git config user.name Owner; git config user.email owner@example.com; git tag start");
  const paths = w.git("ls-files", "*.js", "*.py", "*.go", "*.rs", "*.java").split("\n");
  const refs = [];
  for (let at = 0; at < count; at++) {
    const command = `echo >>'${paths[2 * at]}'; echo >>'${paths[2 * at + 1]}'`;
    refs.push((await w.run([bash(command), done(`Change ${at}`)])).result.proposal_ref);
  }
  const times = { pick: [], apply: [], commit: [], node: [] };
  for (let round = 0; round < rounds; round++) {
    times.pick.push(timeOf("git", ["cherry-pick", ...refs]));
    const picked = w.git("rev-parse", "HEAD^{tree}");
    times.apply.push(timeOf(process.execPath, [w.bin, "apply", ...refs]));
    times.commit.push(timeOf(process.execPath, [w.bin, "apply", "--commit", ...refs]));
    if (w.git("rev-parse", "HEAD^{tree}") !== picked) throw new Error("The two ways give different files.");
    times.node.push(bareNodeMs());
  }
  row(
    "files; git cherry-pick, ms; node -e 0, ms",
    [w.git("ls-files").split("\n").length, ...[times.pick, times.node].map((all) => median(all).toFixed(0))].join("; "),
  );
  for (const [name, all] of [
    ["apply", times.apply],
    ["apply --commit", times.commit],
  ]) {
    const ratio = median(all.map((ms, at) => ms / times.pick[at]));
    row(name, `${median(all).toFixed(0)} ms, ${ratio.toFixed(2)}×`, `${target}×`);
    if (ratio > target) process.exitCode = 1;
  }
} finally {
  await w.close();
}
