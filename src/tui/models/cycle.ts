/** The keys that move on to the next model and the next thinking level. */
import { ProfferError, toProfferError } from "../../base/errors.ts";
import { cycleThinking, modelsAfterPresent, switchModel, thinkingLevelsOf } from "../../session/model-switch.ts";
import { showModelName } from "../../settings/model-names.ts";
import type { CommandContext } from "../command-context.ts";
import { keyFor } from "../input/bindings.ts";
import type { Entry } from "../state.ts";
import { tell } from "../transcript.ts";

const passing = new WeakSet<Entry>();

/** Several presses in a row leave one line in the transcript. */
function announce({ state, presenter }: CommandContext, text: string, hint?: string): void {
  const last = state.entries.at(-1);
  if (last && passing.has(last)) state.entries.pop();
  const entry: Entry = { kind: "notice", text, role: "muted", hint };
  passing.add(entry);
  state.entries.push(entry);
  presenter.refresh();
}

function fromWhen({ jobs, interactive }: CommandContext): string {
  return jobs.runningPrompt ? `, from the next ${interactive.otherAgent ? "prompt" : "request"} on` : "";
}

export function nextThinking(ui: CommandContext): void {
  const present = cycleThinking(ui.interactive);
  const scale = thinkingLevelsOf(ui.interactive).map((level) =>
    level === present ? `[${level ?? "default"}]` : (level ?? "default"),
  );
  announce(ui, `Thinking${fromWhen(ui)}: ${scale.join(" ")}`);
}

/** A model that cannot be used, as for want of a key, is passed over. */
export async function nextModel(ui: CommandContext): Promise<void> {
  const { state, interactive } = ui;
  if (interactive.otherAgent)
    throw new ProfferError("usage", "Another agent does the work, and has models of its own.", "/model lists them.");
  const names = await modelsAfterPresent(interactive);
  if (names.length === 0) {
    const hint = `In /model, ${keyFor(state.bindings, "cycleModel")} marks the ones to cycle through.`;
    return announce(ui, "You have chosen no other model.", hint);
  }
  for (const name of names) {
    try {
      await switchModel(interactive, name);
      return announce(ui, `The model is ${showModelName(name)}${fromWhen(ui)}.`);
    } catch (error) {
      const { message } = toProfferError(error);
      tell(state, interactive.redactor.text(`Passed over ${showModelName(name)}: ${message}`), "warning");
    }
  }
}
