/** An MCP server as proffer knows it before its first use, and what a run may do with it. */
import { plainMcpName } from "../permissions/tools.ts";
import type { Settings } from "../settings/settings.ts";

export interface StdioLaunch {
  type: "stdio";
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string;
  confined: boolean;
}

export interface HttpLaunch {
  type: "http" | "sse";
  url: string;
  headers: Record<string, string>;
}

export interface Server {
  name: string;
  description?: string;
  launch: StdioLaunch | HttpLaunch;
  startupTimeoutSecs: number;
  /** How long a call may go without an answer or a report of progress. */
  timeoutSecs: number;
  /** If set, the server's other tools are left out. */
  enabledTools?: string[];
  disabledTools?: string[];
  /** The values in its entry that must be neither shown nor stored. */
  secrets: string[];
}

/** Says which of the run's limits keeps it from using a server at all. */
export function whyBarred({ launch }: Server, { noNetwork, noRun, allowHosts }: Settings): string | undefined {
  if (launch.type !== "stdio") return noNetwork ? "a --no-network run reaches no HTTP server" : undefined;
  // The model can still edit files, and so could change what the server's program runs.
  if (noRun) return "a --no-run run starts no stdio server";
  if (allowHosts && !launch.confined) return "an --allow-host run starts no server outside the sandbox";
  return noNetwork && !launch.confined ? "a --no-network run starts no server outside the sandbox" : undefined;
}

/**
 * Whether one of the names, such as `mcp__server`, `mcp__server__*` or `mcp__server__tool`, takes in this tool. Without a
 * tool, it says whether one of them may take in any tool of the server.
 */
export function isNamedBy(names: readonly string[], server: string, tool?: string): boolean {
  const prefix = `mcp__${plainMcpName(server)}`;
  return names.map(plainMcpName).some((name) => {
    if (name === prefix || name === "mcp__*") return true;
    if (!name.startsWith(`${prefix}__`)) return false;
    const wanted = name.slice(prefix.length + 2);
    if (tool === undefined) return true;
    return wanted.endsWith("*") ? plainMcpName(tool).startsWith(wanted.slice(0, -1)) : plainMcpName(tool) === wanted;
  });
}

export function serversSection(servers: readonly Server[]): string | undefined {
  const lines = servers.map(({ name, description }) => `- ${name}${description ? `: ${description}` : ""}`);
  const title = "MCP servers. `mcp SERVER` lists a server's tools, which instructions may call mcp__SERVER__TOOL:";
  return lines.length > 0 ? [title, ...lines].join("\n") : undefined;
}
