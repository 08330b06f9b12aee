import { expect, test } from "vitest";
import { newState } from "../../src/tui/state.ts";
import { plainText, span, widthOf } from "../../src/tui/text/line.ts";
import { wrapCode } from "../../src/tui/text/wrap-code.ts";
import { footerRow, placeRule } from "../../src/tui/view/footer.ts";
import { bash, call, done, say } from "../support/gateway.js";
import { world } from "../support/index.js";
import { installAgent, report, steps } from "../support/scripted-agent.js";
import { held, keys, open, ui } from "./harness.js";

const [focus, blur] = ["\x1b[I", "\x1b[O"];
const token = `ghp_${"a1".repeat(18)}`;

test("a prompt shows its thinking, a command's lines and diff, and its changes so far", async () => {
  const [second, third] = [held(call("write", "new.txt", "new\n")), held(bash("test -p pipe && echo still-$((1+1))"))];
  const flood = `seq 200000; echo token ${token.slice(0, 9)}''${token.slice(9)}; printf 'half ${token.slice(0, 3)}''${token.slice(3, 15)}'; sleep 60`;
  const thinking = "First the edit.\nThen a second thought.";
  const { t } = await ui(
    [{ thinking, ...bash("mkfifo pipe; sed -i s/two/2/ list.txt") }, second.step, third.step, bash(flood)],
    {
      files: { "list.txt": "one\ntwo\nthree\n" },
    },
  );
  t.send("Work");
  await t.sees(/^± list\.txt \+1 −1\n {2}one\n- two\n\+ 2\n {2}three$/m);
  await t.sees("◈ In progress 1 file +1 −1 · list.txt");
  expect(t.text()).toMatch(/^∴ Thought.* · First the edit\.$/m);
  expect(t.text()).not.toContain("second thought");
  expect(t.cellAt("First the edit").getFgColor()).toBe(245);
  t.type(keys.click(t.rowOf("∴ Thought")));
  await t.sees(/^Then a second thought\.$/m);

  second.release();
  await t.sees("In progress 2 files +2 −1 · list.txt, new.txt");
  third.release();
  // Looking at the files has left the FIFO alone, and the edit is not put down to the next command.
  await t.sees("still-2");
  await t.sees(/^200000\ntoken \[redacted\]\nhalf$/m);
  expect(t.text()).not.toContain("± new.txt");
  expect(t.output).not.toContain(token.slice(0, 12));
  t.type(keys.ctrl("c"));
  await t.settles("◆ Proposal 2 files");
});

test("an edit shows whole lines and all its replacements, a test run its counts, and a report its title", async () => {
  const pairs = held(call("replace", "list.txt", "one", "1", "six", "6"));
  const check = bash(`printf '# tests 2\\n# pass 2\\n# fail 0\\n# skipped 0\\n# todo 0\\n# duration_ms 5\\n'`);
  const report = say("Title: Use digits\nStatus: done\nThree words are digits now.");
  const patch = call("patch", "--- a/list.txt\n+++ b/list.txt\n@@ -1 +1 @@\n-three\n+3\n@@ -9 +9 @@\n-five\n+5\n");
  const { t, w } = await ui([call("replace", "list.txt", "two", "2"), pairs.step, patch, check, report], {
    files: { "list.txt": "one\nnumber two here\nthree\nfour\nfive\nsix\n" },
  });
  t.send("Work");
  await t.sees(/^✓ replace list\.txt +line 2.*\n {2}one\n- number two here\n\+ number 2 here\n {2}three$/m);
  pairs.release();
  await t.settles("◆ Proposal");
  expect(t.text()).toMatch(/^✓ patch list\.txt.*\n- three\n\+ 3\n⋮\n- five\n\+ 5$/m);
  expect(t.text()).toMatch(/^# tests 2\n# pass 2\n# fail 0\n\nUse digits\n\nThree words are digits now\.$/m);
  t.send("/exit");
  await t.exited;
  await open(w, ["agent", "--continue"]).sees(/^- one\n\+ 1\n⋮\n- six\n\+ 6$/m);
});

test("!CMD and --verify show their lines live, and a job under a debugger outlives a look at the files", async () => {
  const traced = [
    "#include <sys/ptrace.h>",
    "#include <unistd.h>",
    "int main(void) { if (!fork()) ptrace(0, 0, 0, 0); sleep(60); }",
  ].join("\n");
  const start =
    "cc -x c -include sys/types.h -o $TMPDIR/traced traced.c && { $TMPDIR/traced & echo $! >$TMPDIR/pid; sleep 0.3; }";
  const { t } = await ui([bash(start), bash("kill -0 $(cat $TMPDIR/pid) && echo alive-$((1+1)) | tee b.txt"), done()], {
    files: { "traced.c": traced },
    args: ["agent", "--verify", "echo checking-$((2+2)); sleep 60"],
  });
  t.send("!echo mine-$((1+2)) | tee mine.txt; sleep 60");
  await t.sees(/^mine-3$/m);
  t.type(keys.ctrl("c"));
  await t.settles(/^± mine\.txt \+1 −0 · new file\n\+ mine-3$/m);
  t.send("Work");
  await t.sees(/^checking-4$/m);
  expect(t.text()).toContain("alive-2");
  t.type(keys.ctrl("c"));
  await t.settles("Cancelled");
});

test("a check that was interrupted is not said to fail, and its first real failure is repaired", async () => {
  const check = "test -e ~/seen || { touch ~/seen; echo waiting-$((1+1)); sleep 60; }; test -e c.txt";
  const script = [call("write", "b.txt", "b\n"), done(), say("Yes."), call("write", "c.txt", "c\n"), done()];
  const { t } = await ui(script, { args: ["agent", "--verify", check] });
  t.send("Work");
  await t.sees(/^waiting-2$/m);
  t.type(keys.esc);
  await t.settles("◆ Proposal 1 file +1 −0 · verify was stopped");
  t.send("Is it done?");
  await t.settles("◆ Proposal 2 files +2 −0 · verified");
});

test("a subagent's changes are counted once they are merged", async () => {
  const last = held(done());
  const { t } = await ui([call("delegate", "Add b"), call("write", "b.txt", "b\n"), done(), last.step]);
  t.send("Work");
  await t.sees("◈ In progress 1 file +1 −0 · b.txt");
  last.release();
  await t.settles("◆ Proposal 1 file");
});

test("another agent's commands show their lines and their diff", async () => {
  const w = await world();
  const t = open(w, [
    "agent",
    "--with",
    installAgent(w),
    steps([{ run: "echo made >made.txt" }, { stream: "early line\n" }, report("Done")]),
  ]);
  await t.sees(/^early line$/m);
  await t.sees(/^± made\.txt \+1 −0 · new file\n\+ made$/m);
  await t.sees("In progress 1 file");
});

test("a plain run prints no live output", async () => {
  const w = await world();
  const { stdout } = await w.run([bash("echo one >b.txt; echo two; sleep 0.3"), done()], ["--json"]);
  expect(stdout).toContain('"type":"tool_finish"');
  expect(stdout).not.toMatch(/"type":"(tool_output|changes)"/);
});

test("the terminal notifies of an end and of a question, but only while it is not watched", async () => {
  const { t, w } = await ui(
    [say("Watched"), say("**Fix it; well**\nMore"), call("ask", "Which one?", "This", "That"), say("Quiet")],
    {
      terminal: { env: { TERM_PROGRAM: "ghostty" } },
    },
  );
  const notices = [];
  t.emulator.parser.registerOscHandler(777, (data) => notices.push(data) > 0);
  expect(t.emulator.modes.sendFocusMode).toBe(true);
  t.type(focus, "One\r");
  await t.settles("Watched");
  t.type("Two\r", blur);
  await t.settles("More");
  t.send("Three");
  await t.sees("The model asks");
  t.type(focus, "This\r");
  await t.settles("Quiet");
  expect(notices.map((notice) => notice.replace(/in \S+?;/, "in P;"))).toEqual([
    "notify;proffer in P;Done: Fix it, well",
    "notify;proffer in P;A question waits: Which one?",
  ]);

  let bells = 0;
  t.emulator.onBell(() => bells++);
  for (const [notify, rung] of [
    ["off", 0],
    ["bell", 1],
  ]) {
    w.settings({ notify });
    w.gateway.script = [say(`Now ${notify}`)];
    t.type("/reload\r", "Again\r", blur);
    await t.settles(`Now ${notify}`);
    await t.waitFor(() => bells === rung);
  }
  expect(notices).toHaveLength(2);
});

test("the first screen names what was loaded, and the footer keeps its figures", async () => {
  const usage = { input: 20_000, output: 500 };
  const { t, w } = await ui(
    [say("First", { usage }), say("Second", { usage: { ...usage, input: 30_000 } }), say("A summary.", { usage })],
    {
      files: {
        "AGENTS.md": "Be brief.\n",
        ".claude/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ships\n---\nShip.\n",
      },
      settings: { thinking: "high", contextWindow: 100_000, mcpServers: { docs: { command: "true" } } },
      terminal: { columns: 80, rows: 24 },
    },
  );
  await t.sees(/^Instructions +AGENTS\.md\nSkills +ship\nMCP servers +docs$/m);
  await t.sees(/─ \S+ · main ──$/m);
  w.git("switch", "-qc", "topic");
  t.type(focus);
  await t.sees("· topic ──");
  t.send("One");
  await t.settles(/high.* 21% · ↑20\.0k ↓500 · \S+ tok\/s/);
  t.send("Two");
  await t.settles(/ 31% · ↑50\.0k ↓1\.0k/);
  t.send("/model other-model");
  await t.settles(/other-model.* 31% · ↑50\.0k ↓1\.0k/);
  t.send("/tree");
  await t.sees("Go back");
  t.type(keys.enter);
  await t.settles(/ 21% · ↑50\.0k ↓1\.0k/);
  t.type(keys.ctrl("u"), "/compact\r");
  await t.settles(/ \d% · ↑70\.0k ↓1\.5k/);
  const [figures] = / \d% · ↑70\.0k ↓1\.5k/.exec(t.text());
  t.send("/exit");
  await t.exited;
  await open(w, ["agent", "--continue"]).settles(figures);
});

test("code wraps between words, and a selection holds only the text", async () => {
  const code =
    "const total = items.map((item) => item.price * item.count).reduce((sum, one) => sum + one, 0);\n  done();";
  const { t } = await ui([bash("echo printed"), say(`Prose.\n\n\`\`\`js\n${code}\n\`\`\``)], {
    terminal: { columns: 60 },
  });
  t.send("Show");
  await t.settles("done();");
  const { active } = t.emulator.buffer;
  // This is what xterm.js copies: it drops erased cells, and keeps blanks that were printed.
  const copied = (text) => active.getLine(t.rowOf(text)).translateToString(true);
  expect(["› Show", "Prose.", "const total", "count)", "done();"].map(copied)).toEqual([
    "› Show",
    "Prose.",
    "const total = items.map((item) => item.price *",
    "item.count).reduce((sum, one) => sum + one, 0);",
    "  done();",
  ]);
  expect(active.getLine(t.rowOf("done();")).getCell(59).getBgColor()).toBe(235);

  const rows = (text, width) => wrapCode([span(text.slice(0, 7), "keyword"), span(text.slice(7))], width);
  expect(rows("  first.second(third)", 14).map(plainText)).toEqual(["  first.", "  second(", "  third)"]);
  expect(rows("abcdefghijkl", 5).map(plainText)).toEqual(["abcde", "fghij", "kl"]);
  expect(rows("日本語のテキストです", 7).map(widthOf)).toEqual([6, 6, 6, 2]);
});

test("the footer gives up words before figures as the window narrows", () => {
  const state = newState();
  Object.assign(state.footer, { model: "claude-sonnet-4-5", thinking: "high", tier: "namespace", context: 0.12 });
  Object.assign(state.footer, { input: 48_000, output: 1200, cached: 0.87, speed: 45, cost: 0.31 });
  expect([120, 80, 60].map((width) => plainText(footerRow(state, width)).trimEnd())).toEqual([
    "claude-sonnet-4-5 · thinking high · sandbox namespace · context 12% · ↑48.0k ↓1.2k · cache 87% · 45 tok/s · $0.310",
    "claude-sonnet-4-5 · high · 12% · ↑48.0k ↓1.2k · cache 87% · 45 tok/s · $0.310",
    "claude-sonnet-4-5 · high · 12% · ↑48.0k ↓1.2k · $0.310",
  ]);
  const place = { folder: "~/work/clients/acme/storefront", branch: "main" };
  expect(plainText(placeRule(place, 40))).toBe("──────────── …/acme/storefront · main ──");
});
