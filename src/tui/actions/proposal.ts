/** Reviewing and applying the proposal. */
import { ProfferError } from "../../base/errors.ts";
import { count, someOf } from "../../base/text.ts";
import { installAdvice } from "../../lending/install-commands.ts";
import { applyProposal } from "../../operations/landing.ts";
import { showProposal } from "../../operations/proposals.ts";
import type { CommandContext } from "../command-context.ts";
import { splitPatch } from "../text/diff.ts";
import { tell } from "../transcript.ts";

const maxPatchBytes = 8 * 1024 * 1024;

const noProposal = (): ProfferError =>
  new ProfferError("noProposal", "There is no proposal yet.", "It appears when a prompt that changes files is done.");

/** With `reviewed`, only that commit is applied. */
export function apply({ state, interactive, jobs }: CommandContext, words: string, reviewed?: string): void {
  const flags = words.split(/\s+/).filter(Boolean);
  if (flags.some((flag) => flag !== "--3way" && flag !== "--strict")) {
    throw new ProfferError("usage", "/apply takes only --3way and --strict.", "It applies this session's proposal.");
  }
  jobs.add({
    text: `/apply ${words}`.trim(),
    label: "Applying",
    async run(signal) {
      const proposal = await interactive.findProposal();
      if (!proposal) throw noProposal();
      if (reviewed && reviewed !== proposal.commit) {
        throw new ProfferError(
          "refused",
          "Not applied: the proposal has changed since you saw it.",
          "Look again with /diff.",
        );
      }
      const how = { threeWay: flags.includes("--3way"), strict: flags.includes("--strict") };
      const notify = (message: string): void => void tell(state, message, "warning");
      const options = { ...interactive.context, ...how, ref: proposal.ref, signal, notify };
      const applied = await applyProposal(options).catch((error) => {
        const mergeable = error instanceof ProfferError && error.hint.includes("--3way") && !how.threeWay;
        throw mergeable
          ? new ProfferError("refused", error.message, "`/apply --3way` merges it with your edits.")
          : error;
      });
      const merged = applied.merged.length > 0 ? ` Merged with your edits: ${someOf(applied.merged)}.` : "";
      if (applied.outcome === "already-applied") tell(state, "The proposal is already applied.");
      else tell(state, `Applied ${count(applied.files, "file")} to your checkout.${merged}`, "good");
      if (applied.install) tell(state, installAdvice(applied.install));
      await interactive.findProposal();
    },
  });
}

export async function review(ui: CommandContext): Promise<void> {
  const { state, interactive, dialogs } = ui;
  if (!state.proposal) throw noProposal();
  const { ref } = state.proposal;
  const { patch, subject, flags, commit } = await showProposal({ ...interactive.context, ref });
  if (!patch || patch.length > maxPatchBytes) {
    throw new ProfferError(
      "usage",
      "The diff is over 8 MB, too long for this screen.",
      `Read it with: git show ${ref}`,
    );
  }
  const files = splitPatch(patch.toString());
  const answer = await dialogs.show({
    kind: "review",
    title: subject,
    files,
    flags,
    index: 0,
    top: { item: 0, row: 0 },
  });
  if (answer === "apply") apply(ui, "", commit);
}
