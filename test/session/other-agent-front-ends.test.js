import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { peerOn } from "../control/served.js";
import { bash, done, until, world } from "../support/index.js";
import { installAgent, report, steps } from "../support/scripted-agent.js";
import { open } from "../tui/harness.js";

const writes = (name) => steps([{ write: name, text: "x\n" }, report(`Add ${name}`)]);

test.each(["--steers", ""])(
  "over rpc one agent takes follow-ups, approvals, steering and a rewind (%s)",
  async (option) => {
    const w = await world();
    const child = w.start(["agent", "rpc", "--with", `${installAgent(w)} ${option}`, "--approve", "edits"], {
      stdin: "pipe",
    });
    const peer = peerOn(child.stdout, child.stdin);
    await peer.result("attach", { questions: true });
    const events = (type) => peer.events().filter((event) => event.type === type);
    async function send(text, meanwhile) {
      const at = events("result").length;
      await peer.result("send", { text });
      await meanwhile?.();
      return until(() => events("result")[at]);
    }
    const state = async () => JSON.parse((await send(steps([{ reveal: true }]))).final_answer);
    const first = await state();
    const edited = await send(writes("b.txt"), async () => {
      const { question_id, diff } = await until(() => events("question")[0]);
      expect(diff).toContain("+x");
      await peer.result("answer", { question_id, yes: true });
    });
    expect(edited.stat).toContain("b.txt");

    const steered = await send(steps([option ? { wait: "Waiting" } : { run: "sleep 2 # Waiting" }]), async () => {
      await until(() => JSON.stringify(peer.events()).includes(option ? '"text":"Waiting' : '"summary":"bash-smart'));
      await peer.result("steer", { text: "Turn left" });
    });
    expect(steered.status).toBe("proposal");
    const second = await state();
    expect(second.started).toBe(first.started);
    expect(second.heard).toContain(option ? "steered: Turn left" : "Turn left");

    const points = await peer.result("rewind", {});
    await peer.result("rewind", {
      to: Object.values(points)
        .flat()
        .find((one) => JSON.stringify(one).includes("b.txt")).id,
    });
    const rewound = await state();
    expect(rewound.id).not.toBe(first.id);
    expect(rewound.heard).toEqual([expect.stringContaining("<earlier>")]);
    expect(rewound.heard[0]).not.toContain("b.txt");
    expect(w.proposals()).toEqual([]);
    child.stdin.end();
    expect((await child.finished).status).toBe(0);
  },
);

test("the UI needs no model of its own, also when it resumes, and says what the agent cannot do", async () => {
  const w = await world();
  const agent = installAgent(w);
  const first = open(w, ["--with", agent, writes("b.txt")]);
  await first.settles("Proposal 1 file");
  first.send("/compact");
  await first.settles("summarises its conversation by itself");
  first.send("/endpoint");
  await first.settles("talks to its model by itself");
  first.send("/model large");
  await first.settles("scripted.cjs large");
  first.send("/exit");
  await first.sees("resume:");
  const second = open(w, ["--continue", writes("c.txt")]);
  await second.settles("Proposal 2 files");
  await open(w, ["--with", agent, "--no-run"]).sees("--no-run cannot apply");
});

test("/background uses the agent and the check that the session remembers", async () => {
  const w = await world();
  await w.run([], { task: writes("b.txt"), args: ["--with", installAgent(w), "--verify", "test -f a.txt"] });
  const t = open(w, ["agent", "--continue"]);
  await t.settles("Proposal 1 file");
  t.type(`\x1b[200~/background ${writes("c.txt")}\x1b[201~`);
  t.type("\r");
  await t.sees(/ended\s+with\s+a\s+proposal/);
  const { stdout } = await w.proffer(["show", "last"]);
  expect(stdout).toMatch(/Add c\.txt.*Proffer-Engine: scripted.*Proffer-Verify: passed: test -f a\.txt/s);
});

test("resolve hands the conflicts of a proposal, or of a stopped merge, to the agent", async () => {
  const w = await world();
  const agent = installAgent(w, { keepsModel: true });
  const merge = steps([{ run: "grep -q '^<<<<<<<' a.txt && echo both > a.txt" }, report("Join both")]);
  const resolved = async (...ref) => {
    const { status, stderr } = await w.proffer(["resolve", ...ref, merge, "--with", agent, "--apply"]);
    expect(status, stderr).toBe(0);
    expect(w.read("a.txt")).toBe("both\n");
  };
  await w.run([bash("echo theirs > a.txt"), done()]);
  w.write({ "a.txt": "mine\n" });
  await resolved("last");
  w.sh("git config user.name Tester; git config user.email tester@example.com; git commit -qam both");
  w.sh("git checkout -qb side HEAD^; echo side > a.txt; git commit -qam side; git merge - || true");
  await resolved();
  expect(w.gateway.requests).toHaveLength(2);
});

test("the library hands a task, and its follow-ups, to the agent", async () => {
  const w = await world();
  const agent = installAgent(w);
  const { run, openSession } = createRequire(import.meta.url)("proffer");
  const place = { cwd: w.repo, env: w.env };
  const first = await run({ ...place, task: writes("b.txt"), with: agent });
  const session = await openSession({ ...place, resume: first.session_id });
  const second = await session.prompt(writes("c.txt")).finally(() => session.close());
  expect(second.stat).toMatch(/b\.txt.*c\.txt/s);
  expect(w.gateway.requests).toEqual([]);
});

test("proffer mcp hands its tasks to the agent", async () => {
  const w = await world();
  const child = w.start(["mcp", "--with", installAgent(w)], { stdin: "pipe" });
  const peer = peerOn(child.stdout, child.stdin);
  await peer.result("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "t", version: "1" },
  });
  peer.write({ method: "notifications/initialized" });
  const { structuredContent } = await peer.result("tools/call", {
    name: "run_task",
    arguments: { task: writes("b.txt") },
  });
  expect(structuredContent).toMatchObject({ status: "proposal", engine: "scripted.cjs" });
});
