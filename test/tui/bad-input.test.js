import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, call, say, until, world } from "../support/index.js";
import { filesOf, keys, open, ui } from "./harness.js";

const midWork = () => [call("write", "b.txt", "b\n"), bash("sleep 600")];
async function working(options) {
  const started = await ui(midWork(), options);
  started.t.send("Go");
  await started.t.sees("Running sleep 600");
  return started;
}

describe("the terminal is restored and the proposal saved", () => {
  const endings = {
    "Ctrl+C twice": (t) => t.type(keys.ctrl("c"), keys.ctrl("c")),
    "/quit": (t) => t.send("/quit"),
    SIGTERM: (t) => t.child.kill("SIGTERM"),
    SIGHUP: (t) => t.child.kill("SIGHUP"),
  };
  test.for(Object.keys(endings))("after %s", async (name) => {
    const { w, t } = await working();
    endings[name](t);
    expect(await t.exited).toBe(130);
    expect(t.restored).toBe(true);
    expect(t.text()).toContain(`proposal: ${w.proposals()[0]}`);
    expect(filesOf(w, w.proposals()[0])).toEqual(["b.txt"]);
  });

  test("after a crash", async () => {
    const w = await world();
    const fault = join(w.dir, "fault.cjs");
    w.write({ [fault]: 'process.on("SIGUSR2", () => { throw new Error("a planted fault"); });' });
    w.gateway.script = midWork();
    const t = open(w, [], { command: [process.execPath, "--require", fault, w.bin, "agent", "Go"] });
    await t.sees("Running sleep 600");
    t.child.kill("SIGUSR2");
    expect(await t.exited).toBe(3);
    expect(t.restored).toBe(true);
    expect(t.text()).toContain("error: a planted fault");
    expect(filesOf(w, w.proposals()[0])).toEqual(["b.txt"]);
  });

  test("when the terminal is closed", async () => {
    const { w, t } = await working();
    t.child.destroy();
    await t.exited;
    expect(filesOf(w, w.proposals()[0])).toEqual(["b.txt"]);
  });
});

test("one Ctrl+C cancels and stays, and the next prompt goes on", async () => {
  const { w, t } = await working();
  t.type(keys.ctrl("c"));
  await t.settles(/Cancelled\.[\s\S]*Proposal 1 file/);
  w.gateway.script = [say("Going on.")];
  t.send("Again");
  await t.settles("Going on.");
  t.type(keys.ctrl("c"));
  expect(await t.exited).toBe(0);
});

test("Ctrl+Z gives the shell its terminal, and fg takes it again", async () => {
  const w = await world();
  const t = open(w, [], { command: ["bash", "--norc", "--noediting", "-i"], env: { PS1: "shell> " } });
  t.send(`'${process.execPath}' '${w.bin}'`);
  await t.sees("Describe a task");
  t.type("half a thought", keys.ctrl("z"));
  await t.sees(/Stopped[\s\S]*shell>/);
  expect(t.restored).toBe(true);
  t.send("fg");
  await t.sees("› half a thought");
  t.type(keys.ctrl("a"), "just ");
  await t.sees("› just half a thought");
  t.type(keys.ctrl("c"), keys.ctrl("c"));
  await t.sees("No changes.");
});

test("escape sequences and {tags} from the model, a tool or a file's name stay text", async () => {
  const attack = "\x1b]2;owned\x07\x1b[2J\x9b31m{red-fg}x{/}\u202e";
  const { t } = await ui([call("write", "n\x1b[2Jame", attack), bash("cat n*ame"), say(`Title: ${attack}`)]);
  t.send("Go");
  await t.settles("Proposal");
  expect(t.text()).toContain("Title: \\x1b]2;owned\\x07\\x1b[2J\\x9b31m{red-fg}x{/}\\u202e");
  t.send("/diff");
  await t.sees(/n\\x1b\[2Jame[\s\S]*\+ \\x1b\]2;owned/);
  t.type(keys.esc, "/name ", keys.paste(attack), "\r/q\r");
  await t.exited;
  for (const raw of ["\x1b]2;owned", "\x9b", "\u202e", "\x1b[2Jame"]) expect(t.output).not.toContain(raw);
});

test("CJK and emoji take two cells, in the transcript and under the cursor", async () => {
  const { w, t } = await ui([say(`${"語".repeat(30)}🎉end`)], { terminal: { columns: 40, rows: 14 } });
  t.type("日本🎉x", keys.left, keys.left);
  await t.waitFor(() => t.text().includes("日本🎉x") && t.emulator.buffer.active.cursorX === 6);
  t.type("\x7f", keys.enter);
  await t.settles("end");
  expect(t.text()).toContain(`\n${"語".repeat(20)}\n${"語".repeat(10)}🎉end`);
  expect(w.gateway.requests[0].said).toEqual(["日🎉x"]);
});

test("a 1 MB paste is one label and arrives whole, and one past the limit is refused", async () => {
  const { w, t } = await ui([say("Got it.")], { args: ["agent", "--context-window", "2000000"] });
  const line = "/exit @a.txt is only text here ✓";
  t.type("Read: ", keys.paste(`${line}\r`.repeat(30_000)));
  await t.sees(/› Read: \[paste 1: 30000 lines, 1\.0 MB\]/);
  t.type(keys.enter);
  await t.settles("Got it.");
  expect(w.gateway.requests[0].said).toEqual([`Read: ${`${line}\n`.repeat(30_000).trim()}`]);
  t.type(keys.paste("x".repeat(4 * 1024 * 1024 + 1)));
  await t.sees("The paste is over the limit of 4.0 MB.");
});

test("resizing in mid-stream, down to 40×10 and 1×1, loses nothing", async () => {
  const words = Array.from({ length: 40 }, (_, at) => `word${at}`).join(" ");
  const { t } = await ui([
    call("write", "b.txt", "b\n"),
    say("Done."),
    { ...say(`${words} `), hang: true, events: (all) => all.slice(0, -3) },
  ]);
  t.type("one\rtwo\r");
  await t.sees("word39");
  t.resize(1, 1);
  t.type("typed");
  t.resize(40, 10);
  await t.sees(/word39\n.*Writing.*\n─{40}\n› typed\n─+ .* · main ──\n◆ Proposal 1 file/);
  t.resize(120, 30);
  await t.sees(/word0 word1 .* word15[\s\S]*\n─{120}\n/);
});

describe("it does not start", () => {
  test("without a terminal, and says to use -p", async () => {
    const w = await world();
    const { status, stderr } = await w.proffer(["agent", "Do it"]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("proffer -p")]);
  });

  test("outside a repository, with an unknown session, or for a group of commands", async () => {
    const w = await world();
    const cases = [
      [open(w, ["agent"], { cwd: w.home }), "not in a git repository"],
      [open(w, ["--resume", "zzz"]), '"zzz" is not a session'],
      [open(w, ["workspace"]), "workspace doctor"],
    ];
    for (const [t, words] of cases) {
      expect(await t.exited).toBe(2);
      expect(t.restored).toBe(true);
      await until(() => t.output.includes(words));
    }
  });
});

test.for(["Add b", "!echo two >b.txt"])(
  "if what %j changed cannot be saved, leaving says where it is",
  async (line) => {
    const { w, t } = await ui([call("write", "b.txt", "two\n"), say("Added.")], { terminal: { columns: 200 } });
    w.write({ ".git/refs/proffer/agent": "in the way" });
    t.send(line);
    await t.settles("could not be saved");
    t.send("/q");
    expect(await t.exited).toBe(3);
    expect(w.read(`${/^worktree: (.*)/m.exec(t.text())[1]}/b.txt`)).toBe("two\n");
    expect(t.text()).toContain("proffer workspace gc");
    expect(t.text()).not.toContain("No changes");
  },
);

test("SIGTERM ends $EDITOR too, so that it does not share the terminal with the shell", async () => {
  const editor = `process.on("SIGTERM", () => setTimeout(() => process.exit(console.log("TIDIED")), 300));
    console.log("EDITING", process.argv[1]); setTimeout(() => {}, 60000)`;
  const env = { EDITOR: `exec '${process.execPath}' -e '${editor}'` };
  const { w, t } = await ui([], { terminal: { env } });
  t.type(keys.ctrl("g"));
  await t.sees("EDITING");
  t.child.kill("SIGTERM");
  expect([await t.exited, t.restored]).toEqual([130, true]);
  expect(t.text()).toMatch(/TIDIED\nNo changes/);
  expect(w.exists(/EDITING (\S+)/.exec(t.text())[1])).toBe(false);
});

test("the proposal of a cancelled prompt is named after the task", async () => {
  const { w, t } = await working();
  t.type(keys.ctrl("c"));
  await t.settles("Proposal 1 file");
  expect(w.git("log", "-1", "--format=%s", w.proposals()[0])).toBe("Go");
});
