import { readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { agentsListedIn } from "../../src/session/engines/entrants.ts";
import { bash, done, world } from "../support/index.js";
import { installAgent, report, steps } from "../support/scripted-agent.js";

async function raceWorld() {
  const w = await world();
  const agent = installAgent(w, { keepsModel: true });
  const folder = dirname(agent);
  symlinkSync(agent, join(folder, "able"));
  writeFileSync(join(folder, "broken"), "#!/bin/sh\nexit 9\n", { mode: 0o755 });
  w.env.PATH = `${folder}:${w.env.PATH}`;
  return w;
}

test.each([
  ["claude,codex,proffer", ["claude", "codex", "proffer"]],
  [" claude , codex,", ["claude", "codex"]],
  ["./one,~/bin/two", ["./one", "~/bin/two"]],
  ["agent --tools read,write", ["agent --tools read,write"]],
  ["'my,agent'", ["'my,agent'"]],
  [undefined, []],
])("--with %j lists %j", (text, agents) => expect(agentsListedIn(text)).toEqual(agents));

test("agents race from one baseline, the table compares them, and a follow-up goes to the winner", async () => {
  const w = await raceWorld();
  w.write("a.txt", "uncommitted\n");
  const before = w.fingerprint();
  w.gateway.script = [bash("seq 9 > b.txt"), done("Long")];
  const task = steps([{ write: "b.txt", text: "1\n" }, report("Short")]);
  const flags = ["--with", "proffer,broken,able", "--model", "only-for-proffer", "--verify", "test -s b.txt"];
  const { status, stdout } = await w.proffer(["-p", task, ...flags]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^ +RUN +AGENT +STATUS +VERDICT +VERIFY +FLAGS +SIZE +TURNS +TOKENS +TIME +COST$/m);
  expect(stdout).toMatch(/^ {2}1 +\w+ +proffer +proposal +done +passed +0 +1 file \+9 -0 +2 +\d+ +\d+\.\d s +-$/m);
  expect(stdout).toMatch(/^ {2}2 +\w+ +broken +error /m);
  expect(stdout).toMatch(
    /^\* 3 +\w+ +able +proposal +done +passed +0 +1 file \+1 -0 +\d +\d+ +\d+\.\d s +\$0\.\d{4}$/m,
  );
  expect(w.gateway.requests[0].raw).toContain('"only-for-proffer"');
  const proposals = w.git("for-each-ref", "--format=%(parent)", "refs/proffer/agent").split("\n").filter(Boolean);
  expect(proposals).toEqual([proposals[0], proposals[0]]);
  expect(w.fingerprint()).toEqual(before);

  w.settings({ with: "proffer,broken,able" });
  const more = steps([{ write: "c.txt", text: "2\n" }, report("More")]);
  const { result } = await w.run([], { task: more, args: ["--continue"] });
  expect(result).toMatchObject({ engine: "able", exit_code: 0, attempts: null });
  expect(w.git("show", `${result.proposal_ref}:b.txt`).trim()).toBe("1");
});

test("with --attempts each agent makes that many, and one that cannot take part stops all before they start", async () => {
  const w = await raceWorld();
  for (const [args, message] of [
    [["--with", ","], "Cannot find the agent's program ,"],
    [["--with", "proffer,codex"], "npm install -g"],
    [["--with", "proffer,able", "--no-run"], "--no-run cannot apply to the agent able"],
    [["--with", "able,broken", "--model", "large"], "--model cannot name one model for several agents"],
    [["--with", "able,proffer", "--attempts", "9"], "That makes 18 attempts"],
  ]) {
    const { status, stderr } = await w.proffer(["-p", "Do it", ...args]);
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  }
  expect(w.gateway.requests).toEqual([]);
  const stored = w.exists(w.data) ? readdirSync(w.data, { recursive: true }) : [];
  expect(stored.filter((path) => path.endsWith(".jsonl"))).toEqual([]);

  const { result } = await w.run([], {
    task: steps([report("Look")]),
    args: ["--with", "able,broken", "--attempts", "2"],
  });
  expect(result.attempts.map(({ engine }) => engine)).toEqual(["able", "able", "broken", "broken"]);
  expect(result.attempts[0].elapsed_ms).toBeGreaterThan(0);
});
