/** Reads the notes that Claude Code keeps for a project. proffer never changes them. */
import { basename, dirname, isAbsolute, join } from "node:path";
import { namesIn, withHome } from "../base/files.ts";
import { firstBytes } from "../base/text.ts";
import { textWithin } from "../settings/bounded-files.ts";
import type { Findings } from "./findings.ts";
import type { OtherAgents } from "./other-agents.ts";

interface Project {
  root: string;
  commonDir: string;
}

/** Claude Code has the same limits. */
const limits = { lines: 200, bytes: 25_000, name: 200 };

function folderOf({ root, commonDir }: Project, home: string, { claude, claudeSettings, env }: OtherAgents): string {
  // A repository does not get to choose a folder that is read into the prompt.
  const chosen = claudeSettings.findLast(
    ({ isOwn, values }) => isOwn && typeof values.autoMemoryDirectory === "string",
  );
  const path = withHome(String(chosen?.values.autoMemoryDirectory), home);
  if (isAbsolute(path)) return path;
  const projects = join(claude.folder, "projects");
  // All worktrees share the notes of the main one.
  const name = (basename(commonDir) === ".git" ? dirname(commonDir) : root).replace(/[^A-Za-z0-9]/g, "-");
  // A long name is cut, and ends in a hash.
  const cut =
    name.length > limits.name ? namesIn(projects).filter((one) => one.startsWith(name.slice(0, limits.name))) : [];
  const given = env.CLAUDE_CONFIG_DIR && env.CLAUDE_CODE_PROJECT_DIR_NAME;
  return join(projects, given || (cut.length === 1 && cut[0]) || name, "memory");
}

/** Returns the prompt's section with the notes. `offReason` returns a reason if they must be left out. */
export async function readClaudeMemory(
  project: Project,
  home: string,
  others: OtherAgents,
  findings: Findings,
  offReason: (path: string) => string | undefined,
): Promise<string | undefined> {
  let path = join(others.claude.folder, "projects");
  const text = await findings.attempt("memory", path, () => {
    path = join(folderOf(project, home, others), "MEMORY.md");
    return textWithin(path, undefined)?.trim();
  });
  if (!text) return undefined;
  const setting = others.claudeSettings.findLast(({ values }) => typeof values.autoMemoryEnabled === "boolean");
  const isOff = setting?.values.autoMemoryEnabled === false || others.env.CLAUDE_CODE_DISABLE_AUTO_MEMORY === "1";
  const reason = offReason(path) ?? (isOff ? "it is turned off in Claude Code" : undefined);
  const start = firstBytes(text.split("\n", limits.lines).join("\n"), limits.bytes);
  const remarks = start === text ? [] : [`only its first ${limits.lines} lines or 25 KB are in the prompt`];
  findings.add("memory", { name: path, path, remarks }, reason);
  if (reason) return undefined;
  return `Claude Code's notes on this project, which may be out of date. The files that they name are in ${dirname(path)}:\n${start}`;
}
