// The real Claude Code and Codex refresh a subscription's token in a run. The endpoints are played, and the tokens are dummies.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { say, until } from "../support/index.js";
import { agents } from "./agents.js";
import { signIn } from "./sign-in.js";
import { agentWorld, inEveryTier } from "./world.js";

const filesWithTokens = (w) => w.sh(`grep -rl dummy-refresh ${w.data} || true`);

describe.each(inEveryTier(["claude", "codex"]))("%s in the %s tier", (name, tier) => {
  const { shell, logIn } = agents[name];

  test("a refreshed token survives kill -9, and no other run can read it", async () => {
    const w = await agentWorld(name, tier);
    const { refreshes } = await signIn(w, name);
    const child = w.begin([say("Working", { hang: true })]);
    await until(() => child.exitCode !== null || w.read(join(w.home, logIn)).includes("dummy-refresh-1"), 120_000);
    expect(child.exitCode, child.output.stdout).toBeNull();

    const copies = filesWithTokens(w).split("\n");
    expect(copies).toHaveLength(1);
    const reader = await w.proffer(["exec", "--", "cat", ...copies, join(w.home, logIn), "a.txt"]);
    expect(reader.stdout).toContain("one");
    expect(reader.stdout).not.toContain("dummy-refresh");

    child.kill("SIGKILL");
    await child.finished;
    expect((await w.proffer(["workspace", "gc"])).status).toBe(0);
    expect(filesWithTokens(w)).toBe("");
    const next = await w.work([shell("echo two >a.txt"), say("It is done.")]);
    expect([next.status, refreshes], next.stdout).toEqual([0, [200]]);
    expect(filesWithTokens(w)).toBe("");
  });

  test("two runs that start at once with an expired token leave the user signed in", async () => {
    const w = await agentWorld(name, tier);
    const { refreshes } = await signIn(w, name);
    const runs = await Promise.all([w.work([]), w.work([])]);
    expect(w.read(join(w.home, logIn))).toContain("dummy-refresh-1");
    // Codex has no lock around a refresh, so the second may be refused before the first has the new token.
    if (name === "codex") expect(runs.map(({ status }) => status)).toContain(0);
    else expect([runs.map(({ status }) => status), refreshes], runs[0].stdout).toEqual([[0, 0], [200]]);
  });
});

test.each(["claude", "codex", "gemini"])("%s without a log-in says how to sign in", async (name) => {
  const w = await agentWorld(name, "namespace");
  for (const variable of ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"]) delete w.env[variable];
  const run = await w.work([]);
  expect(run.status).not.toBe(0);
  expect(run.stdout + run.stderr).toContain("outside proffer");
});
