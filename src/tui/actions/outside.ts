/** Runs the user's own editor. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onAbort } from "../../base/concurrency.ts";
import { ProfferError } from "../../base/errors.ts";
import type { Env } from "../../base/programs.ts";

/** Returns the edited text. The editor needs the terminal to itself, and `stop` asks it to end. */
export async function editOutside(text: string, env: Env, stop: AbortSignal): Promise<string> {
  const editor = env.VISUAL || env.EDITOR || "vi";
  const folder = mkdtempSync(join(tmpdir(), "proffer-prompt-"));
  const file = join(folder, "prompt.md");
  try {
    writeFileSync(file, text);
    // As for git, the variable is a shell command, such as `code --wait`.
    const child = spawn("sh", ["-c", `${editor} "$1"`, "sh", file], { env, stdio: "inherit" });
    const [status, signal] = await once(child, "exit").finally(onAbort(stop, () => child.kill()));
    if (status === 0) return new TextDecoder().decode(readFileSync(file)).replaceAll("\r\n", "\n").trimEnd();
    const hint = status === 127 ? "Set EDITOR to an editor that is installed." : "";
    throw new ProfferError(
      "failed",
      `\`${editor}\` ended with ${signal ?? `exit code ${status}`}, so the prompt stays as it was.`,
      hint,
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
