/** The places that name MCP servers. Of another agent's file, only what it says about servers is used. */
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { parseJson } from "../base/text.ts";
import { badFile, bytesWithin, orNotice } from "../settings/bounded-files.ts";
import type { Context } from "../settings/context.ts";
import { parseJsonFile } from "../settings/json-file.ts";
import { claudeFolder, codexFolder } from "../settings/other-agents-folders.ts";
import { projectFolder, type Standing, trustedSetUp } from "../settings/trust.ts";
import type { EntryRules } from "./entry.ts";

export interface Source extends EntryRules {
  /** A file's path, or "the editor". */
  place: string;
  entries: Record<string, unknown>;
  /** Set for a repository's file. */
  standing?: Standing;
  isOtherAgents?: boolean;
  /** The names that the user has turned off in the agent that the file is for. */
  turnedOff?: unknown[];
}

/** Claude Code keeps much else in the same file. */
const maxStateBytes = 64 * 1024 * 1024;
/** Most of these files say nothing about servers, and this is much quicker than parsing them. */
const namesServers = /"(mcpServers"\s*:\s*\{|disabledMcp\w*Servers"\s*:\s*\[)\s*"/;

const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function entriesIn(path: string, holder: unknown): Source["entries"] {
  const entries = Object(holder).mcpServers ?? {};
  if (typeof entries !== "object" || Array.isArray(entries)) throw badFile(path, "mcpServers must be an object");
  return entries;
}

/** `.mcp.json` may also hold the servers at its top, as a plugin's does. */
export function sharedEntries(path: string, bytes: Buffer): Source["entries"] {
  const { values } = parseJsonFile(path, bytes);
  if ("mcpServers" in values) return entriesIn(path, values);
  const bare = Object.entries(values).filter(([, entry]) => Object(entry).command || Object(entry).url);
  const hasOthers = Object.values(values).some((value) => typeof value === "object");
  if (bare.length === 0 && hasOthers) throw badFile(path, 'its servers must be under "mcpServers"');
  return Object.fromEntries(bare);
}

function claudeState(path: string): Record<string, unknown> {
  const bytes = bytesWithin(path, undefined, maxStateBytes);
  if (!bytes || !namesServers.test(bytes.toString("latin1"))) return {};
  return Object(parseJson(bytes.toString()) ?? parseJsonFile(path, bytes).values);
}

/** In falling precedence. A file that cannot be read is named in `notices`. */
export async function sourcesOf(context: Context, root: string, notices: string[]): Promise<Source[]> {
  const { env, folders, settings, hostServers = {} } = context;

  const { standing, content, unreadable } = trustedSetUp(root, folders);
  const names = { own: join(projectFolder, "settings.json"), shared: ".mcp.json", codex: ".codex/config.toml" };
  for (const name of settings.noOtherAgents ? [] : [names.shared, names.codex]) {
    if (unreadable.has(name)) notices.push(`Not read: ${unreadable.get(name)}`);
  }
  const variables = { ...env, PWD: context.cwd, CLAUDE_PROJECT_DIR: root };
  const inProject = (name: string, read: (path: string, bytes: Buffer) => Source["entries"]): Source => {
    const [place, bytes] = [join(root, name), content.get(name)];
    return { place, standing, variables, entries: (bytes && orNotice(notices, () => read(place, bytes))) ?? {} };
  };
  const own: Source[] = [
    { place: "the editor", entries: hostServers },
    { place: folders.settingsFile, entries: settings.mcpServers ?? {}, variables, mayRunUnconfined: true },
  ];
  const project = inProject(names.own, (path, bytes) => entriesIn(path, parseJsonFile(path, bytes).values));
  if (settings.noOtherAgents) {
    // The repository's servers are still named, but nothing of the user's is opened.
    const shared = content.get(names.shared);
    const entries = Object(Object(shared && parseJson(shared.toString())).mcpServers);
    return [...own, project, { place: join(root, names.shared), entries, isOtherAgents: true }];
  }

  const statePath = join(env.CLAUDE_CONFIG_DIR || folders.home, ".claude.json");
  const state = orNotice(notices, () => claudeState(statePath));
  const local = Object(Object(state?.projects)[root]);
  const turnedOff = listIn(local.disabledMcpServers);
  const inState = (holder: unknown): Source => {
    return {
      place: statePath,
      variables,
      turnedOff,
      entries: orNotice(notices, () => entriesIn(statePath, holder)) ?? {},
    };
  };
  const shared = inProject(names.shared, sharedEntries);
  if (Object.keys(shared.entries).length > 0) {
    const files = [
      [join(claudeFolder(env, folders.home), "settings.json"), undefined],
      ...["settings.json", "settings.local.json"].map((name) => [join(root, ".claude", name), root] as const),
    ] as const;
    const holders = files.map(([path, boundary]) =>
      orNotice(notices, () => {
        const bytes = bytesWithin(path, boundary);
        return bytes?.includes("disabledMcpjsonServers") ? parseJsonFile(path, bytes).values : {};
      }),
    );
    const refused = [local, ...holders].flatMap((holder) => listIn(Object(holder).disabledMcpjsonServers));
    shared.turnedOff = [...turnedOff, ...refused];
  }
  const ofCodex = async (place: string, bytes: Buffer | undefined): Promise<Source> => {
    try {
      const hasServers = bytes?.includes("mcp_servers");
      return {
        place,
        entries: bytes && hasServers ? await (await import("./codex.ts")).codexEntries(place, bytes, env) : {},
      };
    } catch (error) {
      notices.push(`Not read: ${messageOf(error)}`);
      return { place, entries: {} };
    }
  };
  const codexPath = join(codexFolder(env, folders.home), "config.toml");
  return [
    ...own,
    inState(local),
    project,
    shared,
    { ...(await ofCodex(join(root, names.codex), content.get(names.codex))), standing },
    inState(state),
    await ofCodex(
      codexPath,
      orNotice(notices, () => bytesWithin(codexPath, undefined)),
    ),
  ];
}
