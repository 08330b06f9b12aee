// Today's product on what version 0.1.0 stored. record.js made the fixtures, and says what happened in each.
import { describe, expect, test } from "vitest";
import { bash, call, done, say, world } from "../support/index.js";
import { restoreFixture } from "./fixture.js";

const add = (name) => [call("write", `${name}.txt`, `${name}\n`), done(`Add ${name}`)];

async function restored(name, options) {
  const w = await world({ files: null, ...options });
  return { w, facts: restoreFixture(w, "0.1.0", name) };
}

async function output(w, ...args) {
  const { status, stdout, stderr } = await w.proffer(args);
  expect(status, stderr).toBe(0);
  return stdout;
}

const json = async (w, ...args) => JSON.parse(await output(w, ...args, "--json"));
const changesOf = (w, ref) => w.git("show", "--format=", "--name-status", ref).replaceAll("\t", " ").split("\n");
const textFiles = (w) => w.sh("grep '' *.txt").split("\n");

async function resume(w, id, script, flag = "--resume") {
  const run = await w.run(script, { args: [flag, id] });
  expect([run.status, w.gateway.rejections], run.stderr).toEqual([0, []]);
  return run;
}

describe("sessions with several runs", () => {
  test("are listed, shown and exported", async () => {
    const { w, facts } = await restored("sessions");
    expect(await json(w, "agent", "sessions", "list")).toMatchObject([
      { id: facts.failed.session_id, title: "Make v", forked_from: null },
      { id: facts.fork.session_id, forked_from: facts.a.session_id },
      { id: facts.a.session_id, title: "Make a", forked_from: null },
    ]);
    const transcript = /Make a.*Add a.*Make b.*Add b.*Make c.*Add c/s;
    expect(await output(w, "agent", "sessions", "show", facts.a.session_id)).toMatch(transcript);
    expect(await output(w, "agent", "sessions", "export", facts.fork.session_id)).toMatch(transcript);
  });

  test("are totalled as the version reported them, with the fork's copies counted once", async () => {
    const { w, facts } = await restored("sessions");
    const { requests, ...runs } = facts;
    const sum = (of) => Object.values(runs).reduce((total, run) => total + of(run), 0);
    expect(await json(w, "usage")).toMatchObject({
      total: {
        requests,
        usage: { input: sum(({ usage }) => usage.input), output: sum(({ usage }) => usage.output) },
        cost: expect.closeTo(
          sum(({ cost }) => cost),
          6,
        ),
      },
      damaged: [],
    });
  });

  test("have proposals that are listed, shown and applied", async () => {
    const { w, facts } = await restored("sessions");
    const listed = await json(w, "agent", "proposals", "list");
    const entryOf = (run) => listed.find(({ run_id }) => run_id === run.run_id);
    expect(listed).toHaveLength(5);
    expect(entryOf(facts.a)).toMatchObject({ subject: "Add a", verdict: "done", state: "applied" });
    expect(entryOf(facts.fork)).toMatchObject({ subject: "Add f", state: "applies", size: { files: 3 } });
    expect(entryOf(facts.failed)).toMatchObject({ subject: "Add v", verify: "failed (exit 1): false" });
    expect(await output(w, "agent", "proposals", "show", facts.c.run_id)).toMatch(/Add c.*\+b\n.*\+c\n/s);
    await output(w, "agent", "apply", facts.c.run_id);
    expect(textFiles(w)).toEqual(["a.txt:a", "b.txt:b", "c.txt:c", "readme.txt:Read me."]);
  });

  test.each(["--resume", "--fork"])("go on with %s, with the conversation and the unapplied work", async (flag) => {
    const { w, facts } = await restored("sessions");
    const run = await resume(w, facts.a.session_id, add("d"), flag);
    expect(run.requests[0].said).toEqual(expect.arrayContaining(["Make a", "Make b", "Make c"]));
    expect(changesOf(w, run.result.proposal_ref)).toEqual(["A b.txt", "A c.txt", "A d.txt"]);
  });

  test("a fork goes on with its own work", async () => {
    const { w, facts } = await restored("sessions");
    const run = await resume(w, facts.fork.session_id, add("d"));
    expect(changesOf(w, run.result.proposal_ref)).toEqual(["A b.txt", "A c.txt", "A d.txt", "A f.txt"]);
  });

  test("work that failed its check goes on", async () => {
    const { w, facts } = await restored("sessions");
    const run = await w.run(add("d"), { args: ["--resume", facts.failed.session_id, "--verify", "test -f v.txt"] });
    expect(run.result).toMatchObject({ exit_code: 0, verify: { passed: true } });
    expect(changesOf(w, run.result.proposal_ref)).toEqual(["A d.txt", "A v.txt"]);
  });
});

test("a session that was rewound after an apply goes on without deleting the applied work", async () => {
  const { w, facts } = await restored("rewound");
  const run = await resume(w, facts.session_id, add("d"));
  expect(run.requests[0].said.filter((text) => text.startsWith("Make"))).toEqual(["Make a", "Make c"]);
  expect(changesOf(w, run.result.proposal_ref)).toEqual(["D b.txt", "A c.txt", "A d.txt"]);
  await output(w, "agent", "apply", run.result.run_id);
  expect(textFiles(w)).toEqual(["a.txt:a", "c.txt:c", "d.txt:d", "readme.txt:Read me."]);
});

test("a session that was summarised goes on from its summary, and still shows all its messages", async () => {
  const { w, facts } = await restored("shrunk");
  const run = await resume(w, facts.session_id, add("c"));
  expect(run.requests[0].raw).toContain("The user asked for two files.");
  expect(run.requests[0].raw).not.toContain("Created a.txt");
  expect(changesOf(w, run.result.proposal_ref)).toEqual(["A a.txt", "A b.txt", "A c.txt"]);
  expect(await output(w, "agent", "sessions", "show", facts.session_id)).toContain("Created a.txt");
});

test("a session with signed thinking goes on at a gateway that checks the signatures", async () => {
  const { w, facts } = await restored("thinking", { gateway: { profile: "anthropic" } });
  w.env.PROFFER_MODEL = facts.model;
  await resume(w, facts.session_id, add("b"));
  const run = await resume(w, facts.session_id, add("c"));
  expect(changesOf(w, run.result.proposal_ref)).toEqual(["A a.txt", "A b.txt", "A c.txt"]);
});

test("settings, trust, notes and an installed package are in force", async () => {
  const { w } = await restored("customised");
  await output(w, "trust", "--check");
  const settings = await output(w, "settings");
  expect(settings).toMatch(/maxTurns\W+17\b/);
  expect(settings).toMatch(/contextWindow\W+54321\b/);
  expect(await json(w, "packages", "list")).toMatchObject([{ name: "kit" }]);
  const run = await w.run([call("greet"), say("Hallo.")]);
  expect(run.results).toEqual(["Hello from the kit."]);
  for (const text of ["Dutch", "This project indents with tabs.", "I like short answers.", "How to cut a release"]) {
    expect(run.requests[0].system).toContain(text);
  }
});

describe("a proposal with a raw twin", () => {
  test("is applied with its CRLF line ends", async () => {
    const { w, facts } = await restored("crlf");
    expect(w.git("show", `refs/proffer/agent/${facts.run_id}:run.bat`)).toBe("one\ntwo\nthree");
    await output(w, "agent", "apply", "last");
    expect(w.read("run.bat")).toBe("one\r\ntwo\r\nthree\r\n");
  });

  test("keeps them when its session goes on", async () => {
    const { w, facts } = await restored("crlf");
    const run = await resume(w, facts.session_id, [bash(String.raw`printf 'four\r\n' >>run.bat`), done()]);
    await output(w, "agent", "apply", run.result.run_id);
    expect(w.read("run.bat")).toBe("one\r\ntwo\r\nthree\r\nfour\r\n");
  });
});

describe("the worktree of a killed run", () => {
  test("is rescued by gc", async () => {
    const { w, facts } = await restored("killed");
    await output(w, "workspace", "gc");
    const listed = await json(w, "agent", "proposals", "list");
    const rescued = listed.filter(({ run_id }) => run_id !== facts.run_id);
    expect(rescued).toMatchObject([{ verdict: "partial" }]);
    await output(w, "agent", "apply", rescued[0].ref);
    expect(textFiles(w)).toEqual(["a.txt:a", "b.txt:b", "readme.txt:Read me."]);
  });

  test("is rescued when its session goes on", async () => {
    const { w, facts } = await restored("killed");
    const run = await resume(w, facts.session_id, add("c"));
    await output(w, "agent", "apply", run.result.run_id);
    expect(textFiles(w)).toEqual(["a.txt:a", "b.txt:b", "c.txt:c", "readme.txt:Read me."]);
  });
});
