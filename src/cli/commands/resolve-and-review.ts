import { refuseRun, runHeadless } from "../../headless/headless.ts";
import type { SettingName } from "../../settings/table.ts";
import type { Command, Invocation } from "../command.ts";
import { originOf, runFlags } from "./run.ts";

const settingsBut = (...names: SettingName[]): SettingName[] =>
  runFlags.settings.filter((name) => !names.includes(name));

/** A run that cannot start ends with a `result`, as with `-p`. */
const asRun =
  (start: (invocation: Invocation) => Promise<number>): Command["run"] =>
  (invocation) =>
    start(invocation).catch((error) => refuseRun(error, Boolean(invocation.flags.json)));

/** Splits off the optional ref. A first argument with a space in it is the task, since refs and revisions have none. */
function splitTarget(words: readonly string[]): [target: string | undefined, task: string[]] {
  const [first, ...rest] = words;
  return first === undefined || /^@[^{~^]|\S\s+\S/.test(first.replace(/@\{.*\}|^:\/.*/, ""))
    ? [undefined, [...words]]
    : [first, rest];
}

export const resolveCommand: Command = {
  name: "resolve",
  words: "[REF] [TASK]",
  about: "resolve a proposal's conflicts or, without REF, the conflicts in your merge, rebase or cherry-pick",
  flags: runFlags.flags,
  settings: settingsBut("readOnly"),
  more: "The result is a new proposal. Your index and your git operation are not changed. Quote TASK if you give no REF.",
  run: asRun(async (invocation) => {
    const [ref, task] = splitTarget(invocation.words);
    const { resolveConflicts } = await import("../../session/resolve/resolve.ts");
    return runHeadless(task, originOf(invocation), invocation.context(), (options) =>
      resolveConflicts({ ...options, ref }),
    );
  }),
};

export const reviewCommand: Command = {
  name: "review",
  words: "[REV|REF] [TASK]",
  about: "review the uncommitted work, the branch against REV, or a proposal, and list the findings",
  settings: settingsBut("verify", "noVerify", "review", "attempts", "apply", "pr", "diff", "base", "noRun", "readOnly"),
  more: "The review is a read-only run. TASK, in quotes, says what to focus on.",
  run: asRun(async (invocation) => {
    const [target, task] = splitTarget(invocation.words);
    const { review } = await import("../../session/review/review.ts");
    return runHeadless(task, { kind: "new" }, invocation.context(), (options) => review({ ...options, target }));
  }),
};
