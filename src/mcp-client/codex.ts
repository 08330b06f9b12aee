/** Turns the `mcp_servers` of Codex's `config.toml` into entries of `mcpServers`. */
import type { Env } from "../base/programs.ts";
import { decodeText } from "../settings/bounded-files.ts";
import { parseToml } from "../settings/toml-file.ts";

type Table = Record<string, unknown>;

function entryOf(table: Table, env: Env): Table {
  const setIn = (pairs: Array<[string, unknown]>): Table =>
    Object.fromEntries(pairs.flatMap(([name, from]) => (env[String(from)] ? [[name, env[String(from)]]] : [])));
  const passed = Array.isArray(table.env_vars) ? table.env_vars.map((one) => String(Object(one).name ?? one)) : [];
  const token = env[String(table.bearer_token_env_var)];
  const { command, args, cwd, url, startup_timeout_ms: startupMs } = table;
  return {
    ...{ command, args, cwd, url, disabled: table.enabled === false },
    env: { ...setIn(passed.map((name) => [name, name])), ...Object(table.env) },
    headers: {
      ...Object(table.http_headers),
      ...setIn(Object.entries(Object(table.env_http_headers))),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    startupTimeoutSecs: table.startup_timeout_sec ?? (typeof startupMs === "number" ? startupMs / 1000 : undefined),
    timeoutSecs: table.tool_timeout_sec,
    enabledTools: table.enabled_tools,
    disabledTools: table.disabled_tools,
  };
}

export async function codexEntries(path: string, bytes: Buffer, env: Env): Promise<Table> {
  const tables = Object.entries(Object((await parseToml(path, decodeText(path, bytes))).mcp_servers));
  return Object.fromEntries(tables.map(([name, table]) => [name, entryOf(Object(table), env)]));
}
