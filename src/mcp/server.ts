import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { version } from "../base/installation.ts";
import { Stdio } from "../rpc/stdio.ts";
import { McpServer, serveStdio } from "./sdk.ts";
import { addTools, type ServerState } from "./tools.ts";

const instructions =
  "proffer is a coding agent for this repository. Hand it a task with run_task, review the result with " +
  "show_proposal, and take it with apply_proposal.";

/** Runs `proffer mcp`. When stdin ends or a signal comes, the running tasks are cancelled and their proposals saved. */
export async function serveMcp(place: Omit<ServerState, "calls">): Promise<undefined> {
  const calls: ServerState["calls"] = new Set();
  const stdio = new Stdio(({ method, params }) => method === "tools/call" && Object(params).name === "run_task");
  const transport: Transport = {
    start: async () => {},
    send: async (message) => stdio.send(message),
    close: async () => transport.onclose?.(),
  };
  const newServer = (): McpServer => {
    const server = new McpServer({ name: "proffer", version: version() }, { instructions });
    addTools(server, { ...place, calls });
    return server;
  };
  const served = serveStdio(newServer, { transport });
  for await (const message of stdio.messages()) transport.onmessage?.(message as JSONRPCMessage);
  await served.close();
  await Promise.all(calls);
}
