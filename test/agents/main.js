// `npm run test:agents`: installs the real agents, and then runs their tests in a network with nothing but loopback.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { offline } from "../support/offline.js";
import { installPinned } from "../support/pinned.js";
import { projectRoot } from "../support/world.js";

const commands = installPinned("agents", [
  "@anthropic-ai/claude-code@2.1.358",
  "@agentclientprotocol/claude-agent-acp@0.117.1",
  "@openai/codex@0.177.3",
  "@agentclientprotocol/codex-acp@2.14.1",
  "@google/gemini-cli@0.72.0",
  "opencode-ai@1.19.5",
]);

const { NO_COLOR } = process.env;
const [program, args, options] = offline(
  join(projectRoot, "node_modules/vitest/vitest.mjs"),
  ["run", "--config", "test/agents/vitest.config.js", ...process.argv.slice(2)],
  { AGENT_COMMANDS: commands, NO_COLOR },
);
process.exitCode = spawnSync(program, args, { ...options, cwd: projectRoot, stdio: "inherit" }).status ?? 1;
