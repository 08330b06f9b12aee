/** Carries out the keys of `input/session-keys.ts`. */
import type { CommandContext } from "../command-context.ts";
import { isSlashCommand } from "../commands.ts";
import type { KeyEffect } from "../input/session-keys.ts";
import { steer } from "./prompts.ts";
import { remember, submit } from "./submit.ts";

/** Whether the effect changes the editor, so that keys which were typed ahead must wait for it. */
export const editsDraft = ({ kind }: { kind: string }): boolean =>
  kind === "pasteImage" || kind === "pastedPaths" || kind === "completePath";

function steerByKey(ui: CommandContext, text: string, typed: string): Promise<void> | undefined {
  if (!text) return void ui.jobs.steerWithLast();
  if (!ui.jobs.runningPrompt || isSlashCommand(text) || text.startsWith("!")) return submit(ui, text, typed);
  remember(ui, text);
  return void steer(ui, text, typed);
}

/** `typed` is what the editor held before the key. */
export async function carryOutKey(ui: CommandContext, effect: KeyEffect, typed: string): Promise<void> {
  switch (effect.kind) {
    case "interrupt":
      return ui.jobs.cancel();
    case "steer":
      return steerByKey(ui, effect.text, typed);
    case "shelve":
      return remember(ui, effect.text);
    case "tree":
      return (await import("./tree.ts")).goBack(ui);
    case "pasteImage":
      return (await import("./images.ts")).pasteFromClipboard(ui);
    case "pastedPaths":
      return (await import("./images.ts")).attachPasted(ui, effect.text);
    case "completePath":
      return (await import("./paths.ts")).completePath(ui);
  }
}
