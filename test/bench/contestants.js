// How each agent is installed and started, and an instant gateway that has it run shell commands.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { folder, installOnce, newerNode } from "../support/pinned.js";
import { streamOf } from "../support/replies.js";
import { dummyKey, projectRoot } from "../support/world.js";

/** Each agent has a prefix of its own, so that its size can be measured. */
export const prefixOf = (name) => join(folder, "bench", name);
const commandOf = (name) => join(prefixOf(name), "node_modules/.bin", name);
const task = "Run the commands";

export const contestants = {
  proffer: {
    tool: (command) => ["proffer", { args: ["bash-smart", "--", command] }],
    start: (world, url) => [commandOf("proffer"), ["-p", task], { ...world.env, PROFFER_ENDPOINT: url }],
  },
  pi: {
    package: "@earendil-works/pi-coding-agent",
    tool: (command) => ["bash", { command }],
    start({ home, env, write }, baseUrl) {
      write({ [`${home}/.pi/agent/models.json`]: JSON.stringify({ providers: { anthropic: { baseUrl } } }) });
      const args = ["--offline", "--provider", "anthropic", "--model", "claude-sonnet-4-5", "-p", task];
      // pi needs Node 22, which is installed apart from it if this Node is older.
      const PATH = `${join(prefixOf("node"), "node_modules/.bin")}:${env.PATH}`;
      return [commandOf("pi"), args, { PATH, HOME: home, ANTHROPIC_API_KEY: dummyKey }];
    },
  },
  claude: {
    package: "@anthropic-ai/claude-code",
    tool: (command) => ["Bash", { command }],
    start: ({ home, env }, url) => [
      commandOf("claude"),
      ["-p", task, "--dangerously-skip-permissions"],
      {
        ...{ PATH: env.PATH, HOME: home, ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: dummyKey },
        // Without IS_SANDBOX, it refuses to skip permissions as root, which is who runs in the network namespace.
        ...{ CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", IS_SANDBOX: "1" },
      },
    ],
  },
  codex: {
    package: "@openai/codex",
    tool: (cmd) => ["exec_command", { cmd }],
    start({ home, env, write }, url) {
      write({
        [`${home}/.codex/config.toml`]: `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics = { enabled = false }
features = { plugins = false }
[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
`,
      });
      const args = ["exec", "-s", "workspace-write", task];
      return [commandOf("codex"), args, { PATH: env.PATH, HOME: home, SCRIPTED_KEY: dummyKey }];
    },
  },
};

/** Installs the latest release of each peer, and this build of proffer, outside the project. */
export function install() {
  const npm = (...args) => execFileSync("npm", [...args, "--silent"], { cwd: projectRoot, encoding: "utf8" }).trim();
  for (const [name, contestant] of Object.entries(contestants)) {
    if (!contestant.package) continue;
    const latest = `${contestant.package}@${npm("view", contestant.package, "version")}`;
    installOnce(prefixOf(name), [latest]);
  }
  rmSync(prefixOf("proffer"), { recursive: true, force: true });
  if (newerNode.length > 0) installOnce(prefixOf("node"), newerNode);
  const tarball = npm("pack", "--ignore-scripts", "--pack-destination", folder).split("\n").at(-1);
  npm("install", "--prefix", prefixOf("proffer"), join(folder, tarball));
}

function responsesStream(call, id) {
  const item = call
    ? { type: "function_call", call_id: `call_${id}`, name: call[0], arguments: JSON.stringify(call[1]) }
    : { type: "message", role: "assistant", id: `msg_${id}`, content: [{ type: "output_text", text: "Done." }] };
  const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
  return [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: `resp_${id}`, usage } },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

/** Asks for each command in turn, then answers. `requests` has the time and body of each. */
export async function instantGateway({ tool }, commands) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const at = performance.now();
    const body = await text(incoming);
    if (incoming.method !== "POST") return response.writeHead(404).end();
    const command = commands[requests.push({ at, body }) - 1];
    const call = command && tool(command);
    const reply = call ? { name: call[0], calls: [JSON.stringify(call[1])] } : { text: "Done." };
    const stream = incoming.url.includes("/responses")
      ? responsesStream(call, requests.length)
      : streamOf(reply, "anthropic", { input: 1, output: 1 });
    response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
