import { isatty } from "node:tty";
import { inBackground } from "../../base/concurrency.ts";
import { ProfferError } from "../../base/errors.ts";
import { openRepository } from "../../git/repository.ts";
import { refuseNesting } from "../../session/preconditions.ts";
import { splitAttachments } from "../../terminal/input.ts";
import type { FirstInput } from "../../tui/actions/submit.ts";
import type { Command, Invocation } from "../command.ts";
import { originOf, runFlags } from "./run.ts";

const onTerminal = (): boolean => isatty(0) && isatty(1) && process.env.TERM !== "dumb";

/** `--resume` without an id opens the picker. It still cannot be combined with `--continue` or `--fork`. */
function startOf(invocation: Invocation): FirstInput["origin"] {
  if (invocation.flags.resume !== true || !onTerminal()) return originOf(invocation);
  originOf({ ...invocation, flags: { ...invocation.flags, resume: "" } });
  return { kind: "pick" };
}

export const uiCommand: Command = {
  name: "agent",
  words: "[TASK] [@FILE…]",
  about: "work with the agent in a full-screen UI (the same as plain `proffer`)",
  flags: runFlags.flags,
  settings: runFlags.settings.filter((name) => !["json", "attempts"].includes(name)),
  more: "/help in the UI lists its commands and keys.",
  async run(invocation) {
    const { words, cwd, env, context } = invocation;
    const origin = startOf(invocation);
    if (!onTerminal()) {
      const hint = 'Without one, use `proffer -p "TASK"`. `proffer --help` lists the other commands.';
      throw new ProfferError("usage", "`proffer agent` needs a terminal.", hint);
    }
    refuseNesting(context());
    const start = { ...splitAttachments(words, context()), line: words.join(" "), origin };
    // The repository is opened while the UI's code loads.
    const repository = inBackground(openRepository(cwd, env));
    const { runUi } = await import("../../tui/start.ts");
    return runUi(start, await repository, context);
  },
};

/**
 * On a terminal, `proffer` with only run flags means `proffer agent`. With `--resume` it does so even without a
 * terminal, so that the error explains what is missing.
 */
export function impliedUi(argv: readonly string[]): [Command, string[]] | undefined {
  const onlyFlags = (argv[0] ?? "-").startsWith("-") && !argv.some((word) => /^(-h|--help|-v|--version)$/.test(word));
  const resumes = argv.includes("-r") || argv.includes("--resume");
  return onlyFlags && (resumes || onTerminal()) ? [uiCommand, [...argv]] : undefined;
}
