// Has the real Claude Code and Codex hand proffer a task, set up as docs/guides/other-agents.md says. Their models are scripted.
// It needs `claude` and `codex` on PATH. Run it with no network but loopback, and with TMPDIR outside /tmp.
import { strict as assert } from "node:assert";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { call, done, streamOf } from "../support/replies.js";
import { createWorld, dummyKey, projectRoot } from "../support/world.js";

const page = readFileSync(join(projectRoot, "docs/guides/other-agents.md"), "utf8");
const snippet = (start) =>
  [...page.matchAll(/```\w+\n(.*?)```/gs)].find(([, code]) => code.startsWith(start))[1].trim();

function responses(step, id) {
  const item = step
    ? { type: "function_call", call_id: `call_${id}`, ...step, arguments: JSON.stringify(step.input) }
    : { type: "message", role: "assistant", id: `msg_${id}`, content: [{ type: "output_text", text: "Done." }] };
  const response = { id: `resp_${id}`, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
  return [
    { type: "response.output_item.done", item },
    { type: "response.completed", response },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

/** Runs `command` with a model that makes each of `steps` in turn. `check` gets the last request that it saw. */
async function scenario(name, command, steps, check) {
  const w = await createWorld();
  let last = "";
  const model = createServer(async (request, response) => {
    const body = await text(request);
    const works = body.includes('"tools":[{') && !request.url.includes("count_tokens");
    const step = works ? steps.shift() : undefined;
    if (works) last = body;
    const reply = step ? { name: step.name, calls: [JSON.stringify(step.input)] } : { text: "Done." };
    const stream = request.url.includes("/responses")
      ? responses(step, Date.now())
      : streamOf(reply, "anthropic", { input: 1, output: 1 });
    response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${model.address().port}`;
  for (const folder of ["bin", "tmp"]) mkdirSync(join(w.dir, folder));
  symlinkSync(w.bin, join(w.dir, "bin", "proffer"));
  w.write({
    [join(w.home, ".codex/config.toml")]: `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics = { enabled = false }
features = { plugins = false }
model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses", env_key = "ANTHROPIC_API_KEY" }
${snippet("[mcp_servers")}
default_tools_approval_mode = "approve"`,
  });
  w.gateway.script = [call("write", "b.txt", "two\n"), done()];
  const own = { PATH: `${w.dir}/bin:${w.env.PATH}`, ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: dummyKey };
  const options = {
    cwd: w.repo,
    env: { ...w.env, PROFFER_HOME: undefined, TMPDIR: join(w.dir, "tmp"), ...own },
    timeout: 120_000,
  };
  const output = await new Promise((resolve) =>
    execFile("sh", ["-ec", command], options, (_, ...out) => resolve(out)).stdin.end(),
  );
  try {
    check(w, last);
    console.log(`ok: ${name}`);
  } catch (error) {
    console.log(`FAILED: ${name}\n${error.message.slice(0, 200)}\n${output.join("\n").slice(-3000)}`);
    process.exitCode = 1;
  }
  model.close().closeAllConnections();
  await w.close();
}

const tools = [
  ["run_task", { task: "Add b" }],
  ["apply_proposal", { ref: "last" }],
];
const applied = (w) => assert.equal(w.read("b.txt"), "two\n");
const inShell = () => [
  {
    name: "exec_command",
    input: { cmd: "proffer -p 'Add b' --apply --json </dev/null", login: false, yield_time_ms: 30_000 },
  },
];
const codex = snippet("codex").replace("codex", "codex exec Go");

await scenario(
  "Claude Code, over MCP",
  `${snippet("claude")}; claude -p Go --allowedTools mcp__proffer`,
  tools.map(([name, input]) => ({ name: `mcp__proffer__${name}`, input })),
  applied,
);
await scenario(
  "Codex, over MCP",
  "codex exec Go",
  tools.map(([name, input]) => ({ namespace: "mcp__proffer", name, input })),
  applied,
);
await scenario(
  "in Codex's sandbox, with .git read-only",
  codex.replace(" --add-dir .git", ""),
  inShell(),
  (w, seen) => {
    assert.match(seen, /\.git is read-only/);
    assert.equal(w.gateway.count, 0);
  },
);
await scenario("in Codex's sandbox, as the page says", codex, inShell(), (w, seen) => {
  applied(w);
  assert.match(seen, /are kept in \S+\/tmp\/proffer-data/);
  console.log(`tier: ${/sandbox\W+(namespace|landlock)/.exec(seen)[1]}`);
});
await scenario("in Codex's sandbox, without the network", codex.replace("=true", "=false"), inShell(), (w, seen) => {
  assert.match(seen, /exit_code\W+2/);
  assert.equal(w.gateway.count, 0);
});
