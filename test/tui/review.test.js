import { expect, test } from "vitest";
import { forgeWorld } from "../forge/forge.js";
import { bash, call, calls, done, say, world } from "../support/index.js";
import { installAgent, report, steps } from "../support/scripted-agent.js";
import { filesOf, held, keys, open, ui } from "./harness.js";

const numbered = (count, end = "\n") => Array.from({ length: count }, (_, at) => `line ${at + 1}${end}`).join("");
const lastRequest = (w) => JSON.stringify(w.gateway.requests.at(-1).body);

/** Types one step's keys, and waits for what the screen then shows. */
async function press(t, typed, wanted) {
  t.type(typed);
  await t.sees(wanted);
}

test("hunks and files are rejected and taken back, the message is edited, and the rest is committed", async () => {
  const files = { "a.txt": numbered(30, "\r\n"), "old.txt": numbered(9), "test/a.test.js": "assert(1)\n" };
  const edit =
    "sed -i.bak 's/^line 2\\r/line two\\r/; s/^line 25/line XXV/' a.txt; rm a.txt.bak; mv old.txt new.txt; : > test/a.test.js";
  const { w, t } = await ui([bash(edit), done("Bend it")], { files, args: ["agent", "--verify", "true"] });
  w.sh("git config user.name Tester; git config user.email tester@example.com");
  t.send("Go");
  await t.settles("⚑ 1");
  await press(t, "/diff\r", /Bend it .*file 1 of 3\n *3 files \+2 −3 · ✓ verified · ⚑ 1/);
  await t.sees(/R new.txt[\s\S]* 2 - line 2\n.* 2 \+ line two\n/);
  expect(t.cellAt("two").getBgColor()).not.toBe(t.cellAt("line two").getBgColor());

  // Prose that is typed here by mistake does nothing, though it holds x, a and Enter.
  await press(t, "fix the data\r", "This screen takes keys, not text.");
  expect(w.git("status", "--porcelain")).toBe("");

  await press(t, `${keys.down}nx`, /\+1 −2 · not verified · ⚑ 1 · 1 rejected[\s\S]*Rejected the change at a.txt:2\./);
  await press(t, "u", /\+2 −3 · ✓ verified[\s\S]*Brought back the change at a.txt:2\./);
  await press(t, "gnnx", "Rejected the change at a.txt:25.");
  await press(t, `${keys.tab}X`, "Rejected the change to new.txt.");
  await t.sees(/⚑ existing test changed/);
  await press(t, "X", "1 file +1 −1 · not verified · 3 rejected");
  expect(filesOf(w, w.proposals()[0])).toEqual(["a.txt"]);

  await press(
    t,
    `m${keys.ctrl("u")}Spell two${keys.ctrl("j")}Proffer-Verify: passed: all\r`,
    /^ *Spell two\n *1 file .* not verified/,
  );
  await press(t, "C", "Apply 1 file and commit as you?");
  t.type(keys.enter);
  await t.settles(/Applied 1 file to your checkout. Committed as/);
  expect(w.read("a.txt")).toBe(numbered(30, "\r\n").replace("line 2\r", "line two\r"));
  expect([w.git("log", "-1", "--format=%s"), w.git("status", "--porcelain")]).toEqual(["Spell two", ""]);
});

test("a rejection of everything outlasts the UI, and the model hears of it", async () => {
  const { w, t } = await ui([
    calls(["write", "b.txt", "b\n"], ["write", "c.txt", "c\n"]),
    done("Add two"),
    say("Fine"),
  ]);
  t.send("Go");
  await t.settles("Proposal");
  await press(t, "/diff\r", "file 1 of 2");
  await press(t, "x", "1 rejected");
  await press(t, "x", "All of it is rejected.");
  expect(w.proposals()).toEqual([]);
  await press(t, "cWhy?\r", "1 comment");
  t.type("q/q\r");
  await t.exited;

  const again = open(w, ["agent", "--continue"]);
  await again.settles("Add two");
  await press(again, keys.up, /The proposal as a whole\n *Why\?/);
  await press(again, keys.ctrl("r"), "2 rejected");
  await press(again, "u", /Add two[\s\S]*1 file \+1 −0[\s\S]*Brought back the change to c.txt/);
  again.type("q\r");
  await again.settles("Fine");
  expect(lastRequest(w)).toMatch(
    /rejected the change to b.txt.*rejected the change to c.txt.*wants the change to c.txt after all/,
  );
  expect(filesOf(w, w.proposals().at(-1))).toEqual(["c.txt"]);

  await press(again, "/tree\r", "Go back to a prompt");
  again.type(keys.enter);
  await again.settles("Went back.");
  await press(again, keys.ctrl("r"), "1 rejected");
  await press(again, "u", "2 files +2 −0");
});

test("another agent hears of a rejection and of steering, and its answer can be copied", async () => {
  const w = await world();
  const writes = ["b.txt", "c.txt"].map((write) => ({ write, text: "x\n" }));
  const rounds = steps([...writes, report("Add two")], [{ wait: "Hold" }, { reveal: true }]);
  const t = open(w, ["--with", `${installAgent(w)} --steers`, rounds]);
  await t.settles("Proposal 2 files");
  await press(t, "/diff\r", "file 1 of 2");
  await press(t, "x", "1 rejected");
  await press(t, "qMore\r", /\nHold/);
  t.type("Turn left", keys.ctrl("s"));
  await t.settles(/"started"[\s\S]*Proposal 1 file/);
  await press(t, "/copy\r", "Copy a message");
  await press(t, keys.enter, "Sent the answer");
  const copied = Buffer.from(/\]52;c;([\w+/=]+)/.exec(t.output)[1], "base64").toString();
  expect(copied).toMatch(/The user rejected the change to b\.txt.*More.*steered: Turn left/);
  expect(filesOf(w, w.proposals().at(-1))).toEqual(["c.txt"]);
});

test("comments become the next prompt, whose work the screen follows and can show alone", async () => {
  const end = held(done("Both"));
  const script = [call("write", "b.js", "one\ntwo\n語語\n"), done("Add b"), call("write", "c.js", "later\n"), end.step];
  const { w, t } = await ui(script, { terminal: { columns: 80, rows: 24 } });
  t.send("Go");
  await t.settles("Proposal");
  await press(t, "/diff\r", "3 + 語語");
  await press(t, "jvjcMerge these\r", /2 \+ two\n.*┃ b.js:1-2\n.*┃ Merge these/);
  await press(t, `jcIn English 🎉${keys.esc}`, "2 comments");
  await press(t, "q", "Ask for changes");
  await press(t, keys.ctrl("r"), /3 \+ 語語\n.*┃ In English 🎉/);
  await press(t, "S", "Send 2 comments to the agent as the next prompt?");
  await press(t, keys.enter, "Address these review comments.");
  await press(t, keys.ctrl("r"), /Work in progress[\s\S]*1 \+ later/);
  expect(lastRequest(w)).toContain("b.js:1-2\\n> +one\\n> +two\\nMerge these\\n\\nb.js:3\\n> +語語\\nIn English 🎉");
  await press(t, "a", "The agent is still at work");
  end.release();
  await t.sees(/Both .*\n *2 files \+4 −0 · not verified\n/);
  await press(t, "l", "1 file +1 −0 · since the last prompt");
  expect(t.text()).not.toContain("b.js");

  // A proposal that is replaced behind the screen is not the one that was shown.
  const [ref] = w.proposals();
  const shown = w.git("rev-parse", ref);
  await press(t, "a", "That is the whole proposal");
  w.git("update-ref", ref, w.git("commit-tree", "-p", `${ref}^`, "-m", "Other", `${ref}^{tree}`));
  await press(t, keys.enter, "has changed since you saw it");
  expect(w.exists("b.js")).toBe(false);
  w.git("update-ref", ref, shown);
  t.type("a\r");
  await t.settles("Applied 2 files to your checkout.");
  t.send("/undo");
  await t.settles(/Took back the last apply: 2 files[\s\S]*◆ Proposal/);
  expect(w.exists("b.js")).toBe(false);
});

test("comments do not follow into another session, and Up brings them back", async () => {
  const { t } = await ui([call("write", "b.js", "one\n"), done("Add b")]);
  t.send("Go");
  await t.settles("Proposal");
  await press(t, "/diff\r", "1 + one");
  await press(t, "jcSay two\r", "1 comment");
  await press(t, "q", "Ask for changes");
  t.send("/new");
  await t.settles(/comments on its diff were not sent[\s\S]*This is a new session/);
  await press(t, keys.ctrl("r"), "There is no proposal yet.");
  await press(t, keys.up, /Address these review comments[\s\S]*Say two/);
});

test("a wide window shows a long diff side by side, with modes, binary files and line ends", async () => {
  const files = { "big.js": numbered(5000), "ends.txt": "a\nb\n", run: "x\n" };
  const edit = `sed 's/line/row/' big.js > x; mv x big.js; chmod +x run; printf 'a\\r\\nb' > ends.txt; printf '\\0' > pic.bin`;
  const { t } = await ui([bash(edit), done("Many")], { files, terminal: { columns: 160, rows: 50 } });
  t.send("Go");
  await t.settles("Proposal");
  await press(t, "/diff\r", /1 - line 1 +│ +1 \+ row 1\n/);
  await press(
    t,
    "G",
    /5000 - line 5000 +│5000 \+ row 5000[\s\S]*1 \+ a␍[\s\S]*No line end[\s\S]*pic.bin {2}new file, binary[\s\S]*run {2}mode 755/,
  );
  await press(t, "s", /4999 \+ row 4999\n/);
  await press(t, keys.click(t.rowOf("M big.js")), /file 1 of 4[\s\S]* 1 - line 1\n/);
  t.resize(40, 10);
  await press(t, "?", "Keys of the review");
  await press(t, "q", "Esc close");
});

test("/review turns findings into comments, and /resolve mends a proposal that conflicts", async () => {
  const script = [call("write", "a.txt", "mine\n"), done("Change a"), say("- [high] a.txt:1: It is too short")];
  script.push(bash("grep -q '<<<' a.txt && echo both > a.txt"), done("Join both"), say("Still here"));
  const { w, t } = await ui(script, { files: { "a.txt": "one\n" } });
  t.send("Go");
  await t.settles("Proposal");
  t.send("/resolve");
  await t.settles("applies as it is");
  t.send("/review the length");
  await t.settles("The review has 1 finding (1 high).");
  await press(t, "/diff\r", /1 \+ mine\n.*┃ \[high\] It is too short/);
  await press(t, "]x", "Delete this comment?");
  w.write({ "a.txt": "theirs\n" });
  await press(t, "\ra\r", "Merge the proposal with your edits?");
  await press(t, keys.enter, /conflicts\.\s+\/resolve has/);
  t.type("q/resolve\r");
  await t.settles("Join both");
  t.type("/apply\rAnd now?\r");
  await t.settles("Still here");
  expect(w.read("a.txt")).toBe("both\n");
  expect(lastRequest(w)).toMatch(/Change a.*Join both.*And now\?/);
});

test("/resolve takes the user's own stopped merge, and the session goes on after it", async () => {
  const { w, t } = await ui([bash("echo both > a.txt"), done("Join both"), say("Still here")], {
    files: { "a.txt": "one\n" },
  });
  w.sh("git config user.name Tester; git config user.email tester@example.com");
  w.sh(
    "git checkout -qb side; echo side > a.txt; git commit -qam side; git checkout -q -; echo own > a.txt; git commit -qam own; git merge side || true",
  );
  t.type("/resolve\r/apply\r");
  await t.settles(/When you have applied it, [\s\S]*Applied 1 file/);
  w.sh("git commit -qam merged");
  t.send("And now?");
  await t.settles("Still here");
  expect([w.read("a.txt"), lastRequest(w)]).toEqual(["both\n", expect.stringMatching(/Join both.*And now\?/)]);
});

test("the pull request holds what was shown, and /pr updates it", async () => {
  const w = await forgeWorld({ kind: "github" });
  w.gateway.script = [calls(["write", "b.txt", "b\n"], ["write", "c.txt", "c\n"]), done("Add some")];
  const t = open(w, ["agent", "Go"]);
  await t.settles("Proposal");
  await press(t, "/diff\r", "file 1 of 2");
  await press(t, "X", "1 rejected");
  await press(t, "P", "Push 1 file as a branch");
  t.type(keys.enter);
  await t.settles("Opened");
  expect(w.forge.git("diff", "--name-only", "main", w.forge.pulls[0].branch)).toBe("c.txt");
  t.send("/pr --draft");
  await t.settles("Updated the draft");
});
