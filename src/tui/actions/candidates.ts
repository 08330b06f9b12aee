/** Looks up what the word at the cursor could become: the user's own commands, or the checkout's files. */
import { textOf } from "../../git/paths.ts";
import type { CommandContext } from "../command-context.ts";
import { commandChoices } from "../commands.ts";
import { updateCompletion, wordToComplete } from "../input/completion.ts";

const filesFreshMs = 5000;

export async function findCandidates(ui: CommandContext): Promise<void> {
  const { state, interactive } = ui;
  const { completion } = state;
  if (wordToComplete(state.editor)?.startsWith("/")) completion.commands = await commandChoices(ui);
  else if (Date.now() - completion.listedAt < filesFreshMs) return;
  else {
    completion.listedAt = Date.now();
    const listed = await interactive.repository.git.records(["ls-files", "-z", "-co", "--exclude-standard"]);
    const files = new Set([...listed.map(textOf), ...(interactive.proposal?.paths ?? [])]);
    completion.files = [...files].sort((one, other) => one.length - other.length);
  }
  const picked = completion.choices[completion.index]?.value;
  updateCompletion(state);
  const stillAt = completion.choices.findIndex(({ value }) => value === picked);
  completion.index = Math.max(0, stillAt);
}
