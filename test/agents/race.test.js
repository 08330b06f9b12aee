// The real Claude Code and Codex race from one baseline.
import { expect, test } from "vitest";
import { gateway, say } from "../support/index.js";
import { agents } from "./agents.js";
import { agentKey, agentWorld } from "./world.js";

test("the one whose work passes wins, and neither has the other's key", async () => {
  const w = await agentWorld("claude", "namespace");
  const { claude, codex } = agents;
  const works = (request) =>
    request.raw.includes("x42")
      ? say("It is done.")
      : codex.shell('echo "right$ANTHROPIC_API_KEY" >a.txt; echo x$((40 + 2))');
  const { env, files } = codex.setUp(await gateway(works, { profile: codex.profile, key: agentKey }), agentKey);
  Object.assign(w.env, env);
  w.writeHome(files);
  const script = [claude.shell('echo "wrong$OPENAI_API_KEY" >a.txt'), say("It is done.")];
  const run = await w.work(
    script,
    ["--verify", "grep -qx right a.txt"],
    ["-p", "Do the task", "--with", "claude,codex"],
  );
  expect(run.status, run.stdout + run.stderr).toBe(0);
  expect(w.git("log", "-1", "--format=%B", run.result.proposal_ref)).toContain("Proffer-Engine: codex");
  const written = run.result.attempts.map(({ proposal_ref }) => w.git("show", `${proposal_ref}:a.txt`));
  expect(written.sort()).toEqual(["right", "wrong"]);
});
