import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { byTask, requestsOf } from "../customising/helpers.js";
import { bash, call, calls, done, dummyKey, say, until, world } from "../support/index.js";
import { filesOf, held, keys, open, ui } from "./harness.js";

const never = { hang: true, events: () => [] };
const [altJ, ctrlT, ctrlX] = ["\x1bj", "\x14", "\x18"];
const heard = (w, task) => requestsOf(w.gateway, task).at(-1).said.join("\n");

test("subagents and background commands are watched, steered and stopped, and the agent is told", async () => {
  const [child, parent] = [held(call("write", "child.txt", "child\n")), held(call("wait", "s1"))];
  const server = `(while :; do echo "tick ${dummyKey}"; sleep 0.1; done) & echo $! >$TMPDIR/job`;
  const { w, t } = await ui(
    byTask({
      Lead: [
        calls(["tasks", "[>] Plan it", "[ ] Do it"], ["bash-smart", server], ["delegate", "--background", "Helper"]),
        parent.step,
        bash('kill -0 "$(cat $TMPDIR/job)" && echo alive || echo gone'),
        done("Led"),
      ],
      Helper: [bash("echo looked around"), child.step, bash("echo still going; sleep 600")],
    }),
  );
  t.send("/jobs");
  await t.sees("No subagent is at work");
  t.send("Lead");
  await t.sees("0 of 2 tasks");
  t.type(ctrlT);
  await t.waitFor(() => !t.text().includes("0 of 2 tasks"));
  t.type(ctrlT);
  await t.sees("0 of 2 tasks");

  t.type(altJ);
  await t.sees(/▸ ● job \d+ +\(while[\s\S]*● worker s1 +Helper +\$ echo looked around/);
  t.type("\r");
  await t.sees(/(tick \[redacted\]\n ?){3}/);
  t.type(`${ctrlX}\r`);
  await t.sees("■ stopped");
  t.type(keys.esc);
  await t.sees(/worker s1[\s\S]*Ended\n ?▸ ■ job/);

  t.type("k\r");
  await t.sees(/› Helper[\s\S]*✓ \$ echo looked around\nlooked around/);
  await until(() => requestsOf(w.gateway, "Helper").length === 2);
  t.send("use tabs");
  await t.sees("Sent.");
  child.release();
  await until(() => requestsOf(w.gateway, "Helper").length === 3);
  expect(heard(w, "Helper")).toContain("use tabs");
  await t.sees(/• \$ echo still going; sleep 600\n *still going/);
  parent.release();
  t.type(`${ctrlX}n`);

  // Another UI reaches the same jobs through the session's socket.
  const other = open(w, ["agent"]);
  await other.sees("◇");
  other.send("/proposals");
  await other.sees(/● Lead +wait s1/);
  other.type(`\r${altJ}`);
  await other.sees(/▸ ● worker s1[\s\S]*■ job/);
  other.type("\r");
  await other.sees(/› Helper[\s\S]*› use tabs/);
  other.send("and hurry");
  await t.sees("› and hurry");
  await other.sees("Sent.");
  other.type(`${ctrlX}\r`);
  await t.sees("■ stopped");
  await until(() => w.proposals().length === 1);
  expect(heard(w, "Lead")).toMatch(/user stopped job \d+, `\(while.*user told the subagent worker s1:\nuse tabs/s);
  expect(heard(w, "Lead")).toContain("The user stopped the subagent worker s1.");
  const { results } = requestsOf(w.gateway, "Lead").at(-1);
  expect(`${heard(w, "Lead")}${results}`).toContain("stopped early (the user stopped it); merged: child.txt");
  expect(results.at(-1)).toContain("gone");
  expect(filesOf(w, w.proposals()[0])).toEqual(["child.txt"]);
});

test("the inbox follows runs as they work, and compares, lands, drops and resumes their proposals", async () => {
  const first = held(call("write", "one.txt", "1\n"));
  const { w, t } = await ui(
    byTask({
      "--apply @a.txt $(x)": [bash("echo hello"), first.step, done("Add one")],
      Second: [call("write", "two.txt", "2\n"), never],
      Third: [call("write", "three.txt", "3\n"), done("Add three")],
    }),
    { terminal: { columns: 100, rows: 30 } },
  );
  w.sh("git config user.name Tester && git config user.email tester@example.com");
  t.send("/background --apply @a.txt $(x)");
  await t.sees("in the background.");
  t.send("/proposals");
  await t.sees(/Running\n ?▸ ● --apply @a.txt \$\(x\) +thinking/);
  t.type("\r");
  await t.sees(/› --apply[\s\S]*✓ \$ echo hello/);
  await until(() => w.gateway.requests.length === 2);
  t.send("be brief");
  await t.sees("Sent.");
  first.release();
  await t.sees(/Proposal \w+, after 3 turns/);
  expect(heard(w, "--apply")).toContain("be brief");
  t.type(keys.esc);
  await t.sees(/To land\n ?▸ ◆ Add one +applies +1 file \+1 −0/);
  await t.sees(/It applies cleanly.\s+one\.txt/);
  expect(existsSync(join(w.repo, "one.txt"))).toBe(false);

  const second = w.proffer(["-p", "Second"]);
  await t.sees(/● Second/);
  await until(() => requestsOf(w.gateway, "Second").length === 2);
  t.type("kx\r");
  expect((await second).status).toBe(130);
  await w.proffer(["-p", "Third"]);
  await t.sees(/3 to land[\s\S]*▸ ! Second/);

  t.type("looks bad\r");
  await t.sees("takes keys, not text");
  t.type(`${keys.end}${keys.up}d${keys.esc}`);
  await t.sees("d drop");
  expect(w.proposals()).toHaveLength(3);
  t.type("d\r");
  await t.sees(/2 to land[\s\S]*Dropped/);
  expect(w.proposals()).toHaveLength(2);

  t.type(`kvj\r`);
  await t.sees(/one\.txt[\s\S]*three\.txt/);
  t.type(keys.esc);
  await t.sees("▸ ◆ Add one");
  t.type("C\r");
  await t.sees(/Landed or superseded\n ?▸ ✓ Add one[\s\S]*Committed as/);
  expect(w.git("log", "-1", "--format=%s")).toBe("Add one");
  t.type("ka\r");
  await t.sees("▸ ✓ Add three");
  expect(w.git("status", "--porcelain")).toBe("?? three.txt");
  t.type("g\r");
  await t.sees(/› Third[\s\S]*Resumed session/);
});

test("a background run has the UI's restrictions, outlives it, and says when it ends or cannot start", async () => {
  const w = await world();
  const late = held(calls(["bash-smart", "echo ran >ran.txt"], ["write", "late.txt", "late\n"]));
  w.gateway.script = byTask({
    Quick: [call("write", "planned.txt", "no\n"), say("Forty-two.")],
    Late: [late.step, done("Add late")],
  });
  w.settings({ noRun: true });
  const t = open(w, ["agent"]);
  await t.sees("◇");
  w.settings({});
  t.send("/plan");
  t.send("/background Quick");
  await t.sees(/only\s+reads[\s\S]*“Quick” ended without changes[\s\S]*Forty-two/);
  expect(w.proposals()).toEqual([]);
  t.send("/plan");

  w.write({ ".git/MERGE_HEAD": `${w.git("rev-parse", "HEAD")}\n` });
  t.send("/background Refused");
  await t.sees(/“Refused” did not start.*merge/);
  w.git("merge", "--quit");

  t.type("/background Late\r/exit\r");
  expect(await t.exited).toBe(0);
  const [, id] = /running: +Late\n *proffer agent attach (\w+)/.exec(t.text());
  const { pid } = JSON.parse((await w.proffer(["agent", "status", id, "--json"])).stdout);
  if (process.platform === "linux") expect(readFileSync(`/proc/${pid}/cmdline`, "utf8")).not.toMatch(/Late|dummy/);
  await t.close();
  late.release();
  await w.proffer(["agent", "attach", id]);
  expect(filesOf(w, w.proposals()[0])).toEqual(["late.txt"]);
});
