/** How a changed setting reaches the settings file, the screen and the session. */
import { objectLayer } from "../../settings/layers.ts";
import { type Layer, type Setting, type SettingName, settingsTable } from "../../settings/table.ts";
import type { Desk } from "../command-context.ts";
import { tell } from "../transcript.ts";
import { showSwitch } from "./sessions.ts";
import { type SettingChange, saveSettings } from "./settings-file.ts";

/** Checks values as the settings file's are checked. */
export const checkedLayer = (values: Partial<Record<keyof Layer, unknown>>): Layer =>
  objectLayer(values, () => "That will not do", []);

/** Saves, and makes the same hold at once, also where a flag or a variable says otherwise. */
export function save(desk: Desk, layer: Layer, more: SettingChange[] = []): void {
  const { state, sitting } = desk;
  const { folders, env } = sitting.context;
  const changes = Object.entries(layer).map(([name, value]): SettingChange => [[name], value]);
  saveSettings(folders.settingsFile, [...more, ...changes]);
  sitting.configure(layer);
  desk.adoptSettings();
  for (const [name, value] of Object.entries(layer)) {
    const { variable = "" }: Setting = settingsTable[name as SettingName];
    if (env[variable] && env[variable] !== String(value))
      tell(state, `${variable} is set, and will beat the saved ${name} next time.`, "warning");
  }
}

/** Within a job: has the session go on in a new run, with the present settings. */
export async function reopen(desk: Desk, signal: AbortSignal): Promise<void> {
  const { state, sitting } = desk;
  const adoption = await sitting.reopen(signal);
  if (adoption.kind === "gateway-only")
    tell(state, "Without a stored session only the gateway and the model change at once. The rest follows at /new.");
  if (adoption.kind !== "new-session") return;
  showSwitch(desk, adoption.left, []);
  tell(state, "The data folder has changed, so this is a new session. The earlier ones stay where they are.");
}

/** Hands changed settings to the session, once what it is doing is done. */
export function takeEffect(desk: Desk): void {
  const { sitting, jobs } = desk;
  desk.presenter.refresh();
  if (!sitting.outdated && !jobs.busy) return;
  const run = async (signal: AbortSignal): Promise<unknown> => sitting.outdated && reopen(desk, signal);
  jobs.add({ text: "", label: "Taking over the settings", run });
}

export function reload(desk: Desk): void {
  const { state, sitting, jobs } = desk;
  sitting.configure();
  desk.adoptSettings();
  jobs.add({
    text: "/reload",
    label: "Reloading",
    async run(signal) {
      if (sitting.outdated) await reopen(desk, signal);
      tell(state, `Reloaded: the settings, ${await (sitting.session ?? (await sitting.customisations())).reload()}.`);
    },
  });
}
