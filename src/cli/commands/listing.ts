/** The commands that look at proposals. */
import { count, oneLine, someOf } from "../../base/text.ts";
import { compareProposals, type Listed, listProposals, showProposal } from "../../operations/proposals.ts";
import { print, printBytes, printJson, printTable, remark } from "../../terminal/print.ts";
import { type Command, type Invocation, jsonFlag } from "../command.ts";
import { mentionUnsaved, notify, refHelp } from "../proposal-arguments.ts";

function stateText({ state, superseded_by, mergeable, rejected }: Omit<Listed, "overlaps">): string {
  if (superseded_by) return `${state} by ${oneLine(superseded_by)}`;
  return rejected ? `${state} in part` : mergeable ? `${state} (--3way merges)` : state;
}

async function compare({ words: [one = "", other = ""], flags, cwd, env }: Invocation): Promise<undefined> {
  const { patch, ...compared } = await compareProposals({ cwd, env, notify }, [one, other], !flags.stat);
  if (!patch && !flags.stat) remark("The patch is too long to print.");
  if (flags.json) return void printJson({ ...compared, ...(!flags.stat && { patch: patch?.toString() ?? null }) });
  print(`from: ${compared.from}\nto:   ${compared.to}`, "bold");
  print(`\n${compared.stat || "They make the same changes."}\n`);
  if (patch && !flags.stat) printBytes(patch);
}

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

export const listingCommands: Command[] = [
  {
    name: "proposals",
    aliases: ["proposals list"],
    about: "list this repository's proposals, newest first, and whether each can be applied",
    flags: jsonFlag,
    more: "`proffer show REF` prints one, and `proffer proposals drop` deletes some.",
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
      if (flags.json) return;
      for (const { run_id, overlaps } of proposals.filter((one) => one.overlaps.length > 0))
        remark(oneLine(`${run_id} touches the same files as ${someOf(overlaps, 5)}`));
    },
  },
  {
    name: "show",
    aliases: ["proposals show"],
    words: "REF [REF]",
    about: "print a proposal's message, flagged files and patch, or compare two proposals",
    flags: { stat: { about: "leave out the patch" }, ...jsonFlag },
    more: refHelp,
    async run(invocation) {
      const { words, flags, cwd, env, context } = invocation;
      if (words.includes("last")) await mentionUnsaved(context);
      if (words.length > 1) return compare(invocation);
      const shown = await showProposal({ ref: words[0] ?? "", cwd, env, notify }, !flags.stat);
      if (!shown.patch && !flags.stat)
        remark(`The patch is too long to print. Read it with \`git show ${shown.commit}\`.`);
      if (flags.json)
        return void printJson({ ...shown, patch: flags.stat ? undefined : (shown.patch?.toString() ?? null) });
      print(`proposal: ${shown.ref}`, "bold");
      print(`state:    ${stateText(shown)}\n\n${shown.message}\n${shown.stat}\n`);
      for (const { path, reason } of shown.flags) print(`look at:  ${oneLine(path)} (${reason})`, "yellow");
      if (shown.rejected) print(`rejected: ${oneLine(someOf(shown.rejected, 50))}`);
      if (shown.patch && !flags.stat) printBytes(shown.patch);
    },
  },
];
