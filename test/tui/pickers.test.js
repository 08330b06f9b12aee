// Finding one's way among sessions, prompts and messages, in the real terminal.
import { expect, test } from "vitest";
import { call, say, world } from "../support/index.js";
import { installAgent, report, steps } from "../support/scripted-agent.js";
import { filesOf, keys, open, ui } from "./harness.js";

const writes = (name) => [call("write", name, "text\n"), say(`Write ${name}`)];

test("labels outlast a fork of an earlier prompt, and -r finds either session", async () => {
  const { w, t } = await ui([...writes("b.txt"), ...writes("c.txt"), call("ls"), say("Looked."), say("Again.")]);
  t.type("first\rsecond\r");
  await t.settles("Proposal 2 files");
  const [original] = w.proposals();
  t.send("/tree");
  await t.sees(/● first.*\n.*▸ ● second[\s\S]*┄\n *Write c\.txt/);
  t.type(keys.up, keys.tab);
  await t.sees("Label this prompt");
  t.send("safe");
  await t.sees("▸ ● #safe first");
  t.type("#");
  await t.loses("● second");
  t.type(keys.esc, "/fork\r");
  await t.sees("Fork the session");
  t.type(keys.up, keys.enter);
  await t.settles(/This is the fork[\s\S]*─\n› second\n[\s\S]*Proposal 1 file/);
  t.type(keys.ctrl("u"), "zebra\r");
  await t.settles("Looked.");
  const { said, result } = w.gateway.requests.at(-1);
  expect(said).not.toContain("second");
  expect([result.includes("b.txt"), result.includes("c.txt")]).toEqual([true, false]);
  expect(filesOf(w, original)).toEqual(["b.txt", "c.txt"]);
  t.send("/proposals");
  // The fork lacks c.txt, so it has not taken the original's place.
  await t.sees("2 to land");
  t.type(keys.end, "d");
  await t.sees(/not\s+in\s+your\s+checkout/);
  t.type(keys.esc);
  await t.sees("d drop");
  t.type("q");
  await t.loses("d drop");
  t.send("/q");
  await t.exited;

  const again = open(w, ["-r", "--no-network"]);
  await again.sees(/▸ fork: first +◆ proposal +2 prompts +(just now|\d+ min ago)\n +first +◆ proposal +2 prompts/);
  again.type("zebra");
  await again.waitFor(() => again.text().match(/2 prompts/g).length === 1);
  again.type(keys.enter);
  await again.settles("Looked.");
  again.send("/tree");
  await again.sees(/● #safe first.*\n.*├─○ second.*left behind.*\n.*▸ ● zebra/);

  for (const args of [["-r"], ["agent", "--resume"], ["-p", "Go", "--resume", "--json"]]) {
    const { status, stdout, stderr } = await w.proffer(args);
    expect([status, stdout + stderr]).toEqual([2, expect.stringContaining("--resume needs a session's ID")]);
  }
  const left = open(w, ["agent", "Go on", "--resume"]);
  await left.sees("Resume a session");
  left.type(keys.esc);
  expect([await left.exited, w.gateway.requests.length]).toEqual([0, 6]);
});

test("/copy takes any message or code block, and /compact takes instructions", async () => {
  const answer = "Run this:\n\n- first\n  ```sh\n  make all\n  make test\n  ```";
  const { w, t } = await ui([say(answer), say("The last word.\x1b[201~"), say("THE SUMMARY")]);
  t.type("one\rtwo\r");
  await t.settles("The last word.");
  for (const [filter, text, kind] of [
    ["sh code", "make all\nmake test", "code block"],
    ["prompt two", "two", "prompt"],
    ["last word", "The last word.\\x1b[201~", "answer"],
  ]) {
    t.send("/copy");
    await t.sees(/└ make all +sh code +2 lines/);
    t.send(filter);
    await t.sees(`Sent the ${kind} `);
    expect(t.output).toContain(`\x1b]52;c;${btoa(text)}\x07`);
  }
  t.send("/compact keep the make targets");
  await t.settles("now sees a summary");
  expect(w.gateway.requests[2].said.at(-1)).toContain("keep the make targets");
});

test("with another agent, a fork goes back and !! stays untold, and /compact is refused", async () => {
  const w = await world();
  const t = open(w, ["agent", "--with", installAgent(w)]);
  await t.sees("◇");
  for (const name of ["b.txt", "c.txt"]) t.send(steps([{ write: name, text: "x" }, report(`Add ${name}`)]));
  t.type("!!echo UNTOLD\r/compact briefly\r");
  await t.settles(/summarises its conversation by itself[\s\S]*Proposal 2 files/);
  t.send("/fork");
  await t.sees("Fork the session");
  t.type(keys.up, keys.enter);
  await t.settles(/This is the fork[\s\S]*Proposal 1 file/);
  t.type(keys.ctrl("c"), "/q\r");
  expect(await t.exited).toBe(0);
  const stored = w.sh(`cat '${w.data}'/agent-sessions/*/*.jsonl`);
  expect([stored.includes("Add b.txt"), stored.includes("UNTOLD")]).toEqual([true, false]);
});
