/** The commands that look at proposals. */
import { count, oneLine } from "../../base/text.ts";
import { type Listed, listProposals, showProposal } from "../../operations/proposals.ts";
import { print, printBytes, printJson, printTable, remark } from "../../terminal/print.ts";
import { type Command, jsonFlag } from "../command.ts";
import { mentionUnsaved, notify, refHelp } from "../proposal-arguments.ts";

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

export const listingCommands: Command[] = [
  {
    name: "proposals",
    aliases: ["proposals list"],
    about: "list this repository's proposals, the newest first, and whether each applies",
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
    },
  },
  {
    name: "show",
    aliases: ["proposals show"],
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
];
