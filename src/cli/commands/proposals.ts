import { ProfferError, toProfferError } from "../../base/errors.ts";
import { count, oneLine, someOf } from "../../base/text.ts";
import { countUnsaved } from "../../operations/gc.ts";
import { applyProposal, dropProposals, type Listed, listProposals, showProposal } from "../../operations/proposals.ts";
import { print, printBytes, printJson, printTable, remark } from "../../terminal/print.ts";
import { endingSignals } from "../../terminal/signals.ts";
import { type Command, type Invocation, jsonFlag } from "../command.ts";

const refHelp = "REF is a ref, a run id, a unique prefix of one, or `last`: this checkout's newest proposal.";

const notify = (message: string): void => remark(`note: ${message}`, "yellow");

const stateText = ({ state, superseded_by }: Listed): string =>
  superseded_by ? `${state} by ${oneLine(superseded_by)}` : state;

function ago(seconds: number): string {
  const units = [
    ["d", 86_400],
    ["h", 3600],
    ["m", 60],
  ] as const;
  const [unit, length] = units.find(([, least]) => seconds >= least) ?? ["s", 1];
  return `${Math.floor(seconds / length)}${unit}`;
}

function rowOf(listed: Listed): string[] {
  const { ref, session_id, age, verdict, verify, size, subject } = listed;
  const verified = verify?.startsWith("passed with")
    ? "passed (undelivered)"
    : oneLine(verify?.match(/^\w+/)?.[0] ?? "-", 12);
  const amount = `${count(size.files, "file")} +${size.added} -${size.removed}`;
  return [
    ref,
    ago(age),
    stateText(listed),
    verdict ?? "-",
    verified,
    amount,
    oneLine(session_id ?? "-", 40),
    oneLine(subject, 100),
  ];
}

/** The work of a killed run is in no proposal yet, so `last` may be an older one. */
async function mentionUnsaved(context: Invocation["context"]): Promise<void> {
  try {
    const unsaved = await countUnsaved(context());
    if (unsaved > 0)
      remark(`${count(unsaved, "run")} did not end properly. \`proffer workspace gc\` saves any work that is left.`);
  } catch {
    // These commands need only refs, and work whatever state the settings and the data folder are in.
  }
}

export const proposalCommands: Command[] = [
  {
    name: "agent apply",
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
      if (applied.other_changes > 0) remark(`Left alone: ${count(applied.other_changes, "other changed file")}.`);
    },
  },
  {
    name: "agent proposals list",
    about: "list this repository's proposals, the newest first, and whether each applies",
    flags: jsonFlag,
    async run({ flags, cwd, env, context }) {
      await mentionUnsaved(context);
      const proposals = await listProposals({ cwd, env });
      if (flags.json) printJson(proposals);
      else if (proposals.length === 0) print("no proposals");
      else
        printTable([
          ["REF", "AGE", "STATE", "VERDICT", "VERIFY", "SIZE", "SESSION", "SUBJECT"],
          ...proposals.map(rowOf),
        ]);
    },
  },
  {
    name: "agent proposals show",
    words: "REF",
    about: "print a proposal's message, flags and patch",
    flags: jsonFlag,
    more: refHelp,
    async run({ words: [ref = ""], flags, cwd, env, context }) {
      if (ref === "last") await mentionUnsaved(context);
      const shown = await showProposal({ ref, cwd, env, notify });
      if (!shown.patch) remark(`The patch is too long to print. Read it with \`git show ${shown.commit}\`.`);
      if (flags.json) return void printJson({ ...shown, patch: shown.patch?.toString() ?? null });
      print(`proposal: ${shown.ref}`, "bold");
      print(`state:    ${stateText(shown)}\n\n${shown.message}\n${shown.stat}\n`);
      for (const { path, reason } of shown.flags) print(`look at:  ${oneLine(path)} (${reason})`, "yellow");
      if (shown.patch) printBytes(shown.patch);
    },
  },
  {
    name: "agent proposals drop",
    words: "[REF…]",
    about: "delete proposals",
    flags: { applied: { about: "all that are applied" }, ...jsonFlag },
    more: refHelp,
    async run({ words, flags, cwd, env, context }) {
      if (words.includes("last")) await mentionUnsaved(context);
      if (words.length > 0 === Boolean(flags.applied)) {
        const hint = "`proffer agent proposals list` shows what there is.";
        throw new ProfferError("usage", "Either name the proposals to drop, or pass --applied.", hint);
      }
      const dropped = await dropProposals({ refs: flags.applied ? "applied" : words, cwd, env, notify });
      if (flags.json) return void printJson(dropped);
      for (const { ref, commit } of dropped) print(`Dropped ${ref} (was ${commit}).`);
      if (dropped.length === 0) print("No proposal is applied.");
    },
  },
];
