/** How a changed setting reaches the settings file, the screen and the session. */

import type { Setting } from "../../settings/kinds.ts";
import { objectLayer } from "../../settings/layers.ts";
import { type Layer, type SettingName, settingsTable } from "../../settings/table.ts";
import type { CommandContext } from "../command-context.ts";
import { tell } from "../transcript.ts";
import { showSwitch } from "./sessions.ts";
import { type SettingChange, saveSettings } from "./settings-file.ts";

/** Checks values as the settings file's are checked. */
export const checkedLayer = (values: Partial<Record<keyof Layer, unknown>>): Layer =>
  objectLayer(values, () => "That will not do", []);

/** Saves settings and applies them at once, even where a flag or a variable says otherwise. */
export function save(ui: CommandContext, layer: Layer, more: SettingChange[] = []): void {
  const { state, interactive } = ui;
  const { folders, env } = interactive.context;
  const changes = Object.entries(layer).map(([name, value]): SettingChange => [[name], value]);
  saveSettings(folders.settingsFile, [...more, ...changes]);
  interactive.configure(layer, layer.provider);
  ui.adoptSettings();
  for (const [name, value] of Object.entries(layer)) {
    const { variable = "" }: Setting = settingsTable[name as SettingName];
    if (env[variable] && env[variable] !== String(value))
      tell(state, `${variable} is set, and will beat the saved ${name} next time.`, "warning");
  }
}

/** Continues the session in a new run with the current settings. It must be called within a job. */
export async function reopen(ui: CommandContext, signal: AbortSignal): Promise<void> {
  const { state, interactive } = ui;
  const adoption = await interactive.reopen(signal);
  if (adoption.kind === "gateway-only")
    tell(state, "Without a stored session only the gateway and the model change at once. The rest follows at /new.");
  if (adoption.kind !== "new-session") return;
  showSwitch(ui, adoption.left, []);
  tell(state, "The data folder has changed, so this is a new session. The earlier ones stay where they are.");
}

/** Queues a job that passes changed settings to the session. */
export function takeEffect(ui: CommandContext): void {
  const { interactive, jobs } = ui;
  ui.presenter.refresh();
  // A session that is being opened has the earlier settings.
  const isOpening = jobs.busy && !interactive.session;
  if (!interactive.outdated && interactive.modelChanges.length === 0 && !isOpening) return;
  const run = async (signal: AbortSignal): Promise<void> =>
    interactive.outdated ? reopen(ui, signal) : interactive.passModelOn();
  jobs.add({ text: "", label: "Taking over the settings", run });
}

export function reload(ui: CommandContext): void {
  const { state, interactive, jobs } = ui;
  interactive.configure();
  ui.adoptSettings();
  jobs.add({
    text: "/reload",
    label: "Reloading",
    async run(signal) {
      if (interactive.outdated) await reopen(ui, signal);
      const summary = await (interactive.session ?? (await interactive.customisations())).reload();
      interactive.passModelOn();
      tell(state, `Reloaded: the settings, ${summary}.`);
    },
  });
}
