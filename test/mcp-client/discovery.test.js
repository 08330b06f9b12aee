// biome-ignore-all lint/suspicious/noTemplateCurlyInString: an entry names variables in this way
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findServers } from "../../src/mcp-client/discovery.ts";
import { isNamedBy } from "../../src/mcp-client/server.ts";
import { loadContext } from "../../src/settings/context.ts";
import { grantTrust, readContent } from "../../src/settings/trust.ts";
import { bash, done, world } from "../support/index.js";

const find = (w, given = {}) => findServers(loadContext(given, w.repo, w.env), w.repo);
const file = (mcpServers, more) => JSON.stringify({ mcpServers, ...more });
const commandsOf = ({ servers }) => Object.fromEntries(servers.map(({ name, launch }) => [name, launch.command]));

test("a repository's servers need the trust of the set-up, and the first entry of a name counts", async () => {
  const w = await world({
    files: {
      ".mcp.json": `\ufeff${file({ a: { command: "shared" }, b: { command: "shared" }, c: { command: "shared" }, off: { command: "x" } })}\r\n`,
      ".claude/settings.local.json": '{"disabledMcpjsonServers": ["off"]}',
      ".proffer/settings.json": file({ p: { command: "project" } }),
      ".codex/config.toml": '[mcp_servers.x]\r\ncommand = "project codex"\r\n',
    },
  });
  w.settings({ mcpServers: { a: { command: "own" }, unwanted: { disabled: "true" } } });
  w.write({
    [join(w.home, ".claude.json")]: file(
      { c: { command: "claude" }, unwanted: { command: "x" }, proffer: { command: "proffer", args: ["mcp"] } },
      {
        projects: {
          [w.repo]: { mcpServers: { b: { command: "local" } } },
          "/other": { mcpServers: { z: { command: "x" } } },
        },
      },
    ),
    [join(w.home, ".codex/config.toml")]: 'model = "m"\n[mcp_servers.d]\ncommand = "codex"\n',
  });
  // This is all that an earlier release recorded.
  grantTrust(w.repo, readContent(w.repo), loadContext({}, w.repo, w.env).folders);
  const before = await find(w);
  expect(commandsOf(before)).toEqual({ a: "own", b: "local", c: "claude", d: "codex" });
  expect(before.notices).toEqual([expect.stringMatching(/not trusted: its MCP servers p, c, x\..*proffer trust/)]);

  await w.proffer(["trust"]);
  const after = await find(w);
  expect(commandsOf(after)).toEqual({
    a: "own",
    b: "local",
    c: "shared",
    d: "codex",
    p: "project",
    x: "project codex",
  });
  expect(after.notices).toEqual([]);
  expect(after.found.filter(({ counts }) => !counts).map(({ name, reason }) => `${name}: ${reason}`)).toEqual([
    "unwanted: it is disabled",
    ...["a", "b"].map((name) => expect.stringMatching(`^${name}: .* comes first`)),
    "off: it is turned off in Claude Code",
    expect.stringMatching(/^c: .*\.mcp\.json comes first/),
    expect.stringMatching(/^unwanted: .*comes first/),
    "proffer: it is proffer itself",
  ]);
  expect(commandsOf(await find(w, { noOtherAgents: true }))).toEqual({ a: "own", p: "project" });

  const run = await w.run([bash("cat ~/.claude.json ~/.codex/config.toml"), done()]);
  expect(run.results[0]).not.toContain("command");

  w.write({ ".mcp.json": file({ c: { command: "changed" } }) });
  expect(commandsOf(await find(w))).toEqual(commandsOf(before));
});

test("variables are filled in as each format says, and a bad entry or file is named and stops nothing", async () => {
  const w = await world({ env: { TOKEN: "the-users-token", EMPTY: "", HOST: "example.test" } });
  w.settings({
    mcpServers: {
      filled: {
        command: " ${BIN:-node} ",
        args: ["${CLAUDE_PROJECT_DIR}/s.js", "${EMPTY:-x}${EMPTY}", 8080, "$HOST", "--api-key", "key-in-an-argument"],
        env: { A: "${TOKEN}", B: "${UNSET}", DEBUG: true, MODE: "production" },
        cwd: null,
        timeout: "5000",
        autoApprove: [],
      },
      web: { type: "streamable-http", url: "https://${HOST}/mcp?key=key-in-the-query" },
      old: { url: "https://example.test/sse" },
      ...{
        empty: {},
        text: "npx x",
        args: { command: "x", args: "-y" },
        socket: { type: "ws", url: "ws://example.test" },
      },
      ...{ nowhere: { url: "${UNSET}/mcp" }, broken: { url: "https://example.test", headers: { A: "one\ntwo" } } },
    },
  });
  w.write({
    [join(w.home, ".codex/config.toml")]: `[mcp_servers.local]
command = "x"
args = ["\${HOST}"]
env_vars = ["HOST", "UNSET"]
env = { B = "2" }
tool_timeout_sec = 7
enabled_tools = ["one"]
[mcp_servers."far away"]
url = "https://example.test"
bearer_token_env_var = "TOKEN"
env_http_headers = { X-Host = "HOST" }
[mcp_servers.off]
command = "x"
enabled = false`,
  });
  const { servers, notices } = await find(w);
  expect(servers).toMatchObject([
    {
      name: "far away",
      launch: { type: "http", headers: { Authorization: "Bearer the-users-token", "X-Host": "example.test" } },
    },
    {
      launch: {
        command: "node",
        args: [`${w.repo}/s.js`, "x", "8080", "$HOST", "--api-key", "key-in-an-argument"],
        env: { A: "the-users-token", B: "${UNSET}", DEBUG: "true" },
      },
      timeoutSecs: 5,
      secrets: ["key-in-an-argument"],
    },
    { launch: { args: ["${HOST}"], env: { HOST: "example.test", B: "2" } }, timeoutSecs: 7, enabledTools: ["one"] },
    { name: "old", launch: { type: "sse" } },
    { launch: { type: "http", url: "https://example.test/mcp?key=key-in-the-query" }, secrets: ["key-in-the-query"] },
  ]);
  expect(notices).toEqual(
    [
      /filled .*: UNSET is not set/,
      /empty .* needs "command" or "url"/,
      /text .* must be an object/,
      /args .* field args is wrong/,
      /socket .* type is "ws"/,
      /nowhere .* not used: UNSET is not set/,
      /broken .* header A must be one line/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );

  w.settings({});
  w.write({
    [join(w.home, ".claude.json")]: '{"mcpServers": {"a": ',
    [join(w.home, ".codex/config.toml")]: '[mcp_servers.a]\ntoken = "never-quoted',
  });
  symlinkSync(join(w.home, ".claude.json"), w.path(".mcp.json"));
  expect((await find(w)).notices).toEqual([
    expect.stringMatching(/\.mcp\.json: it leads outside/),
    expect.stringMatching(/\.claude\.json:1: not valid JSON/),
    expect.stringMatching(/config\.toml:2: not valid TOML \([^\n]*\)\.$/),
  ]);
});

test("only what is a secret is masked", async () => {
  const w = await world();
  const args = ["postgres://app:hunter22@db/app", "--header", "Authorization: Bearer token-1234", "--key=./key.pem"];
  const env = { MODEL: "claude-sonnet-4-20250514", DB_PASSWORD: "postgres", HEADERS: '{"A":"Bearer token-5678"}' };
  w.settings({ mcpServers: { one: { command: "x", args, env } } });
  expect((await find(w)).servers[0].secrets).toEqual(["token-5678", args[0], "token-1234"]);
});

test("a broken .mcp.json is named, and does not keep .proffer/ from being trusted", async () => {
  const w = await world({
    files: { ".mcp.json": '{"mcpServers": {\n"a"', ".proffer/settings.json": '{"setup": "true"}' },
  });
  expect(await w.proffer(["trust"])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(".proffer is trusted"),
    stderr: expect.stringContaining(".mcp.json:2: not valid JSON"),
  });
  w.write({ ".mcp.json": '{"mcp_servers": {"a": {"command": "x"}}}' });
  expect((await find(w)).notices).toEqual([expect.stringContaining('must be under "mcpServers"')]);
});

test.each([
  ["mcp__git_hub", "any", true],
  ["mcp__git_hub__*", "any", true],
  ["mcp__git_hub__get_*", "get_issue", true],
  ["mcp__git_hub__get", "get_issue", false],
  ["mcp__git_hub__get", undefined, true],
  ["mcp__git", undefined, false],
])("%s takes in the tool %s of git.hub: %s", (name, tool, expected) => {
  expect(isNamedBy([name], "git.hub", tool)).toBe(expected);
});
