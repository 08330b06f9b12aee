/** Reads the files that define agents: proffer's, Claude Code's and Codex's. */
import { join, relative } from "node:path";
import { someOf } from "../base/text.ts";
import { decodeText, filesBelow, textWithin } from "../settings/bounded-files.ts";
import type { Folders } from "../settings/folders.ts";
import { parseToml } from "../settings/toml-file.ts";
import { ignoredSetUpNotice, trustedSetUp, untrustedReason } from "../settings/trust.ts";
import { type AgentDefinition, agentFrom } from "./agents.ts";
import type { Findings } from "./findings.ts";
import { type MarkdownDocument, parseDocument } from "./front-matter.ts";
import type { Place } from "./sources.ts";
import type { Dialect } from "./templates.ts";

export interface AgentFile {
  path: string;
  dialect: Dialect;
  read(): string;
}

/** Finds the files in `agents/` of a folder that needs no trust. Only Claude Code looks in subfolders. */
export function agentFilesIn({ folder: parent, boundary }: Place, dialect: Dialect, findings: Findings): AgentFile[] {
  const folder = join(parent, "agents");
  const refuse = (path: string, error: unknown): void => findings.fail("agent", path, error);
  return filesBelow(folder, dialect === "codex" ? ".toml" : ".md", boundary, refuse).flatMap((path) => {
    if (dialect !== "proffer" || !relative(folder, path).includes("/"))
      return { path, dialect, read: () => textWithin(path, boundary) ?? "" };
    findings.skip("agent", path, "it is in a subfolder of agents/");
    return [];
  });
}

/** Finds one folder's Claude Code and Codex agents. They need the user's trust, since they can choose a model. */
export function agentFilesOfSetUp(root: string, subfolder: string, folders: Folders, findings: Findings): AgentFile[] {
  const { standing, content, unreadable } = trustedSetUp(root, folders, subfolder);
  const isAgent = ([name]: [string, unknown]): boolean => /(^|\/)\.(claude|codex)\/agents(\/|$)/.test(name);
  for (const [name, problem] of [...unreadable].filter(isAgent))
    findings.fail("agent", join(root, name), new Error(problem));
  const files = [...content].filter(isAgent).map(([name, bytes]): AgentFile => {
    const path = join(root, name);
    return { path, dialect: name.endsWith(".toml") ? "codex" : "claude", read: () => decodeText(path, bytes) };
  });
  if (standing === "trusted" || files.length === 0) return files;
  for (const { path } of files) findings.skip("agent", path, untrustedReason(standing));
  const names = files.map(({ path }) => relative(root, path));
  findings.notices.push(ignoredSetUpNotice(someOf(names, 3), standing));
  return [];
}

async function codexDocument(path: string, text: string): Promise<MarkdownDocument> {
  const values = await parseToml(path, text);
  const textOf = (name: string): string | undefined => (typeof values[name] === "string" ? values[name] : undefined);
  const fields = Object.fromEntries(["name", "description", "model"].map((name) => [name, textOf(name)]));
  if (values.sandbox_mode === "read-only") fields.permissionmode = "plan";
  if (values.mcp_servers) fields.mcpservers = "its own";
  return { fields, body: textOf("developer_instructions")?.trim() ?? "" };
}

export async function readAgents(
  files: readonly AgentFile[],
  verbs: readonly string[],
  findings: Findings,
): Promise<AgentDefinition[]> {
  const agents: AgentDefinition[] = [];
  for (const { path, dialect, read } of files) {
    await findings.attempt("agent", path, async () => {
      const { fields, body } = await (dialect === "codex" ? codexDocument : parseDocument)(path, read());
      // Collections keep their documentation among the agents.
      if (dialect !== "proffer" && !fields.name && !fields.description)
        return findings.skip("agent", path, "it has no name and no description, so it defines no agent");
      agents.push({ ...agentFrom(path, { fields, body }, verbs), isForOtherAgent: dialect !== "proffer" });
    });
  }
  return agents;
}
