import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { forgeWorld } from "../forge/forge.js";
import { serve } from "../network/servers.js";
import { bash, done, dummyKey, say, until, world } from "../support/index.js";
import { linuxTiers, needs, needsLinux, needsNamespaces } from "../support/machine.js";

/** A `--json` run. The command's output is in `stderr`. */
async function exec(w, flags, command, options) {
  const words = typeof command === "string" ? ["sh", "-c", command] : command;
  const finished = await w.proffer(["exec", "--json", ...flags, "--", ...words], options);
  const events = finished.stdout.trimEnd().split("\n").map(JSON.parse);
  const result = events.at(-1);
  const of = (...args) => result.commit && w.git(...args, result.commit);
  const notices = events.flatMap(({ type, message }) => (type === "notice" ? message : []));
  const files = of("show", "--name-only", "--format=");
  return { ...finished, events, result, notices, files, message: of("log", "-1", "--format=%B") };
}

const proffer = (w) => `"${process.execPath}" "${w.bin}"`;
const hasSleeper = (w, seconds) => w.sh(`pgrep -fx 'sleep ${seconds}' || true`) !== "";

describe.each(process.platform === "linux" ? linuxTiers : ["seatbelt"])("in the %s tier", (tier) => {
  test("a command runs confined, in the user's folder, with what the model's commands get, and no gateway", async () => {
    const files = { "src/a.txt": "one\n", ".gitignore": "node_modules\n", "package.json": "{}" };
    const w = await world({ files, env: { PROFFER_SANDBOX: tier, PROFFER_MODEL: undefined } });
    w.write({ "node_modules/tool/run": '#!/bin/sh\nprintf "[%s]" "$@"\n', "src/a.txt": "uncommitted\n" });
    w.sh("chmod +x node_modules/tool/run; mkdir ../outside");
    w.settings({
      setup: "echo set-up > made.txt",
      services: { web: { command: `node -e 'http.createServer((_, r) => r.end("served")).listen(process.env.PORT)'` } },
    });
    const before = w.fingerprint();
    const args = ["", "a  b", "$HOME", "*", "--apply", "-p", "--", "é\nProffer-Verify: passed: x", dummyKey];
    const script = `../node_modules/tool/run "$@"; cat a.txt ../made.txt; echo changed > a.txt
      node -e 'fetch("http://127.0.0.1:" + process.env.WEB_PORT).then((r) => r.text()).then(console.log)'
      echo "key: $PROFFER_API_KEY."; (echo x > ${w.dir}/outside/file) 2>/dev/null; true`;
    const flags = tier === "namespace" ? ["--no-network"] : [];
    const ran = await exec(w, flags, ["sh", "-c", script, "sh", ...args], { cwd: "src" });

    expect(ran.stderr).toContain(`${args.map((arg) => `[${arg}]`).join("")}uncommitted\nset-up\nserved\nkey: .\n`);
    expect(ran.result).toMatchObject({
      status: "proposal",
      exit_code: 0,
      engine: "exec",
      turns: 0,
      final_answer: null,
    });
    expect(ran.result.command).toMatchObject({ exit_code: 0, signal: null });
    expect([ran.status, ran.files, w.exists("../outside/file")]).toEqual([0, "src/a.txt", false]);
    expect(ran.message).toMatch(
      /^Run sh -c .*…\n\nStatus: done\n\nCommand \(in src\/\): sh -c .* '\[redacted\]'\n\nProffer-Run/,
    );
    expect(ran.message).toMatch(/^Proffer-Engine: exec$/m);
    expect(ran.message).not.toMatch(/^Proffer-(Verify|Model)/m);
    expect(ran.stdout + w.sh(`cat $(find ${w.data}/agent-sessions -name '*.jsonl')`)).not.toContain(dummyKey);
    expect([w.fingerprint(), w.gateway.requests]).toEqual([before, []]);
  });
});

test("pipes carry bytes exactly, and proffer's report stays out of them", async () => {
  needsLinux();
  const w = await world();
  const bytes = randomBytes(3_000_000);
  const command = `${proffer(w)} exec --diff -- sh -c 'tee b.bin < /dev/stdin > /dev/stdout; echo two >> a.txt'`;
  // The reader starts late, so the end of the output has to wait for it.
  const output = w.exec("bash", ["-c", `cat | ${command} 2> ../report | (sleep 1; cat)`], {
    input: bytes,
    encoding: null,
  });
  expect(output.equals(bytes)).toBe(true);
  expect(w.read("../report")).toMatch(/^session: .*\+two\n.*^proposal: refs/ms);
  expect(w.exec("git", ["show", `${w.proposals()[0]}:b.bin`], { encoding: null }).equals(bytes)).toBe(true);

  const both = w.sh(
    `${proffer(w)} exec -- sh -c 'for i in 1 2 3; do echo o; echo e >&2; done; ls /dev/fd/' 2>&1 30<a.txt`,
  );
  expect(both).toMatch(/\n(o\ne\n){3}0\n1\n2\n3\nNo changes\.$/);
  expect(w.sh(`${proffer(w)} exec -- yes 2> ../report | head -1`)).toBe("y");
  expect(w.read("../report")).toContain("The command was ended by SIGPIPE.");
  expect(w.sh(`${proffer(w)} exec -- touch $'\\xff' 2>&1 || true`)).toContain("An argument is not UTF-8");
});

test("a failing or killed command delivers as partial, is not applied, and takes its daemons with it", async () => {
  const w = await world();
  const flags = ["--apply", "--verify", "echo VERIFIED", "-m", "Change a", "-m", "It needs it."];
  const failed = await exec(w, flags, "echo two > a.txt; sleep 7101 & sleep 0.2; exit 7");
  expect(failed.result).toMatchObject({ exit_code: 3, verdict: "partial", applied: false, verify: null });
  expect([failed.status, failed.result.command.exit_code, failed.files]).toEqual([3, 7, "a.txt"]);
  expect(failed.message).toMatch(
    /^Change a\n\nStatus: partial\n.*exited with code 7\.\n\nIt needs it\.\n\nCommand: sh/,
  );
  expect([w.read("a.txt"), hasSleeper(w, 7101)]).toEqual(["one\n", false]);
  if (process.platform === "linux") expect(failed.notices.join()).toContain("they were ended: sleep 7101");

  const killed = await exec(w, [], "echo three > a.txt; kill -9 $$");
  expect([killed.status, killed.result.command.signal, killed.files]).toEqual([3, "SIGKILL", "a.txt"]);
});

test("--verify runs once, and --apply takes only what passes", async () => {
  const w = await world();
  const failing = await exec(w, ["--apply", "--verify", "grep three a.txt"], "echo two >> a.txt");
  expect([failing.status, failing.result.applied, failing.result.verify.passed]).toEqual([6, false, false]);
  expect(failing.events.filter(({ type }) => type === "verify_start")).toHaveLength(1);
  const passing = await exec(w, ["-c", "--apply"], "echo three >> a.txt");
  expect([passing.status, passing.result.verify.passed, w.read("a.txt")]).toEqual([0, true, "one\ntwo\nthree\n"]);

  w.sh("mkdir empty");
  const based = await exec(w, ["--base", "HEAD", "--keep-worktree"], "cp ../a.txt copy", { cwd: "empty" });
  expect([based.files, w.read(`${based.result.worktree}/empty/copy`)]).toEqual(["empty/copy", "one\n"]);
});

test("--allow-host holds for the command, and a failure on the sandbox says what would allow it", async () => {
  needsNamespaces();
  needs("curl");
  const w = await world();
  const [listed, other] = await Promise.all([1, 2].map(() => serve((_, response) => response.end("hello"))));
  onTestFinished(() => [listed, other].forEach((server) => void server.close()));
  const script = `curl -fsS http://127.0.0.1:${listed.port} > a.txt; curl -fsS --noproxy '' http://127.0.0.1:${other.port}`;
  const ran = await exec(w, ["--allow-host", `127.0.0.1:${listed.port}`], script);
  expect([ran.status, w.git("show", `${ran.result.commit}:a.txt`), other.seen]).toEqual([3, "hello", []]);
  expect(ran.result.refused_hosts).toMatchObject([{ port: other.port }]);

  w.sh("mkdir ../outside");
  const blocked = await exec(w, [], ["touch", `${w.dir}/outside/file`], { env: { PROFFER_SANDBOX: "landlock" } });
  expect(blocked.stderr).toContain(`list ${w.dir}/outside in the setting \`writable\``);
});

test("--pr publishes the command's work", async () => {
  const w = await forgeWorld();
  const { status, result } = await exec(w, ["--pr", "-m", "Add b"], "echo b > b.txt");
  expect([status, result.pr.outcome, result.pr.draft]).toEqual([0, "created", false]);
  expect(w.forge.git("log", "-1", "--format=%s", result.pr.branch)).toBe("Add b");
});

test("a command goes on top of an agent's proposal, and the model hears of it", async () => {
  const w = await world();
  await w.run([bash("echo two >> a.txt"), say("Title: Add a line\nStatus: partial\nOne is left.")]);
  const formatted = await exec(w, ["--continue"], "tr a-z A-Z < a.txt > t; mv t a.txt");
  expect(w.git("show", `${formatted.result.commit}:a.txt`)).toBe("ONE\nTWO");
  expect(formatted.message).toMatch(
    /^Add a line\n\nStatus: partial\nOne is left\.\n\nCommand: sh -c 'tr .*Model: scripted/s,
  );
  expect(formatted.result).toMatchObject({ verdict: "partial", engine: "exec" });

  await exec(w, ["--resume", formatted.result.session_id], "echo the $((40 + 2))nd test fails; exit 1");
  const { requests, result } = await w.run([bash("echo three >> a.txt"), done()], { args: ["--continue"] });
  expect(requests[0].said.join("\n")).toMatch(/The user ran `sh -c 'tr a-z.*code 0.*code 1\..*the 42nd test fails/s);
  expect(w.git("show", `${result.commit}:a.txt`)).toBe("ONE\nTWO\nthree");
});

test("the deadline and the limits end the command, and its work is kept", async () => {
  needsLinux();
  const w = await world();
  const late = await exec(w, ["--deadline-secs", "4"], "trap '' TERM; echo two > a.txt; sleep 7102");
  expect([late.status, late.result.verdict, late.files, hasSleeper(w, 7102)]).toEqual([5, "partial", "a.txt", false]);
  expect((await exec(w, ["--max-processes", "1"], ["sleep", "0.4"])).status).toBe(0);
  const many = await exec(w, ["--max-processes", "2"], "echo two > a.txt; sleep 7102 & sleep 7102 & wait");
  expect([many.status, many.files]).toEqual([3, "a.txt"]);
  expect(many.message).toContain("The command was ended: it ran more than 2 processes at once (maxProcesses).");
});

test("a signal lets the command clean up and waits for no reader, and after kill -9 its work is rescued", async () => {
  const w = await world();
  const start = async (script) => {
    const child = w.start(["exec", "--", "sh", "-c", `${script}; echo started; sleep 7103 & wait`]);
    await until(() => child.output.stdout.includes("started"));
    return child;
  };
  const ended = await start("trap 'echo tidy > b.txt; exit' TERM");
  ended.kill("SIGTERM");
  expect((await ended.finished).status).toBe(130);
  expect(w.git("show", `${w.proposals()[0]}:b.txt`)).toBe("tidy");

  const unread = w.start(["exec", "--json", "--", "sh", "-c", "echo kept > b.txt; exec yes"]);
  await until(() => unread.output.stderr.includes("y\ny\n"));
  unread.stderr.pause();
  await until(() => unread.stderr.readableLength >= unread.stderr.readableHighWaterMark);
  unread.kill("SIGINT");
  await until(() => w.proposals().length === 2);
  unread.stderr.resume();
  expect((await unread.finished).status).toBe(130);

  const killed = await start("echo kept > c.txt");
  killed.kill("SIGKILL");
  await killed.finished;
  await until(() => !hasSleeper(w, 7103));
  expect((await exec(w, ["--continue"], "cp c.txt d.txt")).files).toBe("c.txt\nd.txt");
});

test("another agent's own program gets its log-in, and no other command does", async () => {
  needsNamespaces();
  const w = await world({ env: { ANTHROPIC_API_KEY: "dummy-key-of-the-agent" } });
  const logIn = `${w.home}/.claude/.credentials.json`;
  const program = `#!/bin/sh
    cat "\${CLAUDE_CONFIG_DIR:-$HOME/.claude}/.credentials.json"; echo "key: $ANTHROPIC_API_KEY."
    mkdir .claude; echo {} | tee .claude/settings.local.json b.json`;
  w.write({ [logIn]: '{"token":"dummy-token"}', [`${w.home}/bin/claude`]: program, [`${w.home}/bin/other`]: program });
  w.sh(`chmod +x ${w.home}/bin/*`);
  w.env.PATH = `${w.home}/bin:${w.env.PATH}`;
  const agent = await exec(w, ["--verify", 'test -z "$ANTHROPIC_API_KEY"'], ["claude"]);
  expect(agent.stderr).toContain('{"token":"dummy-token"}key: dummy-key-of-the-agent.');
  expect([agent.status, agent.files]).toEqual([0, "b.json"]);
  const other = await exec(w, [], ["other"]);
  expect(other.stderr).toContain("key: .");
  expect(other.stderr).not.toContain("dummy-token");
});

test("what cannot run is refused with its cause", async () => {
  const w = await world();
  const refusals = [
    [["--", "no-such-program"], /Cannot run no-such-program: it is not on PATH/],
    [["--", "ls | wc"], /The command gets no shell/],
    [["--", "./a.txt"], /it is not an executable file/],
    [["prettier", "--apply"], /goes after `--`/],
    [["prettier", "--", "x"], /"prettier" is no flag/],
    [["--max-turns", "3", "--", "true"], /--max-turns does not apply to `proffer exec`/],
    [["--verify", "--", "true"], /--verify needs a value/],
    [["-m", " ", "--", "true"], /The message is empty/],
  ];
  for (const [args, message] of refusals) {
    const { status, stdout, stderr } = await w.proffer(["exec", ...args]);
    expect([status, stdout, stderr]).toEqual([2, "", expect.stringMatching(message)]);
  }
  expect((await exec(w, ["--with", "claude"], "true")).result).toMatchObject({ type: "result", exit_code: 2 });
  const complete = async (...words) => (await w.proffer(["completion", "--for", "exec", ...words])).stdout;
  expect([await complete("--mes"), await complete("--", "ls", "--mes")]).toEqual(["--message\n", ""]);
});
