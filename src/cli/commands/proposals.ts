import { ProfferError, toProfferError } from "../../base/errors.ts";
import { count, someOf } from "../../base/text.ts";
import { applyProposal, dropProposals } from "../../operations/proposals.ts";
import { installAdvice } from "../../proposal/apply.ts";
import { print, printJson, remark } from "../../terminal/print.ts";
import { endingSignals } from "../../terminal/signals.ts";
import { type Command, jsonFlag } from "../command.ts";
import { mentionUnsaved, notify, refHelp } from "../proposal-arguments.ts";

export const proposalCommands: Command[] = [
  {
    name: "apply",
    words: "REF",
    about: "write a proposal into the checkout, all of it or nothing",
    flags: {
      strict: { about: "also refuse if any other file differs from the baseline" },
      "3way": { about: "merge text files that have moved on; a conflict still writes nothing" },
      check: { about: "only say whether it applies" },
      ...jsonFlag,
    },
    more: refHelp,
    async run({ words: [ref = ""], flags, cwd, env, context }) {
      // No signal ends the process, however often it comes, so that the exit code always tells the outcome.
      const cancel = new AbortController();
      for (const name of endingSignals) process.on(name, () => cancel.abort());
      if (ref === "last") await mentionUnsaved(context);
      const applied = await applyProposal({
        ref,
        strict: !!flags.strict,
        threeWay: !!flags["3way"],
        check: !!flags.check,
        cwd,
        env,
        notify,
        signal: cancel.signal,
      }).catch((cause) => {
        // Once apply has written anything, its errors say what became of the checkout.
        if (cause instanceof ProfferError) throw cause;
        const { message, hint } = toProfferError(cause);
        throw new ProfferError("failed", `Nothing was applied: ${message}`, hint, { cause });
      });
      if (flags.json) return void printJson(applied);
      const files = count(applied.files, "file");
      const outcomes = {
        applied: `Applied ${applied.ref}: ${files}.`,
        "would-apply": `${applied.ref} applies: ${files}.`,
        "already-applied": `${applied.ref} is already applied.`,
      };
      print(outcomes[applied.outcome]);
      const merging = flags.check ? "It would merge" : "Merged with your changes";
      if (applied.merged.length > 0) print(`${merging}: ${someOf(applied.merged)}.`);
      if (applied.install) print(installAdvice(applied.install));
      if (applied.other_changes > 0) remark(`Left alone: ${count(applied.other_changes, "other changed file")}.`);
    },
  },
  {
    name: "proposals drop",
    words: "[REF…]",
    about: "delete proposals",
    flags: { applied: { about: "all that are applied" }, ...jsonFlag },
    more: refHelp,
    async run({ words, flags, cwd, env, context }) {
      if (words.includes("last")) await mentionUnsaved(context);
      if (words.length > 0 === Boolean(flags.applied)) {
        const hint = "`proffer proposals` shows what there is.";
        throw new ProfferError("usage", "Either name the proposals to drop, or pass --applied.", hint);
      }
      const dropped = await dropProposals({ refs: flags.applied ? "applied" : words, cwd, env, notify });
      if (flags.json) return void printJson(dropped);
      for (const { ref, commit } of dropped) print(`Dropped ${ref} (was ${commit}).`);
      if (dropped.length === 0) print("No proposal is applied.");
    },
  },
];
