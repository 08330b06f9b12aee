import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { removeTree } from "../../src/base/files.ts";
import { openRepository } from "../../src/git/repository.ts";
import { deliver } from "../../src/proposal/deliver.ts";
import { fillWorktree } from "../../src/workspace/fill.ts";
import { Slot } from "../../src/workspace/slot.ts";
import { takeSnapshot } from "../../src/workspace/snapshot.ts";

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(root, path)), { recursive: true });
    fs.writeFileSync(join(root, path), content);
  }
}

/** A repository with `files` committed, for tests that work on its slots directly. */
export function repositoryWith(files) {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "proffer-slot-")));
  onTestFinished(() => removeTree(home));
  const root = join(home, "repository");
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=User", "-c", "user.email=user@example.com"];
  const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: root, env, encoding: "utf8" }).trimEnd();
  writeFiles(root, files);
  git("init", "-q", "-b", "main");
  git("add", ".");
  git("commit", "-qm", "First");

  async function open(runId, pool = "pool") {
    const repository = await openRepository(root, env);
    const slot = await Slot.claim(home, join(home, pool), runId, env);
    onTestFinished(() => slot.lock.release());
    const snapshot = await takeSnapshot(repository, slot);
    await fillWorktree(slot, repository, snapshot);
    const record = { ...repository, runId, sessionId: "session", model: "model", task: "task", partialClone: false };
    const account = { answer: "Done", cutShort: null, written: [] };
    return {
      slot,
      repository,
      baseline: snapshot.baseline,
      sh: (script) => execFileSync("bash", ["-ec", script], { cwd: slot.tree, env, encoding: "utf8" }),
      read: (path) => fs.readFileSync(join(slot.tree, path), "utf8"),
      deliver: async (more) => (await deliver(slot, record, snapshot.baseline, { ...account, ...more })).proposal,
    };
  }
  return { home, root, git, open };
}
