import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { removeTree } from "../../src/base/files.ts";
import { toolEnvironment } from "../../src/sandbox/environment.ts";
import { chooseTier } from "../../src/sandbox/tiers.ts";
import { ToolProcess } from "../../src/tools/tool-process.ts";

// Unbundled, the module lies one folder deeper than it does in dist.
vi.mock("../../src/base/installation.ts", () => ({
  packageFile: (...path) => join(import.meta.dirname, "..", "..", ...path),
}));

/** The built tool process, under the real launcher, in a fresh repository that holds `files`. */
export async function tools(files = {}, { access = "full", lent, tier, env: extraEnv, commandTimeoutSecs } = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "proffer-tools-")));
  const [root, checkout, outputs, scratch, home] = ["tree", "checkout", "outputs", "tmp", "home"].map((name) => {
    fs.mkdirSync(join(dir, name));
    return join(dir, name);
  });
  const gitConfig = join(home, "gitconfig");
  fs.writeFileSync(gitConfig, "[user]\nname = Test\nemail = test@example.com\n");
  const userEnv = { PATH: process.env.PATH, HOME: home, ...extraEnv };
  const env = toolEnvironment(userEnv, { runId: "test", worktree: root, scratch, gitConfig, passed: [] });
  const git = (...args) => execFileSync("git", args, { cwd: root, env, encoding: "utf8" });
  git("init", "-q", "-b", "main");

  const lockFd = fs.openSync(join(dir, "lock"), "w");
  const policy = { writable: [root, outputs, scratch], needed: [], hidden: [] };
  const confinement = { tier: tier ?? (await chooseTier("auto", join(dir, "bin"), userEnv)), policy, env, lockFd };
  const tool = new ToolProcess({ confinement, root, checkout, outputs, access, lent, commandTimeoutSecs });
  onTestFinished(async () => {
    await tool.stop();
    fs.closeSync(lockFd);
    removeTree(dir);
  });

  const path = (name) => join(root, name);
  const write = (name, content) => {
    fs.mkdirSync(dirname(path(name)), { recursive: true });
    fs.writeFileSync(path(name), content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);

  let number = 0;
  const callWith = (options, ...args) =>
    tool.call({ args }, { number: ++number, signal: new AbortController().signal, ...options });
  const call = (...args) => callWith({}, ...args);
  const text = async (...args) => (await call(...args)).text;
  return {
    tool,
    dir,
    root,
    checkout,
    outputs,
    git,
    path,
    write,
    call,
    callWith,
    text,
    /** A long command that can be found from outside by its name. Its pid would be that of another namespace. */
    job: `(exec -a ${dir}/job sleep 600)`,
    jobRuns: () => execFileSync("ps", ["-eo", "args="], { encoding: "utf8" }).split("\n").includes(`${dir}/job 600`),
    bash: (command) => text("bash-smart", "--", command),
    read: (name, encoding = "utf8") => fs.readFileSync(path(name), encoding),
    exists: (name) => fs.existsSync(path(name)),
    mode: (name) => fs.statSync(path(name)).mode & 0o777,
    names: () => fs.readdirSync(root).filter((name) => name !== ".git"),
  };
}

export const latin1 = (text) => Buffer.from(text, "latin1");

export const numberedLines = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");

/** The arguments of the call that a result suggests, such as the one after `next page: `. */
export function suggestedCall(text, label) {
  return new RegExp(`${label}: ((?:read|expand) [^\\]]*)\\]`).exec(text)?.[1].split(" ");
}

/** A zombie counts as dead: not every container has a process that reaps orphans. */
export function isAlive(pid) {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`], { encoding: "utf8" }).stdout);
}
