// The reference MCP servers from npm and one on the Python SDK, started as their own instructions say.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { use } from "../mcp-client/helpers.js";
import { linuxTiers, processesWith, unprivileged } from "../sandbox/settings.js";
import { calls, createWorld, done } from "../support/index.js";
import { needsNamespaces } from "../support/machine.js";
import { toolchainEnv } from "./toolchains.js";

const reference = (name) => `@modelcontextprotocol/server-${name}@2026.8.31`;
const mcpServers = {
  // The user has this one installed, and the sandbox has to fetch the next.
  everything: { command: "npx", args: ["--no", "mcp-server-everything"], env: { COLOUR: "blue" } },
  filesystem: {
    command: "npx",
    args: ["-y", "--prefer-offline", reference("filesystem"), "."],
    startupTimeoutSecs: 240,
  },
  notes: { command: ".venv/bin/python", args: ["server.py"] },
};

let w;
beforeAll(async () => {
  const files = {
    ".gitignore": ".venv\nnode_modules\n",
    ".mcp.json": JSON.stringify({ mcpServers }),
    "package.json": "{}",
    "a.txt": "one\n",
    "server.py": readFileSync(join(import.meta.dirname, "mcp-server.py")),
  };
  w = await createWorld({ uid: unprivileged, files, env: { ...toolchainEnv, TEAM: "core" } });
  w.sh(`npm install --silent --no-save ${reference("everything")}`);
  w.sh("uv venv -q --python /usr/bin/python3 && uv pip install -q --compile-bytecode mcp==2.4.1");
  await w.proffer(["trust"]);
});
afterAll(() => w?.close());

test.each(linuxTiers)("in the %s tier, a repository's servers work on the worktree", async (tier) => {
  const before = w.fingerprint();
  const run = await w.run(
    [
      calls(
        ["mcp"],
        ["mcp", "everything", "get-sum"],
        use("everything", "get-sum", { a: 2, b: 3 }),
        use("everything", "get-sum", { a: "two" }),
        use("everything", "get-env"),
        use("everything", "get-tiny-image"),
        use("everything", "trigger-long-running-operation", { duration: 0.2, steps: 2 }),
        use("filesystem", "edit_file", { path: "a.txt", edits: [{ oldText: "one", newText: "two" }] }),
        use("notes", "note", { text: "héllo" }),
        use("filesystem", "read_text_file", { path: "notes.txt" }),
      ),
      done(),
    ],
    { env: { PROFFER_SANDBOX: tier } },
  );
  expect(run.results).toEqual([
    expect.stringMatching(
      /^== everything\n.*echo\(message\).*== filesystem\n.*write_file\(path, content\).*add\(a, b\)/s,
    ),
    expect.stringContaining('"required":["a","b"]'),
    "The sum of 2 and 3 is 5.",
    expect.stringContaining("expected number"),
    expect.stringMatching(/^(?!.*(TEAM|dummy-key)).*"COLOUR": "blue"/s),
    expect.stringContaining("[image/png, "),
    expect.stringContaining("completed"),
    expect.stringContaining("+two"),
    "noted",
    "héllo",
  ]);
  const ref = run.result.proposal_ref;
  expect(w.git("diff", "--name-only", `${ref}^`, ref)).toBe("a.txt\nnotes.txt");
  expect([w.fingerprint(), processesWith(".bin/mcp-server-")]).toEqual([before, []]);
});

test("with --no-network, npx does not wait for the registry", async () => {
  needsNamespaces();
  const run = await w.run([calls(["mcp", "filesystem"], use("everything", "echo", { message: "hi" })), done()], {
    args: ["--no-network"],
  });
  expect(run.results).toEqual([expect.stringContaining("ENOTCACHED"), "Echo: hi"]);
});

test("a --read-only run gets the tools that a server marks as read-only", async () => {
  const steps = calls(use("notes", "add", { a: 2, b: 3 }), use("notes", "note", { text: "no" }));
  const run = await w.run([steps, done()], { args: ["--read-only"] });
  expect(run.results).toEqual(["5", expect.stringContaining("this run is --read-only")]);
});

test("the Python server is reached over HTTP, also through a redirect, and over SSE", async () => {
  const listening = async (type, path) => {
    const server = spawn(w.path(".venv/bin/python"), ["server.py", type], { cwd: w.repo, env: w.env });
    onTestFinished(() => server.kill("SIGKILL"));
    const [port] = await once(server.stdout, "data");
    return { type, url: `http://127.0.0.1:${Number(port)}${path}` };
  };
  // Starlette redirects a path that ends with a slash.
  const [web, old] = await Promise.all([listening("http", "/mcp/"), listening("sse", "/sse")]);
  w.settings({ mcpServers: { web, old } });
  const sum = { a: 2, b: 3 };
  const run = await w.run([calls(["mcp", "web"], use("web", "add", sum), use("old", "add", sum)), done()]);
  expect(run.results).toEqual(["add(a, b): Adds two numbers.\nnote(text): Writes notes.txt.", "5", "5"]);
});
