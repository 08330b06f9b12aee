import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newestOf } from "../../../src/session/dispatch/subagent-model.ts";
import { byTask, noticesOf, requestsOf, writeOwn } from "../../customising/helpers.js";
import { bash, call, calls, done, dummyKey, refuse, say, until, world } from "../../support/index.js";

const liveRuns = (w) => readdirSync(join(w.data, "workspace/runs"));
const fileIn = (w, ref, path) => w.git("show", `${ref}:${path}`);
const never = { hang: true, events: () => [] };
const background = (...tasks) => ["delegate", "--background", ...tasks];
const asked = (w, task) => requestsOf(w.gateway, task).length;
/** A step that is answered only once `check` holds. */
const once = (check, step) => () => until(check).then(() => step);
const heard = (request) => request.said.join("\n");

test("the parent works on, and reports and merges arrive between its turns without ending its jobs", async () => {
  const lines = (...words) => `${words.join("\n.\n.\n.\n")}\n`;
  const w = await world({ files: { "shared.txt": lines("one", "two"), "a.txt": "one\n" } });
  const meanwhile = (request) => {
    if (heard(request).includes("Subagent s1"))
      return call("bash-smart", 'cat shared.txt; kill -0 "$(cat $TMPDIR/job)"');
    steps.Do.unshift(meanwhile);
    return bash(`sleep 0.2 # ${request.number}`);
  };
  const steps = {
    Do: [
      calls(["bash-smart", "sleep 600 & echo $! >$TMPDIR/job"], background("Edit")),
      calls(["replace", "shared.txt", "one", "1"], ["write", "a.txt", "parent\n"]),
      meanwhile,
      calls(["wait", "s1"], ["wait"], ["wait", "s2"]),
      done(),
    ],
    Edit: [
      once(() => asked(w, "Do") >= 3, calls(["replace", "shared.txt", "two", "2"], ["write", "a.txt", "child\n"])),
      say("Edited."),
    ],
  };
  const run = await w.run((request) => {
    const step = steps[request.said[0].split(" ")[0]].shift();
    return typeof step === "function" ? step(request) : step;
  });
  const last = requestsOf(run, "Do").at(-1);
  expect(last.results[1]).toContain("Started in the background:\ns1: Edit (worker)");
  expect(heard(last)).toMatch(/s1 \(worker\): finished; merged: shared.txt; .*sleep 600.*CONFLICT, not merged: a.txt/);
  expect(heard(last)).toMatch(/Edited\..*\+child/s);
  expect(last.results.slice(-4)).toEqual([
    `exit code 0\n${lines("1", "2").trim()}`,
    "s1 has ended, and its report is above.",
    expect.stringContaining("nothing to wait for"),
    expect.stringContaining('There is no job "s2"'),
  ]);
  expect(fileIn(w, run.result.proposal_ref, "a.txt")).toBe("parent");
  expect(fileIn(w, /refs\/proffer\/agent\/\S+/.exec(noticesOf(run))[0], "a.txt")).toBe("child");
  expect(liveRuns(w)).toEqual([]);

  const { subagent_id, job } = run.events.find(({ type }) => type === "subagent");
  const show = async (...args) => (await w.proffer(["sessions", "show", ...args])).stdout;
  expect(job).toBe("s1");
  expect(await show(run.result.session_id)).toContain(`[subagent ${subagent_id} (worker): Edit]`);
  expect(await show(subagent_id)).toMatch(/parent:\n {4}Edit\n.*> replace shared.txt.*Edited\./s);
  expect(JSON.parse(await show(subagent_id.slice(0, -2), "--json"))).toMatchObject({
    id: subagent_id,
    project: "repo",
    parent_session: run.result.session_id,
  });
});

test("a model that calls itself done hears of its subagents first, a chain's too, and then --verify runs", async () => {
  const w = await world();
  const run = await w.run(
    byTask({
      Do: [calls(background("--chain", "First", "Second")), done("Too early"), done("Add b")],
      First: [once(() => asked(w, "Do") === 2, call("write", "b.txt", "1\n")), say("long\n".repeat(10_000))],
      Second: [bash("echo 2 >>b.txt"), say("Added.")],
    }),
    { args: ["--verify", "grep 2 b.txt"] },
  );
  const told = heard(requestsOf(run, "Do").at(-1));
  expect(told).toMatch(/chain goes on.*expand agent-output-.*Added\..*give your whole report again/s);
  expect(told.length).toBeLessThan(20_000);
  expect(run.events.filter(({ type }) => type === "verify_start")).toHaveLength(1);
  expect(run.result).toMatchObject({ exit_code: 0, final_answer: expect.stringContaining("Add b") });
  expect(fileIn(w, run.result.proposal_ref, "b.txt")).toBe("1\n2");
});

test("finish does not end a run whose test has not seen a subagent's changes", async () => {
  const w = await world();
  const finishing = { text: "Title: Add b\nStatus: done", ...calls(["bash-smart", "true"], ["finish"]) };
  const run = await w.run(
    byTask({
      Do: [calls(background("Part")), finishing, call("wait"), finishing],
      Part: [once(() => asked(w, "Do") === 3, call("write", "b.txt", "b")), say("Wrote b.")],
    }),
  );
  const { results } = requestsOf(run, "Do").at(-1);
  expect(results[2]).toContain("Not finished: your test ran without the changes of s1");
  expect(results[3]).toBe("Subagent s1 (worker): finished; merged: b.txt\n\nSubagent s1 reports:\nWrote b.");
  expect([run.status, asked(w, "Do"), fileIn(w, run.result.proposal_ref, "b.txt")]).toEqual([0, 4, "b"]);
});

test("at the cost cap a subagent stops too, and what it has done is in the proposal", async () => {
  const w = await world();
  w.useProvider({ prices: { input: 1, output: 1 } });
  const costly = { ...call("write", "b.txt", "b"), usage: { input: 10, output: 2_000_000 } };
  const run = await w.run(
    byTask({
      Do: [calls(background("--chain", "Part", "Next"), ["wait"]), say("Out of money.")],
      Part: [costly, say("Wrote b.")],
    }),
    { args: ["--max-cost", "1"] },
  );
  expect(requestsOf(run, "Do")[1].results[1]).toMatch(/stopped early.*merged: b.txt\n.*1 task did not start/);
  expect([run.status, fileIn(w, run.result.proposal_ref, "b.txt"), liveRuns(w)]).toEqual([5, "b", []]);
});

test("at the deadline a subagent stops too, and what it has done is in the proposal", async () => {
  const w = await world();
  const run = await w.run(
    ({ said, results }) => {
      if (said[0].startsWith("Do")) return results.length === 0 ? calls(background("Part")) : done();
      return results.length === 0 ? call("write", "b.txt", "b") : bash(`sleep 1; echo ${results.length}`);
    },
    { args: ["--deadline-secs", "15"] },
  );
  expect(noticesOf(run)).toContain("the deadline was reached");
  expect([run.status, fileIn(w, run.result.proposal_ref, "b.txt"), liveRuns(w)]).toEqual([5, "b", []]);
});

test.each(["--no-run", "--read-only"])("with %s, wait times out, ends a subagent, and waits for all", async (flag) => {
  const w = await world();
  const run = await w.run(
    byTask({
      Do: [
        calls(["wait"], background("Stuck", "Late")),
        once(
          () => asked(w, "Stuck") === 2,
          calls(["wait", "--timeout", "0.1"], ["wait", "s1", "--end"], ["wait", "7"]),
        ),
        call("wait"),
        done(),
      ],
      Stuck: [call("write", "b.txt", "b"), never],
      Late: [once(() => asked(w, "Do") === 3, { ...say("Found it."), delayMs: 300 })],
    }),
    { args: [flag] },
  );
  const [none, , timedOut, ended, unknown, all] = run.results;
  expect(none).toContain("nothing to wait for");
  expect(timedOut).toMatch(/^s1 is still working: 1 call so far, and the last was write b.txt\ns2 is still working/);
  expect(ended).toContain(`stopped early (it was cancelled); ${flag === "--no-run" ? "merged: b.txt" : "no changes"}`);
  expect(unknown).toContain("Subagents at work: s2.");
  expect(all).toMatch(/s2.*finished; no changes.*Found it\.|nothing to wait for/s);
  expect(run.status).toBe(0);
});

test.each([
  ["its cap of turns", ["--max-turns", "2"], [call("ls"), say("Out of turns.")], 5],
  ["a failure", [], [refuse(400, "no")], 3],
])("a parent that is stopped by %s still gets what its subagent goes on to do", async (_, args, steps, status) => {
  const w = await world();
  const run = await w.run(
    byTask({
      Do: [calls(background("Part")), ...steps],
      Part: [once(() => asked(w, "Do") >= 2, { ...call("write", "b.txt", "b"), delayMs: 300 }), say("Wrote b.")],
    }),
    { args },
  );
  expect([run.status, w.proposals(), liveRuns(w)]).toEqual([status, [run.result.proposal_ref], []]);
  expect(fileIn(w, run.result.proposal_ref, "b.txt")).toBe("b");
  if (status === 5) expect(heard(run.requests.at(-1))).toMatch(/Wrote b\..*Stop here/s);
  const next = await w.run([done()], { args: ["--continue"] });
  expect(heard(next.requests[0])).toContain("Wrote b.");
  expect(heard(next.requests[0])).not.toContain("were interrupted");
});

test("four work at once, steering ends a wait, and a cancellation delivers what they had done", async () => {
  const w = await world();
  const names = ["p", "q", "r", "s", "t"];
  w.gateway.script = byTask({
    Do: [calls(background(...names), ["wait"]), done()],
    ...Object.fromEntries(names.map((name) => [name, [bash(`echo ${name} >${name}.txt`), never]])),
  });
  const child = w.start(["-p", "Do", "--json"]);
  await until(() => w.gateway.requests.length === 9);
  const { session_id } = JSON.parse(child.output.stdout.split("\n")[0]);
  expect((await w.proffer(["agent", "send", session_id, "Hurry", "--steer"])).status).toBe(0);
  await until(() => asked(w, "Do") === 2);
  expect(w.gateway.requests.at(-1).results[1]).toMatch(/s5 is still working: it waits for its turn\n.*from the user/);
  child.kill("SIGINT");
  const { status, stdout } = await child.finished;
  const { proposal_ref: ref } = JSON.parse(stdout.trim().split("\n").at(-1));
  expect([status, w.proposals(), liveRuns(w)]).toEqual([130, [ref], []]);
  expect(w.git("show", "--format=", "--name-only", ref)).toBe("p.txt\nq.txt\nr.txt\ns.txt");
});

test("after kill -9, the parent's and the subagent's work are rescued, and the model is told", async () => {
  const w = await world();
  w.gateway.script = byTask({
    Do: [calls(background("Part"), ["write", "own.txt", "own"]), never],
    Part: [call("write", "b.txt", "saved"), never],
  });
  const child = w.start(["-p", "Do"]);
  await until(() => w.gateway.requests.length === 4);
  child.kill("SIGKILL");
  await child.finished;
  const run = await w.run([done()], { args: ["--continue"] });
  expect(heard(run.requests[0])).toMatch(/were interrupted.*\n- Part \(worker\)/);
  expect(fileIn(w, run.result.proposal_ref, "own.txt")).toBe("own");
  expect(
    fileIn(
      w,
      w.proposals().find((ref) => ref.includes("child-")),
      "b.txt",
    ),
  ).toBe("saved");
});

test("a subagent's event in the middle of the parent's reply frees no half of a secret", async () => {
  const { Reporter } = await import("../../../src/session/reporter.ts");
  const events = [];
  const context = { env: { PROFFER_API_KEY: dummyKey }, settings: { providers: {} } };
  const { emit } = new Reporter(context, (event) => events.push(event));
  for (const event of [
    { text: `It is ${dummyKey.slice(0, 9)}` },
    { type: "subagent" },
    { text: `${dummyKey.slice(9)} ok\n` },
  ]) {
    emit({ type: "text", ...event });
  }
  expect(events.map(({ text = "" }) => text).join("")).toBe("It is [redacted] ok\n");
});

test("a subagent moves down its list of models, resolves an alias, and ends at its parent's model", async () => {
  const models = ["scripted", "claude-3-7-sonnet-20250219", "claude-sonnet-4-5", "good"].map((id) => ({ id }));
  const w = await world({ gateway: { models } });
  const agents = { list: "[gone, good]", alias: "sonnet", unlisted: "haiku", unknown: "gone" };
  for (const [name, model] of Object.entries(agents)) {
    writeOwn(w, { [`agents/${name}.md`]: `---\ndescription: Helps\nmodel: ${model}\n---\nHelp.\n` });
  }
  const parent = [call("delegate", ...Object.keys(agents).flatMap((name) => ["--agent", name, name])), done()];
  const run = await w.run(({ said, body }) =>
    body.model === "gone" ? refuse(404, "model: gone") : said[0].startsWith("Do") ? parent.shift() : say("ok"),
  );
  expect(Object.keys(agents).map((name) => requestsOf(run, name).map(({ body }) => body.model))).toEqual([
    ["gone", "good"],
    ["claude-sonnet-4-5"],
    ["scripted"],
    ["gone", "scripted"],
  ]);
  expect(noticesOf(run)).toContain("It uses scripted, since the gateway lists no model for haiku.");
  expect(run.results[0].match(/finished; no changes/g)).toHaveLength(4);
});

test.each([
  ["claude-opus-4-1-20250805", "claude-opus-4-20250514", "claude-3-opus-20240229", "claude-sonnet-5"],
  ["anthropic/claude-opus-4.5", "anthropic/claude-opus-4.5:beta", "anthropic/claude-opus-4", "x/magnumopus-9"],
  ["us.anthropic.claude-opus-4-1-20250805-v1:0", "us.anthropic.claude-opus-4-20250514-v2:0"],
])("the newest opus is %s", (...ids) => {
  expect([newestOf("opus", ids), newestOf("opus", ids.toReversed())]).toEqual([ids[0], ids[0]]);
});

test.each([
  [[], "scripted"],
  [["claude-sonnet-4-5", "sonnet"], "sonnet"],
])("where the gateway lists %j, `model: sonnet` means %s", async (ids, model) => {
  const w = await world({ gateway: { models: ids.map((id) => ({ id })) } });
  writeOwn(w, { "agents/helper.md": "---\ndescription: Helps\nmodel: sonnet\n---\nHelp.\n" });
  const run = await w.run(
    byTask({ Do: [call("delegate", "--agent", "helper", "Part"), done()], Part: [say("Helped.")] }),
  );
  expect(run.results[0]).toMatch(/finished; no changes.*Helped\./s);
  expect(requestsOf(run, "Part").map(({ body }) => body.model)).toEqual([model]);
});

test("polling a subagent or a command that is still at work is no loop", async () => {
  const w = await world();
  w.settings({ commandTimeoutSecs: 1 });
  const polls = (job) => Array.from({ length: 10 }, () => call("wait", job, "--timeout", "0.05"));
  const ends = calls(["wait", "s1", "--end"], ["wait", "1", "--end"]);
  const run = await w.run(
    byTask({
      Do: [bash("sleep 600"), ...polls("1"), call(...background("Think")), ...polls("s1"), ends, done()],
      Think: [never],
    }),
  );
  const last = requestsOf(run, "Do").at(-1);
  expect(last.results.filter((text) => /^(still running|s1 is still working)/.test(text))).toHaveLength(21);
  expect([run.status, heard(last).includes("the same call")]).toEqual([0, false]);
});
