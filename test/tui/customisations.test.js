import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, done, say } from "../support/index.js";
import { held, keys, ui } from "./harness.js";

test("skills and templates are completed and expanded, and /reload finds new ones", async () => {
  const files = { ".proffer/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies code\n---\nSKILL BODY\n" };
  const { w, t } = await ui([say("Tidied."), say("Greeted.")], { files });
  t.type("/tid");
  await t.sees(/\/skill:tidy .* Tidies code/);
  t.type(keys.tab, "now\r");
  await t.settles("Tidied.");
  expect(w.gateway.requests[0].said[0]).toMatch(/SKILL BODY[\s\S]*now/);
  w.write({ ".proffer/prompts/greet.md": "Say hello to $1.\n", "AGENTS.md": "NEW RULE\n" });
  t.send("/reload");
  await t.settles("1 template");
  t.send("/greet world");
  await t.sees("Greeted.");
  expect(w.gateway.requests[1].said.slice(-3)).toEqual([
    expect.stringContaining("NEW RULE"),
    "Say hello to world.",
    expect.stringContaining(".proffer/prompts/greet.md"),
  ]);
});

test("an extension's question is asked, Enter alone says no, and what it prints stays in the transcript", async () => {
  const { w, t } = await ui([bash("touch no.txt"), bash("touch yes.txt"), done()], { terminal: { rows: 50 } });
  const gate = `export default (proffer) => proffer.gate(async (args, { confirm }) => {
    console.log("gate was here");
    process.stdout.write("\\x1b[2Jon stdout");
    process.stderr.write("\\x1b[2Jon stderr");
    return (await confirm("Run " + args.at(-1) + "?")) ? undefined : "The user said no.";
  });`;
  w.write({ [join(w.data, "extensions", "gate.js")]: gate });
  t.send("Go");
  await t.sees("Run touch no.txt?");
  t.type(keys.enter);
  await t.sees("Run touch yes.txt?");
  t.send("y");
  await t.settles(/Proposal 1 file .* yes\.txt/);
  expect(t.text()).toMatch(/· gate was here\s+· \\x1b\[2Jon stdout\s+· \\x1b\[2Jon stderr/);
  expect(t.output).not.toContain("\x1b[2Jon std");
});

test("the task list and what subagents do are in view while they last", async () => {
  const child = held(say("Child's report.", { usage: { input: 1, output: 500 } }));
  const { t } = await ui([
    call("tasks", "[x] Read the code", "[>] Ask a subagent", "[ ] Report"),
    call("delegate", "Look around"),
    call("read", "a.txt"),
    child.step,
    call("tasks", "[x] Read the code", "[x] Ask a subagent", "[x] Report"),
    say("All over."),
  ]);
  t.send("Go");
  await t.sees(/✓ Read the code +1 of 3 tasks\n▸ Ask a subagent\n○ Report[\s\S]*↳ worker 1 read a\.txt/);
  child.release();
  await t.settles("All over.");
  expect(t.text()).not.toMatch(/↳|of 3 tasks/);
  expect(t.lines().at(-1)).toContain("↓550");
});

test("a command of the user's that is typed in one go is not taken for a built-in one that it is part of", async () => {
  const { w, t } = await ui([say("Answered.")], { files: { ".proffer/prompts/ex.md": "Give an example.\n" } });
  t.send("/ex");
  await t.settles("Answered.");
  expect(w.gateway.requests[0].said[0]).toBe("Give an example.");
});

test("an extension asks for a choice and a text, shows a status line, and cleans up before a reload and at the end", async () => {
  const { w, t } = await ui([say("Answered.")]);
  const log = join(w.dir, "closed");
  const extension = `import { appendFileSync } from "node:fs";
    export default (proffer) => {
      proffer.onClose(() => appendFileSync(${JSON.stringify(log)}, "x"));
      proffer.beforePrompt(async (_, { select, input }) => {
        const said = (await select("Which stage?", ["testing", "live"])) + " for " + (await input("Which ticket?"));
        proffer.status("stage: " + said);
        return said;
      });
    };`;
  w.write({ [join(w.data, "extensions", "stage.js")]: extension, [log]: "" });
  t.send("Go");
  await t.sees("Which stage?");
  t.type(keys.down, keys.enter);
  await t.sees("Which ticket?");
  t.send("T-7");
  await t.settles("Answered.");
  expect(w.gateway.requests[0].said).toContain("live for T-7");
  expect(t.lines().at(-1)).toContain("stage: live for T-7");
  const before = w.read(log);
  t.send("/reload");
  await t.settles("1 extension");
  expect([t.text().includes("stage:"), w.read(log)]).toEqual([false, `${before}x`]);
  t.send("/exit");
  expect([await t.exited, w.read(log)]).toEqual([0, `${before}xx`]);
});
