/** The verb `mcp`. Names must be exact, because permissions are checked against the words of the call. */
import type { Tool } from "@modelcontextprotocol/client";
import { forEachConcurrently } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { count, oneLine, someOf } from "../base/text.ts";
import { deniedBy } from "../permissions/rules.ts";
import { denying, rulesForMcp } from "../permissions/tools.ts";
import { wrongCall } from "../tools/arguments.ts";
import type { ToolResult } from "../tools/tool-process.ts";
import type { Access } from "../tools/verb-table.ts";
import { Connection, Refusal } from "./connection.ts";
import type { Site } from "./placement.ts";
import { resultOf, toolLine, toolPage } from "./render.ts";
import { isNamedBy, type Server } from "./server.ts";

export interface McpCall extends Site {
  servers: readonly Server[];
  access: Access;
  /** The tools that a subagent's definition allows, as `mcp__server__tool`. Without it, all are allowed. */
  allowed?: readonly string[];
  /** The tools that a subagent's definition rules out. */
  denied?: readonly string[];
  signal: AbortSignal;
}

const startsAtOnce = 4;
const maxInstructions = 4000;

const failure = (text: string): ToolResult => ({ text, failed: true });

function whyNot(tool: Tool, server: Server, { access, allowed, denied = [], context }: McpCall): string | undefined {
  const denial = denying(rulesForMcp(context.settings.rules, server.name, tool.name));
  if (denial) return deniedBy(denial);
  if (server.enabledTools?.includes(tool.name) === false || server.disabledTools?.includes(tool.name))
    return "the server's entry turns it off";
  if ((allowed && !isNamedBy(allowed, server.name, tool.name)) || isNamedBy(denied, server.name, tool.name))
    return "this subagent may not use it";
  if (access === "full" || tool.annotations?.readOnlyHint === true) return undefined;
  return `this run is --${access}, and the server does not mark the tool as read-only`;
}

function inputOf(json: string): Record<string, unknown> {
  let input: unknown;
  try {
    input = JSON.parse(json);
  } catch (error) {
    throw wrongCall(`The tool's input is not valid JSON (${messageOf(error)}).`);
  }
  if (typeof input === "object" && input && !Array.isArray(input)) return { ...input };
  throw wrongCall("The tool's input must be a JSON object, such as {}.");
}

async function list(connection: Connection, call: McpCall, inFull: boolean): Promise<ToolResult> {
  const { server } = connection;
  const all = await connection.tools(call.signal);
  const reasons = all.map((tool) => whyNot(tool, server, call));
  const lines = all.flatMap((tool, at) => (reasons[at] ? [] : toolLine(tool, inFull ? 400 : 100)));
  const leftOut = [...new Set(reasons)].flatMap((reason) =>
    reason ? `[${count(reasons.filter((one) => one === reason).length, "tool")} left out: ${reason}]` : [],
  );
  const instructions = connection.instructions?.trim();
  const advice = inFull ? instructions?.slice(0, maxInstructions) : instructions && oneLine(instructions, 200);
  const parts = [advice, ...lines, ...leftOut, all.length === 0 && "It has no tools."];
  return { text: parts.filter(Boolean).join("\n"), failed: false };
}

async function use(
  connection: Connection,
  name: string,
  input: Record<string, unknown> | undefined,
  call: McpCall,
): Promise<ToolResult> {
  const { signal } = call;
  const { server } = connection;
  const tool = await connection.tool(name, signal);
  if (!tool) {
    const names = (await connection.tools(signal)).flatMap((one) => (whyNot(one, server, call) ? [] : one.name));
    return failure(`${server.name} has no tool "${oneLine(name, 100)}". It has: ${someOf(names, 200) || "none"}`);
  }
  const reason = whyNot(tool, server, call);
  if (reason) return failure(`${name} is not available: ${reason}.`);
  if (!input) return { text: toolPage(tool), failed: false };
  return connection.call(tool, input, signal).then(resultOf, (error) => {
    if (!(error instanceof Refusal)) throw error;
    return failure(`${error.message}\nWithout JSON, this call gives the tool's schema.`);
  });
}

/** Turns a fault into a failed result, and masks the entry's secrets in whatever the server said. */
async function answerOf(
  server: Server,
  call: McpCall,
  work: (connection: Connection) => Promise<ToolResult>,
): Promise<ToolResult> {
  const result = await Connection.with(server, call, call.signal, work).catch((error) => failure(messageOf(error)));
  const text = server.secrets.reduce((masked, secret) => masked.replaceAll(secret, "[redacted]"), result.text);
  return { ...result, text };
}

async function listAll(call: McpCall): Promise<ToolResult> {
  const results = new Map<Server, ToolResult>();
  await forEachConcurrently(call.servers, startsAtOnce, async (server) => {
    results.set(server, await answerOf(server, call, (connection) => list(connection, call, false)));
  });
  const text = call.servers.map((server) => `== ${server.name}\n${results.get(server)?.text}`).join("\n");
  return { text, failed: [...results.values()].every(({ failed }) => failed) };
}

export async function runMcpVerb(args: readonly string[], call: McpCall): Promise<ToolResult> {
  const { servers, tools } = call;
  const [name, tool, json, ...more] = args;
  if (name === undefined) return tools.guarded(() => listAll(call));
  const server = servers.find((one) => one.name === name);
  if (!server) {
    const names = servers.map((one) => one.name).join(", ");
    throw wrongCall(`There is no MCP server "${oneLine(name, 100)}" that you can use. There are: ${names}`);
  }
  if (more.length > 0) throw wrongCall("The tool's input is one argument, which holds a JSON object.");
  const input = json === undefined ? undefined : inputOf(json);
  const work = (connection: Connection): Promise<ToolResult> =>
    tool === undefined ? list(connection, call, true) : use(connection, tool, input, call);
  return tools.guarded(() => answerOf(server, call, work));
}
