// `proffer exec` runs an agent's own program, with its log-in.
import { join } from "node:path";
import { expect, test } from "vitest";
import { say } from "../support/index.js";
import { agents, instructions } from "./agents.js";
import { signIn } from "./sign-in.js";
import { agentWorld, inEveryTier } from "./world.js";

const commands = {
  claude: ["claude", "-p", "Do the task", "--dangerously-skip-permissions"],
  codex: ["codex", "exec", "Do the task"],
};

test.each(inEveryTier(Object.keys(commands)))(
  "%s works in the %s tier although its own sandbox is turned on",
  async (name, tier) => {
    const w = await agentWorld(name, tier);
    await signIn(w, name);
    const litter = "mkdir .claude; echo {} >.claude/settings.local.json";
    const script = [agents[name].shell(`echo two >a.txt; ${name === "claude" ? litter : ""}`), say("It is done.")];
    const run = await w.work(script, [], ["exec", "--", ...commands[name]]);
    expect(run.status, run.stdout + run.stderr).toBe(0);
    expect(run.turns[0].raw).toContain(instructions);
    const ref = run.result.proposal_ref;
    expect(ref, run.turns.at(-1).results.join()).toBeTruthy();
    expect(w.git("diff", "--name-only", `${ref}^`, ref)).toBe("a.txt");
    expect(w.read(join(w.home, agents[name].logIn))).toContain("dummy-refresh-1");
  },
);
