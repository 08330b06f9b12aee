import { resolve } from "node:path";
import { flagLayer } from "../../settings/layers.ts";
import type { SettingName } from "../../settings/table.ts";
import { type Command, textFlag } from "../command.ts";

/** The flags cover the model, the limits and the sandbox. The client chooses everything else. */
const settings: SettingName[] = [
  ...(["model", "endpoint", "api", "provider", "fallback", "thinking", "contextWindow"] as const),
  ...(["maxTurns", "maxTokens", "maxCost", "deadlineSecs", "noSandbox", "noNetwork", "noRun", "readOnly"] as const),
  ...(["allowHosts", "maxMemoryMb", "maxProcesses", "maxDiskMb", "approve", "noOtherAgents"] as const),
  ...(["verbs", "extension", "noExtensions"] as const),
];

export const protocolCommands: Command[] = [
  {
    name: "agent stdio",
    about: "act as an editor's agent, over the Agent Client Protocol",
    settings,
    more: "It edits the editor's folder directly and asks before each call. --max-turns 0 means no cap.",
    async run(invocation) {
      const uncapped = /^\s*0+\s*$/.test(textFlag(invocation, "max-turns") ?? "");
      const flags = flagLayer({ ...invocation.flags, ...(uncapped && { "max-turns": undefined }) }, settings);
      // Each session has a folder of its own, and a file of this name there would be code that nobody has trusted.
      if (flags.extension) flags.extension = flags.extension.map((file) => resolve(invocation.cwd, file));
      const { serveAcp } = await import("../../acp/agent.ts");
      return serveAcp({ ...flags, ...(uncapped && { maxTurns: undefined }) }, invocation.env);
    },
  },
  {
    name: "mcp",
    about: "run an MCP server through which another agent can start tasks and apply their proposals",
    settings: [...settings, "with", "verify", "noLend"],
    async run(invocation) {
      // A bad flag is rejected now. Settings are read for each task, so that errors in them reach the caller.
      flagLayer(invocation.flags, this.settings ?? []);
      return (await import("../../mcp/server.ts")).serveMcp(invocation);
    },
  },
];
