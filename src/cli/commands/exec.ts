import { isUtf8 } from "node:buffer";
import { ProfferError } from "../../base/errors.ts";
import { bytesOf } from "../../base/files.ts";
import type { SettingName } from "../../settings/table.ts";
import { type Command, type Invocation, listFlag } from "../command.ts";
import { originOf, runFlags } from "./run.ts";

/** The settings that `exec` takes. The others concern a model or its tools. */
const settings: readonly SettingName[] = [
  ...(["deadlineSecs", "verify", "noVerify", "apply", "pr", "diff", "json", "base", "keepWorktree"] as const),
  ...(["noSandbox", "noNetwork", "allowHosts", "maxMemoryMb", "maxProcesses", "maxDiskMb"] as const),
  ...(["noLend", "skipSelfcheck", "noSession"] as const),
];

/** As with `git commit`, each `-m` is a paragraph. */
function commitMessageOf(invocation: Invocation): string | undefined {
  const paragraphs = listFlag(invocation, "message");
  if (paragraphs.length === 0) return undefined;
  const message = paragraphs.join("\n\n").trim();
  if (message) return message;
  throw new ProfferError("usage", "The message is empty.", "Give -m some text, or leave it out.");
}

/** Node has already replaced bytes that are not UTF-8, so the command would not get the arguments that were typed. */
function refuseOtherEncodings(words: readonly string[]): void {
  if (!words.some((word) => word.includes("\ufffd")) || isUtf8(bytesOf("/proc/self/cmdline"))) return;
  const hint = "Let a shell in the run make that argument: proffer exec -- sh -c '…'";
  throw new ProfferError("usage", "An argument is not UTF-8, so it cannot be passed on exactly.", hint);
}

export const execCommand: Command = {
  name: "exec",
  words: "-- CMD…",
  about: "run any command in a sandboxed worktree, without a model, and save its changes as a proposal",
  settings,
  flags: {
    message: {
      about: "the proposal's commit message; repeat the flag to add paragraphs",
      value: "TEXT",
      short: "m",
      repeats: true,
    },
    ...runFlags.flags,
    // These two settings work differently without a model.
    "deadline-secs": { about: "end the command after this many seconds [PROFFER_DEADLINE_SECS]", value: "N" },
    verify: { about: "run CMD after the command has succeeded; if it fails, the exit code is 6", value: "CMD" },
  },
  more: `The command runs without a shell, and uses your terminal, stdin and stdout. proffer prints its own report on stderr.
With --json, the command's output goes to stderr. If the command fails, its changes are still saved as a partial
proposal, and the exit code is 3.`,
  async run(invocation) {
    const { words } = invocation;
    refuseOtherEncodings(words);
    const { runExec } = await import("../../headless/exec.ts");
    // A settings file may ask for several attempts, but a command runs only once.
    const context = invocation.context({ attempts: 1 });
    return runExec(words, commitMessageOf(invocation), originOf(invocation), context);
  },
};
