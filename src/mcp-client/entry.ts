/** Checks one entry of `mcpServers`. The format is Claude Code's, with a few more fields. */
import { basename } from "node:path";
import * as z from "zod";
import type { Env } from "../base/programs.ts";
import { oneLine, someOf } from "../base/text.ts";
import { holdsCredential } from "../sandbox/credentials.ts";
import { isSecretName } from "../settings/gateways.ts";
import type { Server } from "./server.ts";

const defaults = { startupTimeoutSecs: 60, timeoutSecs: 120 };
const maxSecs = 24 * 60 * 60;

const text = z.string().regex(/^[^\0]*$/, "it holds a NUL character");
/** People write a port or a switch without quotes. */
const value = z.union([text, z.number(), z.boolean()], "expected a string").transform(String);
const amount = z.preprocess((given) => (typeof given === "string" ? Number(given) : given), z.number());
const seconds = amount.pipe(z.number().positive());

/** Fields that are not named here belong to other agents, and are passed over. */
const entrySchema = z.object({
  type: text.optional(),
  command: text.trim().optional(),
  args: z.array(value).default([]),
  env: z.record(text.regex(/^[^=]+$/), value).default({}),
  cwd: text.optional(),
  url: text.trim().optional(),
  headers: z.record(text.trim().regex(/^[\w!#$%&'*+.^`|~-]+$/), value).default({}),
  headersHelper: z.unknown().optional(),
  description: text.optional(),
  sandbox: z.boolean().optional(),
  startupTimeoutSecs: seconds.default(defaults.startupTimeoutSecs),
  timeoutSecs: seconds.optional(),
  /** Claude Code's, in milliseconds. It ignores a value below 1,000. */
  timeout: amount.optional(),
  enabledTools: z.array(text).optional(),
  disabledTools: z.array(text).optional(),
});

export interface EntryRules {
  /** What `${VAR}` stands for. Without it, the entry's texts are taken as they are. */
  variables?: Env;
  mayRunUnconfined?: boolean;
}

/** With `isIntended`, the server is left out on purpose and the user gets no notice. */
export type CheckedEntry = { server: Server; remarks: string[] } | { problem: string; isIntended?: boolean };

const types = new Map<string, Server["launch"]["type"]>([
  ["stdio", "stdio"],
  ["http", "http"],
  ["streamablehttp", "http"],
  ["sse", "sse"],
]);

/** Each argument with the flag that it is given to, if any. */
function namedArguments(args: readonly string[]): string[][] {
  return args.map((arg, at) => {
    const [, flag, given] = /^-+([\w-]+)=(.*)$/s.exec(arg) ?? [];
    return [flag ?? /^-+([\w-]+)$/.exec(args[at - 1] ?? "")?.[1] ?? "", given ?? arg];
  });
}

/** A secret is masked wherever it stands. So a path, a flag, an unfilled variable or a word like "postgres" is none. */
const canBeSecret = (word: string): boolean => word.length >= 8 && !/^(\.{0,2}\/|~\/|--|\$\{|[a-z]{1,15}$)/i.test(word);

function secretsOf(launch: Server["launch"]): string[] {
  const pairs =
    launch.type === "stdio"
      ? [...Object.entries(launch.env), ...namedArguments(launch.args)]
      : [...Object.entries(launch.headers), ...new URL(launch.url).searchParams];
  const secrets = pairs.flatMap(([name = "", given = ""]) => {
    const token = /(?:\bBearer|^Basic|^token) +([^\s"']+)/i.exec(given)?.[1];
    return token ?? (isSecretName(name) || holdsCredential("", given) ? given.trim() : []);
  });
  return secrets.filter(canBeSecret);
}

function runsProffer(words: readonly string[]): boolean {
  return words.some((word, at) => /^proffer(\.cjs|@.*)?$/.test(basename(word)) && words[at + 1] === "mcp");
}

export function checkEntry(name: string, raw: unknown, { variables, mayRunUnconfined }: EntryRules): CheckedEntry {
  if (!/^[^\p{C}]{1,100}$/u.test(name)) return { problem: "its name must be one line of up to 100 characters" };
  const fields = typeof raw === "object" && raw && !Array.isArray(raw) ? Object.entries(raw) : undefined;
  if (!fields) return { problem: 'it must be an object with "command" or "url"' };
  // Compiling the schema would take longer than checking a few entries without that.
  const parsed = entrySchema.safeParse(Object.fromEntries(fields.filter(([, one]) => one !== null)), { jitless: true });
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    return { problem: oneLine(`its field ${issue?.path.join(".")} is wrong (${issue?.message})`, 200) };
  }
  const entry = parsed.data;
  const unset = new Set<string>();
  const fill = (given: string): string =>
    given.replace(/\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g, (whole, variable: string, fallback?: string) => {
      if (!variables) return whole;
      const found = Object.hasOwn(variables, variable) ? variables[variable] : undefined;
      if (found === undefined && fallback === undefined) unset.add(variable);
      return found || (fallback ?? found ?? whole);
    });
  const fillAll = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, given]) => [key, fill(given)]));
  const unsetRemark = (): string => `${someOf([...unset])} ${unset.size === 1 ? "is" : "are"} not set`;

  const written =
    entry.type ?? (!entry.url || entry.command ? "stdio" : /\/sse\/?(\?|$)/.test(entry.url) ? "sse" : "http");
  const type = types.get(written.toLowerCase().replace(/[\s_-]/g, ""));
  if (!type) return { problem: `its type is "${oneLine(written, 40)}", and proffer knows stdio, http and sse` };
  const remarks: string[] = [];
  let launch: Server["launch"];
  if (type === "stdio") {
    if (!entry.command) return { problem: 'it needs "command" or "url"' };
    const confined = entry.sandbox !== false || !mayRunUnconfined;
    if (confined && entry.sandbox === false)
      remarks.push("it runs in the sandbox, which only your own settings can lift");
    const [command, args, cwd] = [fill(entry.command), entry.args.map(fill), entry.cwd && fill(entry.cwd)];
    if (runsProffer([command, ...args])) return { problem: "it is proffer itself", isIntended: true };
    launch = { type, command, args, cwd, env: fillAll(entry.env), confined };
  } else {
    if (entry.headersHelper) return { problem: 'proffer runs no headersHelper, so give it "headers"' };
    const url = fill(entry.url ?? "").trim();
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      return { problem: unset.size > 0 ? unsetRemark() : 'its "url" must start with http:// or https://' };
    }
    launch = { type, url, headers: fillAll(entry.headers) };
    const broken = Object.entries(launch.headers).find(([, given]) => /[^ -~]/.test(given.trim()));
    if (broken) return { problem: `its header ${broken[0]} must be one line of ASCII` };
  }
  if (unset.size > 0) remarks.push(unsetRemark());
  const { description, startupTimeoutSecs, timeout = 0, enabledTools, disabledTools } = entry;
  const { timeoutSecs = timeout >= 1000 ? timeout / 1000 : defaults.timeoutSecs } = entry;
  const server: Server = {
    ...{ name, launch, enabledTools, disabledTools, secrets: secretsOf(launch) },
    description: description && oneLine(description, 200),
    startupTimeoutSecs: Math.min(startupTimeoutSecs, maxSecs),
    timeoutSecs: Math.min(timeoutSecs, maxSecs),
  };
  return { server, remarks };
}
