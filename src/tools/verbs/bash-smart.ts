import { rmSync } from "node:fs";
import { join } from "node:path";
import { writeWithFolders } from "../../base/files.ts";
import { wrongCall } from "../arguments.ts";
import { fold } from "../output/fold.ts";
import type { CommandEnding } from "../shell/shell.ts";
import type { Verb } from "../verb.ts";

/** Linux takes at most 128 KiB in one argument. */
const maxInlineBytes = 100_000;
/** Node fires a longer timer immediately. */
const maxTimeoutMs = 2 ** 31 - 1;

export const bashSmart: Verb = {
  name: "bash-smart",
  usage: "bash-smart [--timeout S] -- CMD",
  about: "run in bash at the root; long output is folded",
  effect: "runs",
  async run(args, { shell, outputs, number, signal, env }) {
    const { command, seconds } = parse(args);
    const timeoutMs = seconds && Math.min(seconds * 1000, maxTimeoutMs);
    const script = Buffer.byteLength(command) > maxInlineBytes ? join(outputs, `command-${number}.sh`) : undefined;
    if (script) writeWithFolders(script, command);
    const bashArgs = script ? [script] : ["-c", "--", command];
    const { ending, output } = await shell.run("bash", bashArgs, { number, signal, timeoutMs });
    if (script) rmSync(script, { force: true });
    return {
      text: [describe(ending, seconds), await fold(output, env)].filter(Boolean).join("\n"),
      failed: ending.kind === "cancelled",
      exitCode: ending.kind === "exited" ? ending.code : null,
    };
  },
};

function parse(args: string[]): { command: string; seconds?: number } {
  const words = args[0]?.startsWith("--timeout=") ? ["--timeout", args[0].slice(10), ...args.slice(1)] : [...args];
  const seconds = words[0] === "--timeout" ? Number(words.splice(0, 2)[1]) : undefined;
  if (seconds !== undefined && !(seconds > 0)) throw wrongCall("--timeout takes a number of seconds above 0.");
  if (words[0] === "--") words.shift();
  else if (words[0]?.startsWith("-")) throw wrongCall(`Unknown option ${words[0]}.`);

  const command = words.length === 1 ? words.join("") : words.map(quoted).join(" ");
  if (command.trim() === "") throw wrongCall("Expected a command.");
  if (command.includes("\0")) throw wrongCall("A command cannot hold a NUL.", "Write it as printf '\\0'.");
  return { command, seconds };
}

/** Quotes a word for the shell, so that it stays one argument whatever it contains. */
function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function describe(ending: CommandEnding, seconds: number | undefined): string {
  switch (ending.kind) {
    case "exited":
      return `exit code ${ending.code}${ending.signal ? ` (${ending.signal})` : ""}`;
    case "timed-out":
      return `timed out after ${seconds} s and was ended`;
    case "cancelled":
      return "cancelled; the command was ended";
  }
}
