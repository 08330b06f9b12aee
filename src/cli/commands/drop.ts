import { ProfferError } from "../../base/errors.ts";
import { dropProposals } from "../../operations/proposals.ts";
import { print, printJson } from "../../terminal/print.ts";
import { type Command, jsonFlag } from "../command.ts";
import { mentionUnsaved, notify, refHelp } from "../proposal-arguments.ts";

export const dropCommand: Command = {
  name: "proposals drop",
  words: "[REF…]",
  about: "delete proposals",
  flags: { applied: { about: "delete all proposals that have been applied" }, ...jsonFlag },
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
};
