import type { McpServer } from "@agentclientprotocol/sdk";

const byName = (pairs: ReadonlyArray<{ name: string; value: string }>): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

/** Turns a host's list of MCP servers into entries of `mcpServers`. */
export function entriesOf(servers: readonly McpServer[] = []): Record<string, unknown> {
  return Object.fromEntries(
    servers.map((server) => {
      if ("command" in server)
        return [server.name, { command: server.command, args: server.args, env: byName(server.env) }];
      const { name, type } = server;
      return [name, "url" in server ? { type, url: server.url, headers: byName(server.headers) } : { type }];
    }),
  );
}
