/** Words the question about a call that waits for approval. Nothing of the call is left out. */
import type * as Diff from "diff";
import { oneLine, shellWord } from "../../base/text.ts";
import type { Edit } from "../../tools/edits/preview.ts";
import type { Preview } from "../../tools/tool-process.ts";
import type { Asked } from "../questions.ts";

interface Waiting {
  args: readonly string[];
  /** Set if the call is a shell command. */
  command?: string;
  /** The rule or the flag that asks. */
  cause: string;
  shown?: Preview;
  /** Set if the call is a subagent's. */
  agent?: string;
}

/** Past this many changed lines, finding the shortest diff takes long. All old and new lines are shown instead. */
const maxEditLength = 2000;

/** Returns a function that shows an edit as a unified diff. */
export async function loadDiffer(): Promise<(edit: Edit) => string> {
  const { structuredPatch } = await import("diff");
  return (edit) => diffOf(edit, structuredPatch);
}

function diffOf({ path, before, after }: Edit, structuredPatch: typeof Diff.structuredPatch): string {
  const signed = (sign: string, text: string | null): string[] =>
    text
      ? text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => sign + line)
      : [];
  const [removed, added] = [signed("-", before), signed("+", after)];
  const hunks = structuredPatch("", "", before ?? "", after ?? "", "", "", { context: 3, maxEditLength })?.hunks ?? [
    { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] },
  ];
  const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`;
  return [
    `--- ${before === null ? "/dev/null" : `a/${oneLine(path, Infinity)}`}`,
    `+++ ${after === null ? "/dev/null" : `b/${oneLine(path, Infinity)}`}`,
    ...hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
      ...lines,
    ]),
    "",
  ].join("\n");
}

export async function approvalQuestion({ args, command, cause, shown, agent }: Waiting): Promise<Asked> {
  const lead = `${agent ? `The subagent ${agent}` : "The model"} wants to`;
  const asked = (wish: string, what: string): Asked => ({
    from: "approval",
    text: `${lead} ${wish} (${cause}):\n${what}`,
  });
  if (command !== undefined) return asked("run a command", command);
  if (shown && "edits" in shown) {
    const files = shown.edits.map(({ path, remark }) => oneLine(path, Infinity) + (remark ? ` (${remark})` : ""));
    return { ...asked("edit", files.join(", ")), diff: shown.edits.map(await loadDiffer()).join("") };
  }
  return asked("call", [shown?.problem, args.map(shellWord).join(" ")].filter(Boolean).join("\n"));
}
