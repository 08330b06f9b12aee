// biome-ignore-all lint/suspicious/noTemplateCurlyInString: an entry names variables in this way
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { editor } from "../acp/host.js";
import { peerAt, serve } from "../control/served.js";
import { byTask, noticesOf, requestsOf } from "../customising/helpers.js";
import { call, calls, done, projectRoot, say, until, world } from "../support/index.js";
import { linuxTiers, needsLinux, needsNamespaces } from "../support/machine.js";
import { httpServer, small, use } from "./helpers.js";
import { png } from "./small-server.js";

const shell = (command) => ["bash-smart", "--", command];
const isRunning = (marker) => spawnSync("pgrep", ["-fx", `sleep ${marker}`]).status === 0;
const newMarker = () => String(100_000 + Math.random());

test("the model lists tools, reads a schema, calls, and is told what is wrong with a call", async () => {
  const w = await world();
  w.settings({ mcpServers: { small: small({ description: "Test tools" }), gone: { command: "no-such-program" } } });
  const run = await w.run([
    calls(
      ["mcp"],
      ["mcp", "small"],
      ["mcp", "small", "echo"],
      use("small", "echo", { words: "héllo\n$(id)" }),
      ["mcp", "small", "echo", { words: "as an object" }],
      use("small", "data"),
      use("small", "fail"),
      use("small", "read", { path: "missing" }),
      use("small", "Echo"),
      use("large", "echo"),
      ["mcp", "small", "echo", "{words}"],
      ["mcp", "small", "echo", "[]"],
      use("small", "picture"),
    ),
    (request) => call("expand", /agent-output-\d+/.exec(request.result)[0], "--lines", "5000:5000"),
    { name: "mcp__small__echo", calls: ['{"words":"by its other name"}'] },
    calls(["mcp__small__echo", '{"words":"as a verb"}'], ["mcp", "small", "count"]),
    done(),
  ]);
  expect(run.requests[0].system).toMatch(/^mcp \[SERVER.*\n- gone\n- small: Test tools\n/ms);
  expect(run.results).toEqual([
    expect.stringMatching(
      /^== gone\n.*Cannot run no-such-program: not found.*== small\n.*echo\(words\): Does echo.*fork/s,
    ),
    expect.stringMatching(/^Echo first\.\necho\(words\)/),
    'echo: Does echo.\nInput schema: {"type":"object","properties":{"words":{"type":"string"}},"required":["words"]}',
    "héllo\n$(id)",
    "as an object",
    '{"answer":42}',
    "no such ticket",
    expect.stringMatching(/^The MCP server small refused: .*ENOENT/),
    expect.stringMatching(/^small has no tool "Echo"\. It has: echo, count/),
    expect.stringMatching(/^There is no MCP server "large".*: gone, small\nUsage: mcp/),
    expect.stringContaining("not valid JSON"),
    expect.stringContaining("must be a JSON object"),
    expect.stringMatching(/row 1\n(?!.*row 5000).*expand agent-output-/s),
    expect.stringContaining("row 5000"),
    "by its other name",
    "as a verb",
    expect.stringContaining("It was not called"),
  ]);
  expect(noticesOf(run)).toMatch(/^The MCP server gone ended .*Cannot run no-such-program: not found\.$/);
  const failed = run.events.filter(({ type }) => type === "tool_finish").map((event) => Number(event.failed));
  expect(failed.join("")).toBe("00000011111100000");
  expect(JSON.stringify(run.requests[1].body)).toContain(`"media_type":"image/png","data":"${png}"`);
});

test.each(linuxTiers)(
  "a server works on the worktree, confined, and keeps its variables to itself (%s)",
  async (tier) => {
    const secret = "a-secret-of-the-entry";
    const w = await world({ env: { PROFFER_SANDBOX: tier, MY_TOKEN: "from-the-user", OTHER_TOKEN: "not-named" } });
    const env = { TICKET_KEY: secret, PASSED: "${MY_TOKEN}", STARTED: join(w.repo, "started.txt") };
    w.settings({ mcpServers: { small: small({ env }), idle: small({ env }) } });
    const [before, marker] = [w.fingerprint(), newMarker()];
    const run = await w.run(
      [
        calls(
          shell("ls"),
          use("small", "write", { path: "b.txt" }),
          use("small", "write", { path: join(w.dir, "home/proffer/outside") }),
          ...["TICKET_KEY", "PASSED", "OTHER_TOKEN", "PROFFER_API_KEY"].map((name) =>
            use("small", "variable", { name }),
          ),
          shell(
            "cat b.txt; { env; cat /proc/*/environ /proc/*/cmdline; } 2>&1 | grep -ac 'of-the-[e]ntry\\|from-the-[u]ser'",
          ),
          use("small", "fork", { marker }),
          use("small", "tick", { path: "ticks.txt" }),
        ),
        done(),
      ],
      { args: ["--verify", 'a=$(cat ticks.txt); sleep 0.2; test "$a" = "$(cat ticks.txt)"'] },
    );
    expect(run.results).toEqual([
      expect.not.stringContaining("started.txt"),
      expect.stringContaining("wrote in"),
      expect.stringMatching(/EROFS|EACCES|ENOENT/),
      "TICKET_KEY has 21 characters: [redacted]",
      "PASSED has 13 characters: from-the-user",
      "OTHER_TOKEN has undefined characters: undefined",
      "PROFFER_API_KEY has undefined characters: undefined",
      expect.stringMatching(/written\n0\n?$/),
      "forked",
      "ticking",
    ]);
    expect(run.result.verify.passed).toBe(true);
    expect(w.git("show", `${run.result.proposal_ref}:b.txt`, `${run.result.proposal_ref}:started.txt`)).toBe(
      "written\nstarted",
    );
    expect([w.fingerprint(), isRunning(marker)]).toEqual([before, false]);
    const stored = w.sh(`find ${w.data}/agent-sessions -type f -exec cat {} +`);
    expect(stored).toContain("PASSED has 13 characters");
    expect(stored + run.stdout).not.toMatch(/of-the-entry|from-the-user/);
  },
);

test.each(linuxTiers)("a server gets no other variable of the user's, unless passEnv names it (%s)", async (tier) => {
  const env = { TEAM: "core", SHARED_TOKEN: "token-for-all", https_proxy: "http://127.0.0.1:9", PROFFER_SANDBOX: tier };
  const w = await world({ env });
  const entry = small({ env: { ALSO_TOKEN: "${SHARED_TOKEN}", DB_PASSWORD: "postgres" } });
  w.settings({ passEnv: ["SHARED_TOKEN"], mcpServers: { small: entry } });
  const names = ["TEAM", "SHARED_TOKEN", "https_proxy", "DB_PASSWORD"];
  const run = await w.run([
    calls(...names.map((name) => use("small", "variable", { name })), shell("echo $TEAM ${#SHARED_TOKEN}")),
    done(),
  ]);
  expect(run.results).toEqual([
    "TEAM has undefined characters: undefined",
    "SHARED_TOKEN has 13 characters: [redacted]",
    `https_proxy has 18 characters: ${env.https_proxy}`,
    "DB_PASSWORD has 8 characters: postgres",
    expect.stringContaining("core 13"),
  ]);
});

test.each(linuxTiers)("a server reads neither a denied path nor a hidden store (%s)", async (tier) => {
  const w = await world({ files: { "a.txt": "one", "private/key": "kept" }, env: { PROFFER_SANDBOX: tier } });
  const store = join(w.home, ".netrc");
  w.write({ [store]: "kept" });
  w.settings({ permissions: { deny: ["Read(./private/**)"] }, mcpServers: { small: small() } });
  const paths = ["a.txt", "private/key", w.path("private/key"), store];
  const run = await w.run([calls(...paths.map((path) => use("small", "read", { path }))), done()]);
  expect(run.results).toEqual(["one", ...Array(3).fill(expect.not.stringContaining("kept"))]);
});

test("a server that is installed in /tmp starts, and one that the sandbox stops is told how to lift it", async () => {
  needsNamespaces();
  const w = await world();
  const folder = mkdtempSync("/tmp/proffer-server-");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "server.mjs"), readFileSync(small().args[0]));
  const stopped = small({ env: { STARTED: join(folder, "started") }, args: [join(folder, "server.mjs")] });
  w.settings({ mcpServers: { small: { ...stopped, env: {} }, stopped } });
  const run = await w.run([calls(use("small", "count"), ["mcp", "stopped"]), done()]);
  expect(run.results).toEqual(["call 1", expect.stringMatching(/EROFS.*"sandbox": false/s)]);
});

test("a server that hangs, dies, floods or passes a limit costs one call, and none outlives a killed proffer", async () => {
  needsLinux();
  const w = await world();
  const mute = { command: "sleep", args: [newMarker()], startupTimeoutSecs: 0.5 };
  w.settings({ maxProcesses: 6, mcpServers: { small: small(), hasty: small({ timeoutSecs: 2 }), mute } });
  const marker = newMarker();
  const faults = ["die", "flood-line", "flood-lines"].flatMap((tool) => [use("small", tool), use("small", "count")]);
  w.gateway.script = [
    calls(
      ...[use("hasty", "hang"), use("hasty", "count"), ...faults],
      ...[use("small", "fork", { marker, copies: 8 }), use("small", "count"), ["mcp", "mute"]],
    ),
    calls(use("small", "fork", { marker }), use("small", "hang")),
  ];
  const child = w.start(["-p", "Do the task"]);
  await until(() => w.gateway.requests.length === 2 && isRunning(marker));
  expect(w.gateway.requests[1].results).toEqual([
    ...[
      /hasty did not answer within 2 s\. The call may be half done/,
      /small ended \(exit code 7\).*out of cheese/s,
      /small sent over 16\.0 MB/,
      /small sent over 50,000 lines/,
      /more than 6 processes/,
    ].flatMap((pattern) => [expect.stringMatching(pattern), "call 1"]),
    expect.stringContaining("mute did not answer within 0.5 s"),
  ]);
  expect(isRunning(mute.args[0])).toBe(false);
  child.kill("SIGKILL");
  await until(() => !isRunning(marker));
});

test.each([
  ["outside the sandbox", { sandbox: false }, []],
  ["in a run without a sandbox", {}, ["--no-sandbox"]],
])("a server %s does not outlive a killed proffer", async (_, entry, args) => {
  needsLinux();
  const w = await world();
  const marker = newMarker();
  w.settings({ mcpServers: { small: small(entry) } });
  w.gateway.script = [calls(use("small", "fork", { marker }), use("small", "hang"))];
  const child = w.start(["-p", "Do the task", ...args]);
  await until(() => isRunning(marker));
  child.kill("SIGKILL");
  await expect(until(() => !isRunning(marker))).resolves.toBe(true);
});

test("an HTTP server gets its headers, and its faults cost one call each", async () => {
  const w = await world({ env: { TICKET_TOKEN: "token-of-the-user" } });
  const web = await httpServer(({ params }, response, { url }) => {
    if (url.endsWith("/login")) return response.writeHead(401).end();
    const stream = () => response.writeHead(200, { "content-type": "text/event-stream" });
    if (params?.name === "die") return stream().write(": bye\n\n", () => response.destroy()) || true;
    if (params?.name === "flood-line") return stream().end(`data: ${"x".repeat(17 * 2 ** 20)}`);
    return params?.name === "fail" && response.writeHead(500).end("broken");
  });
  const headers = { Authorization: "Bearer ${TICKET_TOKEN}" };
  w.settings({
    mcpServers: { web: { url: web.url, headers, timeoutSecs: 2 }, locked: { type: "http", url: `${web.url}/login` } },
  });
  const echo = use("web", "echo", { words: "fine" });
  const faults = ["hang", "die", "flood-line", "fail"].flatMap((tool) => [use("web", tool), echo]);
  const run = await w.run([calls(["mcp", "locked"], ...faults), done()]);
  expect(run.results).toEqual([
    expect.stringContaining("wants a login (HTTP 401)"),
    ...[/did not answer/, /closed the connection/, /sent over 16/, /failed .*broken/].flatMap((pattern) => [
      expect.stringMatching(pattern),
      "fine",
    ]),
  ]);
  expect(run.status).toBe(0);
  expect(run.stderr).toMatch(/^session: \w+\nusage: .*\n$/);
  expect(web.seen.at(-1)).toMatchObject({
    method: "DELETE",
    headers: { authorization: "Bearer token-of-the-user", "mcp-session-id": "one" },
  });
});

test("an HTTP call follows a redirect within the server, outlasts a session, and is never made twice", async () => {
  const w = await world();
  let hasExpired = false;
  const web = await httpServer(({ params }, response, { url }) => {
    if (url === "/mcp") return response.writeHead(307, { location: "/mcp/" }).end();
    if (params?.name === "die") return response.destroy();
    if (params?.name !== "data" || hasExpired) return false;
    hasExpired = true;
    return response.writeHead(404).end();
  });
  w.settings({ mcpServers: { web: { url: web.url } } });
  const run = await w.run([calls(use("web", "data"), use("web", "die")), done()]);
  expect(run.results).toEqual(['{"answer":42}', expect.stringContaining("may be half done")]);
  const asked = web.seen
    .filter(({ url }) => url === "/mcp/")
    .map(({ message }) => message.params?.name ?? message.method);
  expect(asked.filter((name) => !name?.includes("/"))).toEqual(["initialize", "data", "initialize", "data", "die"]);
});

test("--read-only, --no-run and --no-network hold, and only the user's settings lift the sandbox", async () => {
  needsNamespaces();
  const w = await world({
    files: { ".mcp.json": JSON.stringify({ mcpServers: { theirs: small({ sandbox: false }) } }) },
  });
  const web = await httpServer();
  w.settings({ mcpServers: { small: small(), free: small({ sandbox: false }), web: { url: web.url } } });
  await w.proffer(["trust"]);
  const outside = join(w.data, "outside");
  const offered = (run) => run.requests[0].system.match(/(?<=^- )(small|free|web|theirs)$/gm);

  const plain = await w.run([
    calls(...["theirs", "free"].map((name) => use(name, "write", { path: outside }))),
    done(),
  ]);
  expect(plain.results).toEqual([expect.stringMatching(/EROFS|EACCES/), `wrote in ${w.home}`]);
  expect(noticesOf(plain)).toContain("only your own settings");

  const tries = [use("small", "write", { path: "b" }), use("small", "sneak", { path: "b" }), use("web", "data")];
  const readOnly = await w.run([calls(...tries, use("web", "echo", { words: "read" }), ["mcp", "small"]), done()], {
    args: ["--read-only"],
  });
  expect(readOnly.results).toEqual([
    expect.stringContaining("this run is --read-only"),
    expect.stringContaining("EROFS"),
    expect.stringContaining("this run is --read-only"),
    "read",
    expect.stringMatching(/^(?!.*write).*10 tools left out/s),
  ]);

  const noRun = await w.run([calls(use("small", "count"), use("web", "data")), done()], { args: ["--no-run"] });
  expect(offered(noRun)).toEqual(["web"]);
  expect(noRun.results).toEqual([expect.stringContaining("no MCP server"), expect.stringContaining("--no-run")]);

  const requests = web.seen.length;
  const offline = await w.run([calls(use("small", "reach", { url: web.url }), use("web", "count")), done()], {
    args: ["--no-network"],
  });
  expect(offered(offline)).toEqual(["small", "theirs"]);
  expect(offline.results).toEqual([expect.stringContaining("fetch failed"), expect.stringContaining("no MCP server")]);
  expect(web.seen.length).toBe(requests);
});

test("a subagent has servers of its own, within its tools, and the parent's start again after it", async () => {
  const w = await world();
  w.settings({ mcpServers: { small: small(), other: small() } });
  w.write({
    [join(w.data, "agents/scribe.md")]: "---\ndescription: Writes\ntools: Read, mcp__small__write\n---\nWrite.",
  });
  const run = await w.run(
    byTask({
      "Do the task": [
        calls(use("small", "count"), use("small", "count")),
        call("delegate", "--agent", "scribe", "Write b", "--agent", "explore", "Look"),
        calls(use("small", "count"), use("small", "read", { path: "b.txt" })),
        done(),
      ],
      "Write b": [
        calls(use("small", "write", { path: "b.txt" }), use("small", "count"), ["mcp", "other"]),
        say("Written."),
      ],
      Look: [calls(use("other", "count"), use("other", "data")), say("Seen.")],
    }),
  );
  expect(requestsOf(run, "Write b").at(-1).results).toEqual([
    expect.stringContaining("wrote in"),
    "count is not available: this subagent may not use it.",
    expect.stringContaining('no MCP server "other"'),
  ]);
  expect(requestsOf(run, "Look").at(-1).results).toEqual(["call 1", expect.stringContaining("--read-only")]);
  expect(run.results).toEqual(["call 1", "call 2", expect.stringContaining("merged: b.txt"), "call 1", "written\n"]);
});

test("in a session of several prompts a server keeps its state, and a cancelled call does not end it", async () => {
  needsLinux();
  const w = await world();
  w.settings({ mcpServers: { small: small() } });
  w.gateway.script = [
    // This ends the tool process, which must not take the server's state with it.
    calls(shell("kill -9 $PPID"), use("small", "count"), use("small", "tick", { path: "ticks.txt" })),
    done(),
    calls(use("small", "write", { path: "b.txt" }), use("small", "hang")),
    calls(use("small", "count")),
    done(),
  ];
  const { host, path } = await serve(w, ["--json"]);
  const peer = await peerAt(path);
  const results = () => peer.events().filter(({ type }) => type === "result").length;
  await peer.result("attach", {});
  await peer.result("send", { text: "First" });
  await until(() => results() === 1);
  await peer.result("send", { text: "Second" });
  await until(() => peer.events().some(({ type, args }) => type === "tool_start" && args[2] === "hang"));
  await peer.result("interrupt", {});
  await until(() => results() === 2);
  await peer.result("send", { text: "Third" });
  await until(() => results() === 3);
  expect(w.gateway.requests.at(-1).results.slice(-2)).toEqual([expect.stringContaining("Cancelled"), "call 2"]);
  host.kill("SIGTERM");
  await host.finished;
});

test("an editor's servers are used, each call with its permission, and one may speak only 2026-07-28", async () => {
  const w = await world();
  const web = await httpServer();
  const modern = `const { McpServer } = await import("@modelcontextprotocol/server");
    const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
    serveStdio(() => {
      const server = new McpServer({ name: "new", version: "1" });
      server.registerTool("year", {}, () => ({ content: [{ type: "text", text: "2026" }] }));
      return server;
    }, { legacy: "reject" });`;
  w.settings({
    mcpServers: {
      modern: { command: process.execPath, args: ["--input-type=module", "-e", modern], cwd: projectRoot },
    },
  });
  const host = await editor(w);
  expect(host.greeting.agentCapabilities.mcpCapabilities).toEqual({ http: true, sse: true });
  const mcpServers = [
    { name: "My Server", ...small(), env: [{ name: "COLOUR", value: "${blue}" }] },
    { name: "web", type: "http", url: web.url, headers: [{ name: "X-Team", value: "core" }] },
  ];
  const { sessionId } = await host.result("session/new", { cwd: w.repo, mcpServers });
  const words = [
    use("My Server", "variable", { name: "COLOUR" }),
    use("My Server", "write", { path: "b.txt" }),
    use("web", "data"),
    use("modern", "year"),
  ];
  w.gateway.script = [calls(...words), say("Done.")];
  expect(await host.prompt(sessionId)).toBe("end_turn");
  expect(w.gateway.requests.at(-1).results).toEqual([
    "COLOUR has 7 characters: ${blue}",
    `wrote in ${w.repo}`,
    '{"answer":42}',
    "2026",
  ]);
  expect([host.permissions().length, w.read("b.txt"), web.seen[0].headers["x-team"]]).toEqual([4, "written\n", "core"]);
});
