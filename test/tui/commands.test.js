import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { slashCommands } from "../../src/tui/commands.ts";
import { actions } from "../../src/tui/input/bindings.ts";
import { call, done, gateway, projectRoot, say, world } from "../support/index.js";
import { filesOf, keys, open, ui } from "./harness.js";

const writes = (name) => [call("write", name, `${name} content\n`), done(`Write ${name}`)];
const sessionsOf = async (w) => JSON.parse((await w.proffer(["agent", "sessions", "list", "--json"])).stdout);

describe("/apply", () => {
  test("a later proposal holds only what came after the apply", async () => {
    const { w, t } = await ui([...writes("b.txt"), ...writes("c.txt")]);
    t.type("one\r/apply\rtwo\r");
    await t.settles(/Proposal 1 file .* c\.txt/);
    expect([w.exists("b.txt"), w.exists("c.txt")]).toEqual([true, false]);
    expect(w.proposals().map((ref) => filesOf(w, ref))).toEqual([["b.txt"], ["c.txt"]]);
  });

  test("so it does when the proposal came with a resumed session", async () => {
    const w = await world();
    await w.run(writes("b.txt"));
    w.gateway.script = writes("c.txt");
    const t = open(w, ["agent", "--continue"]);
    await t.settles(/› Do the task[\s\S]*Proposal 1 file .* b\.txt/);
    t.type("/apply\rtwo\r");
    await t.settles(/Proposal 1 file .* c\.txt/);
    expect(w.exists("b.txt")).toBe(true);
  });

  test("a refusal names the file, and --3way then merges", async () => {
    const { w, t } = await ui([call("replace", "a.txt", "1", "one"), done()], {
      files: { "a.txt": "1\n2\n3\n4\n5\n" },
    });
    t.send("Go");
    await t.settles("Proposal");
    w.write({ "a.txt": "1\n2\n3\n4\nfive\n" });
    t.send("/apply");
    await t.settles(/✗ [\s\S]*a\.txt[\s\S]*\/apply --3way/);
    t.send("/apply --3way");
    await t.settles("Merged with your edits: a.txt.");
    expect(w.read("a.txt")).toBe("one\n2\n3\n4\nfive\n");
  });
});

describe("sessions", () => {
  test("/tree rewinds the conversation and the files, and what it left can be returned to", async () => {
    const { w, t } = await ui([...writes("b.txt"), ...writes("c.txt"), call("ls"), say("Looked.")]);
    t.type("first\rsecond\r");
    await t.settles("Proposal 2 files");
    t.send("/tree");
    await t.sees("Go back to a prompt");
    t.type(keys.enter);
    await t.settles(/Went back[\s\S]*─\n› second\n[\s\S]*Proposal 1 file/);
    t.type(keys.ctrl("u"), "third\r");
    await t.settles("Looked.");
    const { said, result } = w.gateway.requests.at(-1);
    expect(said).toEqual(["first", expect.stringMatching(/message so far[\s\S]*Write b\.txt/), "third"]);
    expect(result).toContain("b.txt");
    expect(result).not.toContain("c.txt");
    t.send("/tree");
    await t.sees("├─○ second");
    t.send("second");
    await t.settles("Proposal 2 files");
    expect(t.text()).not.toContain("third");
    expect(w.git("log", "-1", "--format=%s", w.proposals()[0])).toBe("Write c.txt");
    expect(filesOf(w, w.proposals()[0])).toEqual(["b.txt", "c.txt"]);
  });

  test("/name, /new, /sessions and /fork", async () => {
    const { w, t } = await ui([...writes("b.txt"), say("Fresh."), say("Forked.")]);
    t.send("first");
    await t.settles("Proposal");
    t.send("/name The b work");
    await t.waitFor(() => t.title === "The b work");
    t.type("/new\rother\r");
    await t.settles(/Fresh\.[\s\S]*No changes yet/);
    expect(w.gateway.requests.at(-1).said).toEqual(["other"]);
    t.send("/sessions");
    await t.sees("Resume a session");
    t.send("b work");
    await t.settles(/› first[\s\S]*Resumed session[\s\S]*Proposal 1 file/);
    t.send("/fork");
    await t.sees("Fork the session");
    t.type("\rmore\r");
    await t.settles("Forked.");
    expect(w.gateway.requests.at(-1).said).toEqual(expect.arrayContaining(["first", "more"]));
    expect((await sessionsOf(w)).map(({ title }) => title).sort()).toEqual(["The b work", "The b work", "other"]);
  });

  test("/clear keeps the context, and /compact summarises it", async () => {
    const { w, t } = await ui([say("Answer one."), say("Answer two."), say("THE SUMMARY"), say("Answer three.")]);
    t.send("one");
    await t.settles("Answer one.");
    t.type("/clear\rtwo\r");
    await t.settles("Answer two.");
    expect(t.text()).not.toContain("Answer one.");
    expect(w.gateway.requests[1].raw).toContain("Answer one.");
    t.type("/compact\rthree\r");
    await t.settles("Answer three.");
    expect(t.text()).toMatch(/summar/i);
    expect(w.gateway.requests[3].raw).toContain("THE SUMMARY");
    expect(w.gateway.requests[3].raw).not.toContain("Answer one.");
  });

  test("/copy, /export, /usage and /tools", async () => {
    const { w, t } = await ui([call("read", "missing"), say("Copy **me**", { usage: { input: 1000, output: 234 } })]);
    t.send("Go");
    await t.settles("Copy me");
    t.send("/copy");
    await t.sees("Copy a message");
    t.type(keys.enter);
    await t.sees("clipboard");
    expect(t.output).toContain(`\x1b]52;c;${btoa("Copy **me**")}\x07`);
    t.send("/export ~/page.html");
    await t.sees("Wrote ");
    expect(w.read(join(w.home, "page.html"))).toContain("Copy **me**");
    t.send("/export a.txt");
    await t.sees("Cannot write");
    expect(w.read("a.txt")).toBe("one\n");
    t.send("/usage");
    await t.sees(/output +244[\s\S]*2 turns\nscripted +2/);
    t.type(keys.esc, "/tools\r");
    await t.sees("read missing (failed)");
  });

  test("Up finds the prompts of an earlier start, and a draft that was left", async () => {
    const { w, t } = await ui([say("Yes.")]);
    t.send("sent before");
    await t.settles("Yes.");
    t.type("a draft", keys.ctrl("c"), keys.ctrl("c"));
    await t.exited;
    const again = open(w);
    await again.sees("Describe a task");
    again.type(keys.up);
    await again.sees("› a draft");
    again.type(keys.up);
    await again.sees("› sent before");
  });
});

test("/model and /endpoint change who answers, and the conversation and the changes go on", async () => {
  const models = [{ id: "scripted" }, { id: "bigger", context_length: 200_000 }];
  const { w, t } = await ui([...writes("b.txt"), say("From bigger.")], { gateway: { models } });
  const other = await gateway(writes("c.txt"));
  t.send("one");
  await t.settles("Proposal");
  t.send("/model");
  await t.sees(/bigger +\S+ +200k/);
  t.type(keys.tab, keys.enter, "two\r");
  await t.settles("From bigger.");
  expect(w.gateway.requests.at(-1).body.model).toBe("bigger");
  const closed = await gateway();
  closed.close();
  t.send(`/endpoint ${closed.url}`);
  await t.sees("The endpoint stays as it was.");
  t.send(`/endpoint ${other.url}/`);
  await t.sees("It offers 1 model.");
  t.send("three");
  await t.settles("Proposal 2 files");
  expect(other.requests[0].said).toEqual(expect.arrayContaining(["one", "two", "three"]));
});

test("a command that cannot be carried out says why, and nothing goes to the model", async () => {
  const { w, t } = await ui([], { terminal: { rows: 90 } });
  const answers = {
    "/nonsense": "There is no command /nonsense.",
    "/name ": "/name needs TITLE.",
    "/clear all": "/clear takes no words.",
    "/diff": "There is no proposal yet.",
    "/apply now": "/apply takes only",
    "/fork": "Nothing of this session is stored.",
    "/tree": "There is no earlier prompt",
    "/copy": "There is no answer to copy",
    "/compact": "There is nothing to summarise",
    "/sessions": "There are no sessions for project repo.",
    "/sessions zzz": '"zzz" is not a session.',
    "/endpoint ftp://x": "must be a URL that starts with http",
    "!": "There is no command after the !.",
  };
  for (const [line, answer] of Object.entries(answers)) {
    t.send(line);
    await t.sees(answer);
  }
  t.send("/help");
  await t.sees(/\/exit, \/quit, \/q[\s\S]*Ctrl\+G/);
  t.type("q", "/q\r");
  expect(await t.exited).toBe(0);
  expect(w.gateway.requests).toEqual([]);
  expect(await sessionsOf(w)).toEqual([]);
});

test("docs/guides/ui.md names every command and every action", () => {
  const page = readFileSync(join(projectRoot, "docs/guides/ui.md"), "utf8");
  const names = [
    ...slashCommands.map(({ name }) => `\`/${name}`),
    ...Object.keys(actions).map((name) => `\`${name}\``),
  ];
  expect(names.filter((name) => !page.includes(name))).toEqual([]);
});

test("leaving names the proposal of a session that was left with /new", async () => {
  const { w, t } = await ui(writes("b.txt"));
  t.send("Go");
  await t.settles("Proposal 1 file");
  t.send("/new");
  await t.settles("This is a new session.");
  t.send("/q");
  expect([await t.exited, t.text().trim()]).toEqual([0, `earlier:  ${w.proposals()[0]}`]);
});
