import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { version } from "../base/installation.ts";
import { Stdio } from "../rpc/stdio.ts";
import { McpServer, serveStdio } from "./sdk.ts";
import { StartedTasks } from "./started-tasks.ts";
import { addTools, type ServerState } from "./tools.ts";

const instructions =
  "proffer is a coding agent for this repository. Hand it a task with start_task and come back for it with " +
  "wait_task, or use run_task for a short one. Review the result with show_proposal, and take it with apply_proposal.";
/** The end of stdin does not wait for these calls. */
const lengthyTools = ["run_task", "wait_task"];

/** Runs `proffer mcp`. When stdin ends or a signal comes, the running tasks are cancelled and their proposals saved. */
export async function serveMcp(place: Omit<ServerState, "calls" | "started">): Promise<undefined> {
  const calls: ServerState["calls"] = new Set();
  const started = new StartedTasks();
  const stdio = new Stdio(
    ({ method, params }) => method === "tools/call" && lengthyTools.includes(Object(params).name),
  );
  const transport: Transport = {
    start: async () => {},
    send: async (message) => stdio.send(message),
    close: async () => transport.onclose?.(),
  };
  const newServer = (): McpServer => {
    const server = new McpServer({ name: "proffer", version: version() }, { instructions });
    addTools(server, { ...place, calls, started });
    return server;
  };
  const served = serveStdio(newServer, { transport });
  for await (const message of stdio.messages()) transport.onmessage?.(message as JSONRPCMessage);
  await served.close();
  started.cancelAll();
  await Promise.all(calls);
}
