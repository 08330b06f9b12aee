import type { AgentDefinition } from "../../customising/agents.ts";
import { runMcpVerb } from "../../mcp-client/verb.ts";
import { accessOf } from "../../settings/context.ts";
import type { ToolResult } from "../../tools/tool-process.ts";
import type { PreparedFiles } from "../backends/backend.ts";
import type { Customisations } from "../customisations.ts";
import type { Reporter } from "../reporter.ts";

interface Caller {
  files: PreparedFiles;
  customisations: Customisations;
  reporter: Reporter;
  definition?: AgentDefinition;
  plans?: boolean;
}

/** Runs the verb `mcp` on the files of the agent that called it, and within that agent's limits. */
export function mcp(
  args: string[],
  { files, customisations, reporter, definition, plans }: Caller,
  signal: AbortSignal,
): Promise<ToolResult> {
  const { context, root: checkout } = customisations;
  return runMcpVerb(args, {
    ...{ context, checkout, signal, tools: files.tools, worktree: files.workspace?.slot.tree },
    notify: reporter.notify,
    servers: customisations.serversOf(definition),
    access: plans || definition?.readOnly ? "read-only" : accessOf(context.settings),
    allowed: definition?.mcpTools,
    denied: definition?.deniedMcpTools,
  });
}
