import { describe, expect, onTestFinished, test } from "vitest";
import { ScreenModes } from "../../src/terminal/screen-modes.ts";
import { world } from "../support/index.js";
import { linuxTiers, needs, needsLinux } from "../support/machine.js";
import { keys, startTerminal } from "../tui/terminal.js";

/** A full-screen program. It shows its window and each key, and on `q` it saves them and is killed without tidying up. */
const fullScreen = `
const { stdin, stdout } = process;
const size = () => stdout.write("size " + stdout.columns + "x" + stdout.rows + "\\r\\n");
stdin.setRawMode(true);
require("child_process").execSync("stty -opost < /dev/tty");
stdout.write("\\x1b[?1049h\\x1b[?25l\\x1b[?1000h\\x1b[Hleft\\nbelow\\r\\n");
stdout.on("resize", size);
size();
let typed = "";
stdin.on("data", (key) => {
  typed += key.toString("hex");
  stdout.write("keys " + typed + "\\r\\n");
  if (key.toString() !== "q") return;
  require("fs").writeFileSync("keys.txt", typed);
  process.kill(process.pid, "SIGKILL");
});`;

/** An interactive shell with job control, in which `p` is proffer. */
async function shell(tier, files) {
  needsLinux();
  const w = await world({ files, env: { PROFFER_SANDBOX: tier, PS1: "ready> " } });
  w.write({ "../bin/p": `#!/bin/sh\nexec "${process.execPath}" "${w.bin}" "$@"\n` });
  w.sh("chmod +x ../bin/p");
  const env = { PATH: `${w.dir}/bin:${w.env.PATH}` };
  const terminal = startTerminal(w, [], { command: ["bash", "--norc", "--noediting", "-i"], env, rows: 50 });
  onTestFinished(terminal.close);
  await terminal.sees("ready>");
  /** Runs a line on an empty screen, and then shows its status and whether the terminal's settings are as before. */
  const run = async (line) => {
    terminal.send("printf '\\033[H\\033[2J'");
    await terminal.waitFor(() => terminal.text().trim() === "ready>", "an empty screen");
    terminal.send(`was=$(stty -g); ${line}; echo "status $? $(test $was = $(stty -g) && echo same || echo changed)"`);
  };
  return { w, terminal, run };
}

describe.each(linuxTiers)("in the %s tier", (tier) => {
  test("a full-screen program gets every key and the window, and the terminal is restored when it is killed", async () => {
    const { w, terminal, run } = await shell(tier, { "ui.cjs": fullScreen });
    await run("p exec -- node ui.cjs");
    await terminal.sees("size 100x50");
    expect(terminal.lines().slice(0, 2)).toEqual(["left", "    below"]);
    terminal.type(keys.ctrl("c"), keys.ctrl("z"), keys.enter, "é");
    await terminal.sees("keys 031a0dc3a9");
    terminal.resize(90, 40);
    await terminal.sees("size 90x40");
    terminal.type("q");
    await terminal.sees("status 3 same");
    expect(terminal.text()).toMatch(/^error: The command was ended by SIGKILL\.$.*^proposal: /ms);
    expect([terminal.restored, w.git("show", `${w.proposals()[0]}:keys.txt`)]).toEqual([true, "031a0dc3a971"]);
  });

  test("what a command types into its terminal does not reach the shell, and nothing keeps reading", async () => {
    needs("python3");
    const typist = `import fcntl, os, termios, time
print("own terminal", os.ttyname(0).startswith("/dev/pts/"), os.getsid(0) != os.getpid(), flush=True)
try:
    for byte in b"touch typed\\n": fcntl.ioctl(0, termios.TIOCSTI, bytes([byte]))
except OSError: pass
if not os.fork():
    os.setsid()
    while os.read(0, 100): pass
    time.sleep(100)`;
    const { w, terminal, run } = await shell(tier, { "typist.py": typist });
    await run("p exec -- python3 typist.py");
    await terminal.sees("status 0 same");
    expect(terminal.text()).toContain("own terminal True True");
    await run("echo $((6 * 7))");
    await terminal.sees(/^42$/m);
    expect(w.exists("typed")).toBe(false);
  });

  test("Ctrl+Z suspends the whole run until fg, and Ctrl+C cancels it", async () => {
    const script =
      "(setsid sh -c 'while :; do echo >> $0; sleep 0.02; done' $PWD/ticks &); echo go$?; read a; echo $a > a.txt; echo got$?; sleep 100";
    const { w, terminal, run } = await shell(tier, { "job.sh": script });
    await run("p exec --apply -- sh job.sh");
    await terminal.sees("go0");
    terminal.type(keys.ctrl("z"));
    await terminal.sees("status 148 same");
    const ticks = () => w.sh(`cat $(find ${w.data}/workspace/runs -name ticks) /dev/null | wc -l`);
    const before = ticks();
    await run("sleep 0.3");
    await terminal.sees("status 0 same");
    expect(ticks()).toBe(before);
    await run("fg");
    await terminal.waitFor(() => ticks() !== before, "more ticks");
    terminal.send("typed later");
    await terminal.sees("got0");
    terminal.type(keys.ctrl("c"));
    await terminal.sees("status 130 same");
    expect([w.git("show", `${w.proposals()[0]}:a.txt`), w.exists("a.txt")]).toEqual(["typed later", false]);
  });
});

test("in a pipeline the command gets the keyboard when it asks, and a background job leaves it to the shell", async () => {
  const script = 'test -t 0 || test -t 1 || echo "name?" > /dev/tty; read name < /dev/tty; echo "hello $name"\n';
  const { terminal, run } = await shell("auto", { "install.sh": script });
  await run("cat install.sh | p exec -- sh | tr a-z A-Z");
  await terminal.sees("name?");
  terminal.send("you");
  await terminal.sees("status 0 same");
  expect(terminal.text()).toMatch(/^HELLO YOU$.*^No changes\.$/ms);

  // Like a pager, the reader has changed the terminal before proffer starts, and restores it before proffer ends.
  await run("{ sleep 0.2; p exec -- echo x; } | { stty -icanon <&2; read; stty icanon <&2; }");
  await terminal.sees("status 0 same");

  await run("{ p exec -- sh -c 'echo asks$?; read a; echo \"read $a\"' & }");
  await terminal.sees("asks0");
  await run("fg");
  terminal.send("this");
  await terminal.sees(/read this.*status 0 same/s);
});

test("only the modes that a program has left on are switched back, however its output is split", () => {
  const undoing = (output) => {
    const modes = new ScreenModes();
    for (const byte of Buffer.from(output)) modes.watch(Buffer.of(byte));
    return modes.undoing.replaceAll("\x1b", "^");
  };
  expect(undoing("\x1b[?1049;2004h\x1b[?25l\x1b[>1u\x1b[31mx")).toBe("^[<1u^[?2004l^[?1049l^[?25h^[m");
  expect(undoing("\x1b[?1049h\x1b[>1u\x1b[1;9r\x1b[1mx\x1b[0m\x1b[r\x1b[<u\x1b[?1049l [?25l")).toBe("");
});
