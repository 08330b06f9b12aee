/** What the commands that take a proposal have in common. */
import { count } from "../base/text.ts";
import { countUnsaved } from "../operations/gc.ts";
import { printNote, remark } from "../terminal/print.ts";
import type { Invocation } from "./command.ts";

export const refHelp =
  "REF is a proposal's ref, a run id, a unique prefix of a run id, or `last` for this checkout's newest proposal.";

export const notify = printNote;

/** The work of a killed run is in no proposal yet, so `last` may be an older one. */
export async function mentionUnsaved(context: Invocation["context"]): Promise<void> {
  try {
    const unsaved = await countUnsaved(context());
    if (unsaved > 0)
      remark(`${count(unsaved, "run")} did not end properly. \`proffer workspace gc\` saves any work that is left.`);
  } catch {
    // These commands need only refs, and work whatever state the settings and the data folder are in.
  }
}
