import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { has } from "../../support/machine.js";
import { suggestedCall, tools } from "../harness.js";

test("a failing command is an ordinary result: the exit code, then both streams in order", async () => {
  const t = await tools();
  const result = await t.call(
    "bash-smart",
    "--",
    "echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr; exit 5",
  );
  expect(result).toEqual({ failed: false, text: "exit code 5\n1\n2\n3\n4" });
  expect(await t.bash("kill -9 $$")).toBe("exit code 137 (SIGKILL)");
});

test("each command starts at the root, and several words stay words", async () => {
  const t = await tools();
  await t.bash("cd /");
  expect(await t.text("bash-smart", "pwd")).toBe(`exit code 0\n${t.root}`);
  expect(await t.text("bash-smart", "--", "printf", "%s|", "a b", "$HOME", "it's", "")).toBe(
    "exit code 0\na b|$HOME|it's||",
  );
});

test("a call without a command, or with a wrong option, gets the usage", async () => {
  const t = await tools();
  for (const args of [[], ["--"], ["--timeout", "soon", "--", "ls"], ["--timeout"], ["--cwd", "x", "ls"], ["a\0b"]]) {
    expect(await t.call("bash-smart", ...args)).toEqual({ failed: true, text: expect.stringContaining("Usage:") });
  }
});

test("a command too long for one argument runs", async () => {
  const t = await tools();
  expect(await t.bash(`wc -c <<'EOF'\n${"x".repeat(500_000)}\nEOF`)).toMatch(/^exit code 0\n *500001$/);
});

test("a command has no terminal, an empty stdin, no editor and no pager", async () => {
  const t = await tools({ f: "x" }, { env: { EDITOR: "vi", PAGER: "less" } });
  expect(await t.bash("cat; test -t 0 || test -t 1 || (: </dev/tty) 2>/dev/null || echo none")).toBe(
    "exit code 0\nnone",
  );
  expect(await t.bash("git add f; EDITOR=vi git commit")).toMatch(/^exit code 1\nAborting commit/);
  expect(await t.bash("git commit -qm first && git log --format=%s")).toBe("exit code 0\nfirst");
});

test("a background job may print for ever without blocking, and without reaching later results", async () => {
  const t = await tools();
  await t.bash("(until [ -e go ]; do sleep 0.02; done; head -c 5000000 /dev/zero && touch done; yes) &");
  expect(await t.bash("touch go; until [ -e done ]; do sleep 0.02; done; echo mine")).toBe("exit code 0\nmine");
  expect(await t.bash("yes & echo started")).toMatch(/^exit code 0/);
  expect(await t.bash("echo mine")).toBe("exit code 0\nmine");
});

test("short commands leave nothing behind but the one FIFO", async () => {
  const t = await tools();
  for (let turn = 0; turn < 30; turn++) expect(await t.bash(`echo ${turn}`)).toBe(`exit code 0\n${turn}`);
  expect(readdirSync(t.outputs)).toHaveLength(1);
});

test("colours and progress bars come out as plain final text", async () => {
  const t = await tools();
  const colours = String.raw`printf '\033[1;31mred\033[0m\r\n\033]0;title\007'`;
  const bar = (steps) => String.raw`printf '\r\033[K%d%%' $(seq ${steps}); printf '\r\033[K\n'`;
  expect(await t.bash(`${colours}; printf '10%%\r100%%\n'`)).toBe("exit code 0\nred\n100%");
  expect(await t.bash(`${colours}; ${bar(100)}`)).toBe("exit code 0\nred\n100%");
  expect(await t.bash(`${colours}; ${bar(50_000)}`)).toBe("exit code 0\nred\n50000%");
});

test("long output is folded to its start, its errors, its end and the call that shows the rest", async () => {
  const t = await tools();
  const text = await t.bash("seq 2499; echo 'TypeError: lost'; seq 2501 5000; false");
  expect(text).toMatch(/^exit code 1\n1\n2\n.*\n2500\tTypeError: lost\n.*\n4999\n5000$/s);
  const call = suggestedCall(text, "in all\\)");
  expect(call).toEqual(["expand", "agent-output-1", "--lines", "61:4880"]);
  expect(await t.text(...call)).toMatch(/^61\t61\n62\t62\n/);
});

test("200 MB of random bytes give a short result and a capped file, in flat memory", async () => {
  const t = await tools();
  const residentKiB = async () => Number((await t.bash("ps -o rss= -p $PPID")).split("\n")[1]);
  const before = await residentKiB();
  const text = await t.bash("echo first; head -c 200000000 /dev/urandom; echo; echo last");
  expect(text).toMatch(/^exit code 0\nfirst\n.*\nlast\nStored output is capped at 64 MB[^\n]*$/s);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(16_000);
  expect(statSync(join(t.outputs, "agent-output-2")).size).toBeLessThanOrEqual(64e6);
  expect((await residentKiB()) - before).toBeLessThan(30 * 1024);
}, 60_000);

test("past the cap, the stored end is whole and in order", async () => {
  const t = await tools();
  await t.bash("head -c 65000000 /dev/zero; echo; seq 300000");
  expect(await t.bash(`tail -n 300000 ${t.outputs}/agent-output-1 | cmp - <(seq 300000)`)).toBe("exit code 0");
}, 60_000);

test("`yes` ends at its time limit with a short result", async () => {
  const t = await tools();
  const { text, failed } = await t.call("bash-smart", "--timeout", "0.3", "--", "yes");
  expect(text).toMatch(/^timed out after 0.3 s and was ended\ny\n/);
  expect([failed, text.length < 1000]).toEqual([false, true]);
  expect(await t.text("bash-smart", "--timeout=1e12", "--", "sleep 0.1")).toBe("exit code 0");
}, 60_000);

test.for([
  ["a hard link into another folder", "ln", "echo ok >f; mkdir sub; ln f sub/f; cat sub/f"],
  ["Python's multiprocessing lock", "python3", `python3 -c 'import multiprocessing as m; m.Lock(); print("ok")'`],
  [
    "a pty",
    "python3",
    `python3 -c 'import os; a, b = os.openpty(); os.write(b, b"ok"); print(os.read(a, 2).decode())'`,
  ],
  ["a zsh here-document", "zsh", "zsh -fc 'cat <<EOF\nok\nEOF'"],
])("%s works inside the sandbox", async ([, program, command], { skip }) => {
  skip(!has(program), `${program} is not installed`);
  const t = await tools();
  expect(await t.bash(command)).toBe("exit code 0\nok");
});

test("output is folded by its bytes, and only failed output is searched for errors", async () => {
  const source = "throw new Error('a line of source code');\n";
  const t = await tools({ f: source.repeat(1000) });
  expect(await t.bash("sed -n 1,310p f")).toBe(`exit code 0\n${source.repeat(310).trimEnd()}`);
  const long = await t.bash("cat f");
  expect([long.includes("[folded "), long.includes("look like errors")]).toEqual([true, false]);
});

test.for([
  ["(echo a; exit 3) | tail -1", "exit code 0\n[a command before a pipe failed: 3 | 0]\na"],
  ["false | cat | cat; echo next", "exit code 0\n[a command before a pipe failed: 1 | 0 | 0]\nnext"],
  ["set -eu; false | cat && echo ran", "exit code 0\n[a command before a pipe failed: 1 | 0]\nran"],
  ["yes | head -1 && echo ran", "exit code 0\ny\nran"],
  ["true | false; echo $?; exit 4", "exit code 4\n1"],
  ['echo "[$BASH_ENV]" | cat', "exit code 0\n[]"],
])("a failure before a pipe shows, and `%s` does what it does in any bash", async ([command, expected]) => {
  expect(await (await tools()).bash(command)).toBe(expected);
});

test("an operator among several words works, and a redirection is said to be text", async () => {
  const t = await tools({ f: "a > b|c\n" });
  expect(await t.text("bash-smart", "--", "echo", "x", "&&", "false")).toBe("exit code 1\nx");
  expect(await t.text("bash-smart", "cut", "-d", "|", "-f2", "f", "|", "tr", "c", "d")).toBe("exit code 0\nd");
  expect(await t.text("bash-smart", "grep", ">", "f")).toMatch(
    /^exit code 0\n\[> was passed as plain text.*\na > b\|c$/,
  );
});

test("a command without a limit moves to the background, where it can be waited for or ended", async () => {
  const t = await tools({}, { commandTimeoutSecs: 1 });
  const blocked = "echo before; until [ -e go ]; do sleep 0.02; done; echo after; exit 3";
  const first = await t.bash(blocked);
  expect(first).toMatch(/^still running after 1 s, in the background\. Go on with: wait 1 /);
  expect(await t.text("bash-smart", "--timeout", "60", "echo meanwhile")).toBe("exit code 0\nmeanwhile");
  const second = await t.text("wait", "1", "--timeout", "0.1");
  t.write("go", "");
  const last = await t.text("wait", "--timeout", "60");
  expect(last).toMatch(/^exit code 3\n/);
  expect([first, second, last].flatMap((text) => text.split("\n").slice(1))).toEqual(["before", "after"]);
  expect(await t.call("wait", "1")).toEqual({ failed: true, text: expect.stringContaining("no such job") });

  const job = /wait (\d+)/.exec(await t.bash(t.job))[1];
  expect(t.jobRuns()).toBe(true);
  expect(await t.text("wait", job, "--end")).toBe("the command was ended");
  expect(t.jobRuns()).toBe(false);
  expect(await t.text("bash-smart", "--timeout", "60", "sleep 1.2")).toBe("exit code 0");
  const check = await t.tool.shell("sleep 1.2", { number: 99, signal: new AbortController().signal });
  expect(check.exitCode).toBe(0);
});

test("rows of dots are left out, and a failure stays although a later command has passed", async () => {
  const suite = `const { test } = require("node:test");
    for (let at = 0; at < 200; at++) test("fine " + at, () => {});
    test("broken", () => { throw new Error("the cause"); });`;
  const dots = `${`${".".repeat(72)} [ 50%]\n`.repeat(3)}216 passed in 0.1s\n`;
  const t = await tools({ "a.test.js": suite, "dots.txt": dots });
  expect(await t.bash("cat dots.txt")).toMatch(
    /^exit code 0\n\[3 lines of passing tests left out.*\n216 passed in 0.1s$/,
  );
  expect(await t.bash("node --test --test-reporter=tap a.test.js; seq 3000")).toContain("the cause");
});

test("a real test runner's passes are left out, and its first failure is whole", async () => {
  const suite = `const { test } = require("node:test");
    for (let at = 0; at < 200; at++) test("fine " + at, () => {});
    for (const name of ["first", "second", "third"]) test(name, () => {
      throw new Error(Array.from({ length: 150 }, (_, row) => name + " detail " + row).join("\\n"));
    });`;
  const t = await tools({ "a.test.js": suite });
  for (const reporter of ["tap", "spec"]) {
    const text = await t.bash(`node --test --test-reporter=${reporter} a.test.js`);
    expect(text.match(/first detail \d+/g).length, reporter).toBeGreaterThanOrEqual(150);
    expect(text).toMatch(/^exit code 1\n\[200 lines of passing tests left out: expand agent-output-\d\]/);
    expect(text).toContain("third");
    expect(text).not.toContain("fine 7");
  }
  expect(await t.text("expand", "agent-output-1", "--grep", "- fine 7$")).toContain("ok 8 - fine 7");
});

test("the first failure is whole where a runner names all failures before it explains any, as Node 22 does", async () => {
  const names = ["first", "second"];
  const details = (name) => Array.from({ length: 300 }, (_, row) => `  ${name} detail ${row}`);
  const report = [
    ...names.map((name) => `✖ ${name} (1ms)`),
    ...["ℹ tests 2", "ℹ fail 2", "✖ failing tests:"],
    ...names.flatMap((name) => ["test at a.test.js:1:53", `✖ ${name} (1ms)`, "  Error: wrong", ...details(name)]),
  ];
  const t = await tools({ "report.txt": report.join("\n") });
  expect((await t.bash("cat report.txt; false")).match(/first detail \d+/g)).toHaveLength(300);
});
