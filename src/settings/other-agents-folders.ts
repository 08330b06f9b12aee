/** Where Claude Code and Codex keep the user's own files. */
import { join, resolve } from "node:path";
import type { Env } from "../base/programs.ts";

export const claudeFolder = (env: Env, home: string): string => resolve(env.CLAUDE_CONFIG_DIR || join(home, ".claude"));
export const codexFolder = (env: Env, home: string): string => resolve(env.CODEX_HOME || join(home, ".codex"));

/** Where an administrator puts files for all users. */
export const managedFolderOfClaude =
  process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
