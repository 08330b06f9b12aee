/** `/plan` and `/go`. Each waits its turn in the queue, so the mode on the screen is that of the running prompt. */
import { ProfferError } from "../../base/errors.ts";
import type { CommandContext } from "../command-context.ts";
import { tell } from "../transcript.ts";
import { send } from "./prompts.ts";
import { hasModel } from "./setup.ts";

/** Without a task it toggles the mode. With one it plans that task. */
export async function plan(ui: CommandContext, task: string): Promise<void> {
  const { state, interactive, jobs } = ui;
  if (task && !(await hasModel(ui))) return;
  jobs.add({
    text: "/plan",
    label: "Changing the mode",
    async run() {
      const wasOn = interactive.plan !== "off";
      interactive.setPlanning(!wasOn || task !== "");
      if (!wasOn) tell(state, "Plan mode is on. The agent can read, but not edit or run commands.");
      else if (!task) tell(state, "Plan mode is off. The agent can edit and run commands again.");
    },
  });
  // The task must not steer the running prompt, which may still be allowed to edit.
  if (task) send(ui, task, { maySteer: false });
}

export function goAhead(ui: CommandContext, more: string): void {
  const { interactive, jobs } = ui;
  const needPlan = (): void => {
    if (!interactive.hasPlan)
      throw new ProfferError("usage", "There is no plan to carry out.", "/plan TASK has the agent make one.");
  };
  if (!jobs.busy) needPlan();
  jobs.add({
    text: "/go",
    label: "Changing the mode",
    async run() {
      needPlan();
      interactive.setPlanning(false);
    },
  });
  send(ui, `Go ahead. ${more}`.trim());
}
