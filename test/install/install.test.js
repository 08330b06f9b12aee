// The README's ways to install, into a prefix outside the checkout. They need the npm registry.
import { execFileSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { call, calls, done, projectRoot, world } from "../support/index.js";
import { followTutorial, installCommand } from "../tutorial/follow.js";

const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)|^NODE_ENV$/.test(name)),
);
const npm = (cwd, ...args) => execFileSync("npm", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
const tarball = (folder) => join(folder, npm(projectRoot, "pack", "--silent", "--pack-destination", folder));

/** PROFFER_INSTALL_TRIAL names a repository to try each installation on, in place of a made-up one. */
async function dirtyClone(bin) {
  const trial = process.env.PROFFER_INSTALL_TRIAL;
  const w = await world({ bin, files: trial ? null : { "README.md": "# Title\n", LICENSE: "Terms\n" } });
  if (trial) w.git("clone", "-q", trial, ".");
  w.sh("echo edited >>LICENSE; echo mine >untracked.txt");
  return w;
}

test.each([
  ["the tarball", (folder) => [tarball(folder)]],
  ["the tarball without install scripts", (folder) => ["--ignore-scripts", tarball(folder)]],
  ["a git URL", () => ["--install-links", `git+file://${projectRoot}`]],
])("installed from %s, it makes a proposal that shows, applies and cherry-picks", async (_, source) => {
  const folder = mkdtempSync(join(tmpdir(), "proffer-install-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  npm(folder, "install", "--global", "--prefix", folder, ...source(folder));
  const w = await dirtyClone(realpathSync(join(folder, "bin/proffer")));
  expect(w.exec(join(folder, "bin/proffer"), ["--version"])).toMatch(/^\d/);

  const before = w.fingerprint();
  const edits = calls(
    ["write", "greet.js", "export function greet() {}\n"],
    ["bash-smart", "--", "echo Greets. >>README.md"],
  );
  const run = await w.run([edits, call("search", "-l", "Greets"), call("search-symbols", "greet"), done()]);
  expect([run.status, run.events[0].sandbox]).toEqual([0, expect.not.stringMatching("off")]);
  expect(run.results.slice(2)).toEqual(["README.md", expect.stringContaining("greet greet.js:1")]);
  expect(w.fingerprint()).toEqual(before);

  const { proposal_ref: ref } = run.result;
  expect(w.git("show", "--format=", "--name-only", ref)).toBe("README.md\ngreet.js");
  w.sh(`cp -a . ../picked; cd ../picked; git update-index -q --refresh || true; git cherry-pick -n ${ref}`);
  expect((await w.proffer(["agent", "apply", ref])).status).toBe(0);
  expect(w.sh("diff -r -x .git . ../picked; tail -n 1 README.md")).toBe("Greets.");
});

test("the tutorial's install command works in a clean clone, and so does the rest of the tutorial with it", async () => {
  const { dir, repo, git } = await world({ files: null });
  git("clone", "-q", projectRoot, ".");
  execFileSync("bash", ["-c", installCommand], { cwd: repo, env: { ...env, npm_config_prefix: dir }, stdio: "pipe" });
  expect(realpathSync(join(dir, "bin/proffer"))).toBe(join(dir, "lib/node_modules/proffer/dist/proffer.cjs"));
  await followTutorial(join(dir, "bin"));
});
