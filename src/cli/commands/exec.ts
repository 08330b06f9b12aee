import { isUtf8 } from "node:buffer";
import { ProfferError } from "../../base/errors.ts";
import { bytesOf } from "../../base/files.ts";
import type { SettingName } from "../../settings/table.ts";
import { type Command, type Invocation, listFlag } from "../command.ts";
import { originOf, runFlags } from "./run.ts";

/** The others are about a model or its tools. */
const settings: readonly SettingName[] = [
  ...(["deadlineSecs", "verify", "noVerify", "apply", "pr", "diff", "json", "base", "keepWorktree"] as const),
  ...(["noSandbox", "noNetwork", "allowHosts", "maxMemoryMb", "maxProcesses", "maxDiskMb"] as const),
  ...(["noLend", "skipSelfcheck", "noSession"] as const),
];

/** As with `git commit`, each `-m` is a paragraph. */
function messageOf(invocation: Invocation): string | undefined {
  const paragraphs = listFlag(invocation, "message");
  if (paragraphs.length === 0) return undefined;
  const message = paragraphs.join("\n\n").trim();
  if (message) return message;
  throw new ProfferError("usage", "The message is empty.", "Give -m some text, or leave it out.");
}

/** Node has replaced such bytes by now, so the command would get other arguments than those that were typed. */
function refuseOtherEncodings(words: readonly string[]): void {
  if (!words.some((word) => word.includes("\ufffd")) || isUtf8(bytesOf("/proc/self/cmdline"))) return;
  const hint = "Let a shell in the run make that argument: proffer exec -- sh -c '…'";
  throw new ProfferError("usage", "An argument is not UTF-8, so it cannot be passed on exactly.", hint);
}

export const execCommand: Command = {
  name: "exec",
  words: "-- CMD…",
  about: "run any command in the worktree, confined and with no model, and propose what it changed",
  settings,
  flags: {
    message: {
      about: "the proposal's message; each further one adds a paragraph",
      value: "TEXT",
      short: "m",
      repeats: true,
    },
    ...runFlags.flags,
    // These two settings work differently without a model.
    "deadline-secs": { about: "end the command after this long [PROFFER_DEADLINE_SECS]", value: "N" },
    verify: { about: "run CMD after the command has succeeded; if it fails, the exit code is 6", value: "CMD" },
  },
  more: `The command gets your terminal, stdin and stdout, and no shell. Proffer reports on stderr; with --json the command's
output goes there. If the command fails, its changes are still proposed, as partial, and the exit code is 3.`,
  async run(invocation) {
    const { words } = invocation;
    refuseOtherEncodings(words);
    const { runExec } = await import("../../headless/exec.ts");
    // A settings file may ask for several attempts of a model's.
    const context = invocation.context({ attempts: 1 });
    return runExec(words, messageOf(invocation), originOf(invocation), context);
  },
};
