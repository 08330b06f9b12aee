import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { bash, call, done, say, until, world } from "../support/index.js";
import { linesOf, peerAt, serve, socketTo, stalls } from "./served.js";

const request = (id, method, params) => `${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`;
const huge = "x".repeat(1024 * 1024);

test("each bad line gets its protocol error, while the prompt and the connection go on", async () => {
  const w = await world();
  const gate = {};
  w.gateway.script = [() => new Promise((open) => Object.assign(gate, { open })), done()];
  const { path, id, remote } = await serve(w);
  const peer = await peerAt(path);
  const result = peer.result("send", { text: "Add b", wait: true });
  const bad = [
    ["{not json\n", null, -32700],
    [Buffer.from([0xff, 0, 10]), null, -32700],
    ["null\n", null, -32600],
    ["[]\n", null, -32600],
    ['{"id":"a","method":"status"}\n', "a", -32600],
    [request({}, "status"), null, -32600],
    [request("b", "toString"), "b", -32601],
    [request("c", "send", { text: 5 }), "c", -32602],
    [request("d", "send", { text: " " }), "d", -32602],
    [request("e", "send", { text: "x", source: "a\nb" }), "e", -32602],
    [request("f", "send", ["x"]), "f", -32602],
    [request("g", "send", { text: huge }), "g", -32600],
    // It is refused before it ends.
    [`${huge}x`, null, -32600],
  ];
  for (const [line] of bad) peer.socket.write(line);
  await until(() => peer.errors().length === bad.length && gate.open);
  expect(peer.errors()).toEqual(bad.map(([, ...error]) => error));
  peer.socket.write("\n");
  expect(await peer.result("status")).toMatchObject({ state: "busy", queue: [] });
  gate.open(call("write", "b.txt", "two\n"));
  expect(await result).toMatchObject({ status: "proposal" });

  const tooLong = await w.proffer(["agent", "send", id, "-", "--wait", "--json"], { input: huge });
  expect([tooLong.status, tooLong.stderr]).toEqual([2, expect.stringContaining("over the limit of 1.0 MB")]);
  expect(linesOf(tooLong.stdout).map(({ type }) => type)).toEqual(["error", "result"]);
  expect((await remote("send", " ")).status).toBe(2);
});

test("a client that never reads or that drops stalls nothing, and a late reader misses nothing", async () => {
  const w = await world();
  const answer = "Ten bytes ".repeat(200_000);
  w.gateway.script = [call("write", "b.txt", "two\n"), say(answer)];
  const { host, path } = await serve(w);
  const [late, never, dropping, halfClosed] = await Promise.all([1, 2, 3, 4].map(() => socketTo(path)));
  const peer = await peerAt(path);
  late.write(request(1, "attach"));
  never.write(request(1, "attach") + request(2, "status").repeat(20_000));
  await until(async () => (await peer.result("status")).attached === 2);
  dropping.write(request(1, "attach") + request(2, "send", { text: "Add b", wait: true }));
  await once(dropping, "data");
  dropping.destroy();
  halfClosed.end(request(1, "status"));
  expect(linesOf(await text(halfClosed))).toMatchObject([{ id: 1, result: { protocol: 1 } }]);
  await until(async () => (await peer.result("status")).prompts === 1);
  expect(w.git("show", `${w.proposals()[0]}:b.txt`)).toBe("two");
  expect((await peer.result("status")).attached).toBe(2);

  const heard = text(late);
  await peer.result("quit");
  const events = linesOf(await heard).flatMap(({ params }) => params ?? []);
  expect(events.flatMap((event) => (event.type === "text" ? event.text : [])).join("") === answer).toBe(true);
  expect((await host.finished).status).toBe(0);
});

test("agent rpc saves its work although nobody reads its stdout", async () => {
  const w = await world();
  w.gateway.script = [{ ...call("write", "b.txt", "two\n"), text: "Ten bytes ".repeat(100_000) }, done()];
  const child = w.start(["agent", "rpc"], { input: request(1, "send", { text: "Add b" }) });
  child.stdout.pause();
  await until(() => w.proposals().length > 0);
  child.stdout.destroy();
  expect((await child.finished).status).toBe(0);
});

test("after kill -9 the stale socket counts as none, and a new host takes over with the work", async () => {
  const w = await world();
  w.gateway.script = [call("write", "b.txt", "two\n"), stalls];
  const { host, id, path, remote } = await serve(w);
  const waiting = remote("send", "Add b", "--wait");
  await until(() => w.gateway.requests.length === 2);
  for (const more of [[], ["--no-session"]]) {
    const second = await w.proffer(["agent", "serve", "--resume", id, ...more]);
    expect([second.status, second.stderr]).toEqual([
      2,
      expect.stringMatching(/in use by another process|served already/),
    ]);
  }
  expect((await remote("status")).stdout).toContain("busy");

  host.kill("SIGKILL");
  await host.finished;
  expect(fs.statSync(path).isSocket()).toBe(true);
  for (const { status, stderr } of [await waiting, await remote("status")]) {
    expect([status, stderr]).toEqual([3, expect.stringContaining(`proffer agent serve --resume ${id}`)]);
  }
  expect(JSON.parse((await w.proffer(["agent", "sessions", "list", "--json"])).stdout)[0].socket).toBe(null);
  w.gateway.script = [done()];
  await serve(w, ["--resume", id]);
  expect(linesOf((await remote("send", "Go on", "--wait", "--json")).stdout).at(-1).patch).toContain("+two");
});

test.for(["the runtime folder", "/tmp"])(
  "a data folder too long for a socket's path is served from %s",
  async (place) => {
    const w = await world();
    const env = { PROFFER_HOME: join(w.dir, "long".repeat(30)), XDG_RUNTIME_DIR: place === "/tmp" ? "" : w.home };
    const { host, id, path } = await serve(w, [], { env });
    const folder = place === "/tmp" ? `/tmp/proffer-${process.getuid()}` : join(w.home, "proffer");
    expect(path).toBe(join(fs.realpathSync(folder), `${id}.sock`));
    // The client needs only the data folder.
    expect((await w.proffer(["agent", "quit", id], { env: { PROFFER_HOME: env.PROFFER_HOME } })).status).toBe(0);
    await host.finished;
    expect([fs.readdirSync(join(env.PROFFER_HOME, "sockets")), fs.existsSync(path)]).toEqual([[], false]);
  },
);

test.for(["auto", "landlock"])(
  "with the sandbox %s, the run's tools cannot reach its socket",
  async (sandbox, context) => {
    const w = await world({ env: { PROFFER_SANDBOX: sandbox } });
    if (sandbox === "landlock") {
      const { stdout } = await w.proffer(["workspace", "doctor"]);
      if (process.platform !== "linux" || /connect to Unix sockets outside/.test(stdout))
        context.skip("this tier cannot");
    }
    const { id, path, remote } = await serve(w);
    const connect = `require("net").connect("${path}", () => { console.log("reached"); process.exit() }).on("error", (e) => console.log(e.code))`;
    expect(w.exec(process.execPath, ["-e", connect])).toBe("reached\n");
    w.gateway.script = [
      bash(`'${process.execPath}' -e '${connect}'`),
      bash(`'${process.execPath}' '${w.bin}' agent quit ${id}`),
      done(),
    ];
    expect((await remote("send", "Try", "--wait")).status).toBe(0);
    const [connected, quit] = w.gateway.requests.at(-1).results;
    expect([connected, quit]).toEqual([
      expect.stringMatching(/^E[A-Z]+$/m),
      expect.stringContaining("runs do not nest"),
    ]);
  },
);

test("one signal ends `agent rpc` although its client never reads", async () => {
  const w = await world();
  w.gateway.script = [{ text: huge, ...call("write", "b.txt", "two\n") }, done()];
  const child = w.start(["agent", "rpc"], { stdin: "pipe" });
  child.stdout.pause();
  child.stdin.write(request(1, "send", { text: "Add b" }));
  await until(() => w.proposals().length > 0);
  child.kill("SIGTERM");
  await until(() => child.exitCode !== null, 20_000).finally(() => child.stdout.resume());
  expect(w.git("show", `${w.proposals()[0]}:b.txt`)).toBe("two");
});

test.for(["agent rpc", "agent stdio", "mcp"])("what an extension prints stays off the stdout of %s", async (name) => {
  const w = await world();
  const code = 'export default () => { process.stdout.write("raw\\n"); console.dir("dir"); };';
  w.write({ [join(w.data, "extensions", "loud.js")]: code });
  w.gateway.script = [done()];
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  const requests = {
    "agent rpc": request(1, "status"),
    "agent stdio":
      request(0, "initialize", { protocolVersion: 1 }) + request(1, "session/new", { cwd: w.repo, mcpServers: [] }),
    mcp: request(0, "initialize", hello) + request(1, "tools/call", { name: "run_task", arguments: { task: "x" } }),
  };
  const child = w.start(name.split(" "), { stdin: "pipe" });
  child.stdin.write(requests[name]);
  await until(() => child.output.stdout.includes('"id":1'));
  child.stdin.end();
  const { stdout, stderr } = await child.finished;
  expect(stdout).toMatch(/^(\{.*\}\n)+$/);
  expect(stderr).toContain("raw\n'dir'\n");
});

test.for(["-p x --json", "prompt --json", "customisations --json"])("and off that of %s", async (line) => {
  const w = await world();
  const code = `import { stdout } from "node:process";
    export default () => { stdout.write("half a line "); process.stdout.write("raw\\n"); console.table([1]); };`;
  w.write({ [join(w.data, "extensions", "loud.js")]: code });
  w.gateway.script = [done()];
  const { status, stdout, stderr } = await w.proffer(line.split(" "));
  expect([status, linesOf(stdout).length > 0]).toEqual([0, true]);
  expect(stderr).toMatch(/half a line raw\n┌/);
});

test("agent serve refuses files that come without a task", async () => {
  const w = await world();
  expect(await w.proffer(["agent", "serve", "@a.txt"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no task"),
  });
});
