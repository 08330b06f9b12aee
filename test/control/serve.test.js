import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { bash, call, done, dummyKey, projectRoot, until, world } from "../support/index.js";
import { linesOf, peerAt, peerOn, serve, stalls } from "./served.js";

const sleeps = bash("echo started >slow.txt; sleep 600");
const asleep = (peer) => until(async () => fs.existsSync(join((await peer.result("status")).worktree, "slow.txt")));

test("the shell script of the docs drives two prompts, an interrupt and a quit, and applies the result", async () => {
  const w = await world();
  w.gateway.script = ({ said, results }) => {
    if (said.at(-1).includes("Rewrite")) return stalls;
    const name = said.at(-1).includes("Document") ? "c.txt" : "b.txt";
    return results.at(-1)?.includes(name) ? done(`Write ${name}`) : call("write", name, name);
  };
  const [, script] = /```sh\n(#!.*?)```/s.exec(fs.readFileSync(join(projectRoot, "docs/reference/control.md"), "utf8"));
  fs.mkdirSync(join(w.dir, "bin"));
  fs.symlinkSync(w.bin, join(w.dir, "bin", "proffer"));
  const env = { ...w.env, PATH: `${join(w.dir, "bin")}:${dirname(process.execPath)}:${w.env.PATH}`, TMPDIR: w.dir };
  const { stdout } = await promisify(execFile)("sh", ["-c", script], { cwd: w.repo, env, timeout: 80_000 });
  expect(stdout).toContain("Interrupted prompt 3.");
  expect(stdout).toMatch(/^Applied refs\/proffer\/agent\/\w+: 2 files\.$/m);
  expect([w.read("b.txt"), w.read("c.txt"), w.proposals().length]).toEqual(["b.txt", "c.txt", 1]);
});

test("the socket is private, is listed while it lives, and is gone after quit", async () => {
  const w = await world();
  const before = w.fingerprint();
  w.gateway.script = [call("write", "b.txt", "two\n"), done("Add b")];
  const { host, id, path, remote } = await serve(w, ["Add b"]);
  expect([path, dirname(path)].map((one) => fs.statSync(one).mode & 0o777)).toEqual([0o600, 0o700]);
  const listed = async () => JSON.parse((await w.proffer(["agent", "sessions", "list", "--json"])).stdout);
  expect(await listed()).toMatchObject([{ id, socket: path }]);
  await until(() => host.output.stderr.includes("result: proposal"));
  const status = JSON.parse((await w.proffer(["agent", "status", id.slice(0, -2), "--json"])).stdout);
  expect(status).toMatchObject({ session_id: id, state: "idle", prompts: 1, proposal_ref: w.proposals()[0] });

  expect((await remote("quit")).stdout).toContain(`proffer apply ${status.run_id}`);
  expect(await host.finished).toMatchObject({ status: 0, stdout: expect.stringContaining(status.proposal_ref) });
  expect([fs.readdirSync(dirname(path)), fs.existsSync(status.worktree)]).toEqual([[], false]);
  expect(await listed()).toMatchObject([{ id, socket: null }]);
  for (const command of [["status"], ["send", "More"], ["attach"], ["interrupt"], ["quit"]]) {
    const { status, stderr } = await remote(...command);
    expect([status, stderr]).toEqual([3, expect.stringContaining(`proffer agent serve --resume ${id}`)]);
  }
  expect((await w.proffer(["agent", "status", "nothing"])).status).toBe(2);
  expect(w.fingerprint()).toEqual(before);
});

test("prompts queue with their source, an interrupt keeps the work, and --wait shows only its own prompt", async () => {
  const w = await world();
  w.gateway.script = [sleeps, call("write", "b.txt", "two\n"), done("Add b")];
  const { id, path, remote } = await serve(w);
  const peer = await peerAt(path);
  const first = remote("send", "Sleep", "--wait", "--json");
  await asleep(peer);
  const second = w.proffer(["agent", "send", id, "-", "--wait", "--json", "--source", "ci"], {
    input: `Use ${dummyKey}`,
  });
  await until(async () => (await peer.result("status")).queue.length > 0);
  expect((await remote("status")).stdout).toMatch(
    /running: +1 from remote: Sleep\nqueued: +2 from ci: Use \[redacted\]\n/i,
  );
  expect(JSON.parse((await remote("interrupt", "--json")).stdout)).toEqual({ interrupted: 1, dropped: [] });

  const [one, two] = await Promise.all([first, second]);
  expect([one.status, two.status]).toEqual([130, 0]);
  expect(linesOf(one.stdout).at(-1)).toMatchObject({ status: "cancelled", patch: expect.stringContaining("+started") });
  expect(new Set(linesOf(two.stdout).map(({ prompt_id }) => prompt_id))).toEqual(new Set([2]));
  expect(two.stdout).not.toContain(dummyKey);
  expect(w.git("show", "--name-only", "--format=%s", ...w.proposals())).toBe("Add b\n\nb.txt\nslow.txt");
  const { records } = JSON.parse((await w.proffer(["agent", "sessions", "show", id, "--json"])).stdout);
  expect(records.flatMap(({ message }) => message?.source ?? [])).toEqual(["remote", "ci"]);
});

test("attach --since-start replays all and then follows, and quit cancels what runs and drops what waits", async () => {
  const w = await world();
  w.gateway.script = [done(), sleeps];
  const { host, id, path, remote } = await serve(w);
  const peer = await peerAt(path);
  expect(await peer.result("send", { text: "First", wait: true })).toMatchObject({ status: "clean", prompt_id: 1 });
  const [all, rest] = [remote("attach", "--json", "--since-start"), remote("attach", "--json")];
  await until(async () => (await peer.result("status")).attached === 2);
  await peer.result("send", { text: "Sleep" });
  const dropped = remote("send", "Never", "--wait", "--json");
  await asleep(peer);
  await until(async () => (await peer.result("status")).queue.length > 0);
  const closed = await peer.result("quit");
  expect(closed).toMatchObject({
    state: "closed",
    proposal_ref: w.proposals()[0],
    last_result: { status: "cancelled" },
  });
  expect(linesOf((await dropped).stdout).at(-1)).toMatchObject({ type: "result", exit_code: 130 });
  const [whole, later] = (await Promise.all([all, rest])).map(({ stdout }) => linesOf(stdout));
  expect([whole[0], later[0]]).toMatchObject([{ session_id: id }, { type: "prompt_queued", text: "Sleep" }]);
  expect(whole.slice(-later.length)).toEqual(later);
  expect(later.at(-1)).toMatchObject({ type: "closed", proposal_ref: closed.proposal_ref });
  expect((await host.finished).status).toBe(0);
});

test("after an apply, the next prompt's proposal holds only what is new", async () => {
  const w = await world();
  w.gateway.script = [call("write", "b.txt", "b"), done(), call("write", "c.txt", "c"), done()];
  const peer = await peerAt((await serve(w)).path);
  const first = await peer.result("send", { text: "b", wait: true });
  expect((await w.proffer(["agent", "apply", first.run_id])).status).toBe(0);
  const second = await peer.result("send", { text: "c", wait: true });
  expect(w.git("show", "--name-only", "--format=", second.proposal_ref)).toBe("c.txt");
  expect(await peer.result("status")).toMatchObject({ run_id: second.run_id, proposal_ref: second.proposal_ref });
});

test("the idle time-out does not cut a prompt short, and then ends the host", async () => {
  const w = await world();
  w.gateway.script = [bash("sleep 2; echo late >b.txt"), done()];
  const { status, stderr } = await w.proffer(["agent", "serve", "Wait", "--idle-timeout-secs", "1"]);
  expect([status, stderr]).toEqual([0, expect.stringMatching(/result: proposal\n.*it was idle for 1 s/)]);
  expect((await w.proffer(["agent", "serve", "--idle-timeout-secs", "soon"])).status).toBe(2);
});

test("a signal saves the running prompt's work", async () => {
  const w = await world();
  w.gateway.script = [sleeps];
  const { host, path } = await serve(w, ["Sleep", "--json"]);
  await asleep(await peerAt(path));
  host.kill("SIGTERM");
  const { status, stdout } = await host.finished;
  expect([status, linesOf(stdout).at(-1).proposal_ref]).toEqual([130, w.proposals()[0]]);
  expect(w.git("show", `${w.proposals()[0]}:slow.txt`)).toBe("started");
});

test("agent rpc does what was piped in, and writes nothing but protocol", async () => {
  const w = await world();
  w.gateway.script = [call("write", "b.txt", "two\n"), done()];
  const input = `\ufeff{"jsonrpc":"2.0","id":"a","method":"send","params":{"text":"Add b","wait":true}}\r\n\n{oops`;
  const { status, stdout } = await w.proffer(["agent", "rpc"], { input, env: { PROFFER_LOG: "debug" } });
  const lines = linesOf(stdout);
  expect([status, new Set(lines.map(({ jsonrpc }) => jsonrpc))]).toEqual([0, new Set(["2.0"])]);
  expect([lines[0].params.type, lines.at(-1).params.type]).toEqual(["session", "closed"]);
  const answerAt = lines.findIndex(({ id }) => id === "a");
  expect(lines[answerAt].result).toMatchObject({ status: "proposal", proposal_ref: w.proposals()[0] });
  expect(lines.slice(0, answerAt).map(({ params }) => params?.type)).toContain("result");
  expect(lines.find(({ error }) => error).error.code).toBe(-32700);
});

test("agent rpc answers quit before it exits, and refuses to start without a word on stdout", async () => {
  const w = await world();
  const child = w.start(["agent", "rpc"], { stdin: "pipe" });
  expect(await peerOn(child.stdout, child.stdin).result("quit")).toMatchObject({ state: "closed" });
  expect((await child.finished).status).toBe(0);
  expect(await w.proffer(["agent", "rpc"], { env: { PROFFER_MODEL: "" } })).toMatchObject({ status: 2, stdout: "" });
});

test("a resumed host has the session's proposal before any prompt, unless that was applied", async () => {
  const w = await world();
  const { session_id, proposal_ref, run_id } = (await w.run([call("write", "b.txt", "two\n"), done()])).result;
  const first = await serve(w, ["--resume", session_id]);
  expect(JSON.parse((await first.remote("status", "--json")).stdout)).toMatchObject({ proposal_ref });
  expect((await first.remote("quit")).stdout).toContain(`proffer apply ${run_id}`);
  expect((await first.host.finished).stdout).toContain(proposal_ref);
  await w.proffer(["agent", "apply", run_id]);
  const second = await serve(w, ["--resume", session_id]);
  expect((await second.remote("quit")).stdout).toBe("No changes.\n");
});

test("when the last changes could not be saved, the host and quit exit 3 and name the worktree", async () => {
  const w = await world();
  w.write({ ".git/refs/proffer/agent": "in the way" });
  w.gateway.script = [call("write", "b.txt", "two\n"), done()];
  const { host, remote } = await serve(w);
  await remote("send", "Add b", "--wait");
  for (const { status, stdout } of [await remote("quit"), await host.finished]) {
    expect([status, w.read(`${/^worktree: (.*)/.exec(stdout)[1]}/b.txt`)]).toEqual([3, "two\n"]);
  }
});

test("if what a resumed host inherited is applied, the next proposal holds only what came after", async () => {
  const w = await world();
  const { session_id, run_id } = (await w.run([call("write", "a.txt", "two\n"), done()])).result;
  const { remote } = await serve(w, ["--resume", session_id]);
  await w.proffer(["agent", "apply", run_id]);
  w.gateway.script = [call("write", "a.txt", "three\n"), done()];
  const next = linesOf((await remote("send", "Go on", "--wait", "--json")).stdout).at(-1);
  expect(next.patch).toContain("-two\n+three");
  expect([(await w.proffer(["agent", "apply", next.run_id])).status, w.read("a.txt")]).toEqual([0, "three\n"]);
});

test("a host that ended before any prompt has no live socket, and can be served again as the hint says", async () => {
  const w = await world();
  const first = await serve(w);
  await first.remote("quit");
  await first.host.finished;
  const { status, stderr } = await first.remote("send", "Add b");
  expect([status, stderr]).toEqual([3, expect.stringContaining(`proffer agent serve --resume ${first.id}`)]);
  w.gateway.script = [call("write", "b.txt", "two\n"), done()];
  const { id, remote } = await serve(w, ["--resume", first.id]);
  expect([id, (await remote("send", "Add b", "--wait")).status]).toEqual([first.id, 0]);
});
