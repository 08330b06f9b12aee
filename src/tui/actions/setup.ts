/** `/setup`: a menu of the settings that people change. */
import { themeFiles } from "../../customising/sources.ts";
import { thinkingLevels, withoutQuery } from "../../model/gateway.ts";
import { tierNames } from "../../sandbox/tiers.ts";
import { tierFor } from "../../settings/context.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import { endpointIn } from "../../settings/gateways.ts";
import { type Layer, type SettingName, settingsTable } from "../../settings/table.ts";
import type { CommandContext } from "../command-context.ts";
import { askUntilValid } from "../dialogs.ts";
import type { Choice } from "../state.ts";
import { builtInThemes, loadTheme } from "../theme.ts";
import { embeddingsAreOn, setUpEmbeddings } from "./embeddings.ts";
import { checkedLayer, save, takeEffect } from "./settings.ts";
import { setUpGateway, setUpModel } from "./setup-gateway.ts";

interface Item {
  name: SettingName;
  label: string;
  /** Returns the value that applies while the setting is not set. */
  usual(ui: CommandContext): string;
  /** Lists the values to pick from. If there is no list, the user types the value. */
  choices?(ui: CommandContext): Choice[];
  /** Throws if the value cannot be used, before it is saved. */
  validate?(ui: CommandContext, layer: Layer): unknown;
}

const named = (values: readonly string[]): Choice[] => values.map((value) => ({ value, label: value }));
const themesOf = ({ interactive }: CommandContext): ReadonlyMap<string, string> =>
  themeFiles(interactive.context.folders);

const items: Item[] = [
  {
    name: "thinking",
    label: "Thinking",
    usual: () => "default",
    choices: () => [{ value: "", label: "default", detail: "leave it to the model" }, ...named(thinkingLevels)],
  },
  { name: "language", label: "Answer language", usual: () => "that of the task" },
  {
    name: "dataFolder",
    label: "Data folder",
    usual: ({ interactive }) => interactive.context.folders.data,
    validate: ({ interactive }, layer) => ensureDataFolder(interactive.contextWith(layer).folders),
  },
  { name: "quotaMb", label: "Quota in MB", usual: () => "10000" },
  {
    name: "sandbox",
    label: "Sandbox",
    usual: () => "auto",
    choices: () => named(["auto", ...tierNames]),
    validate: ({ interactive }, layer) => tierFor(interactive.contextWith(layer)),
  },
  {
    name: "skipSelfcheck",
    label: "Self-check",
    usual: () => "on",
    choices: () => [
      { value: "false", label: "on", detail: "prove that the sandbox holds before the first call" },
      { value: "true", label: "off" },
    ],
  },
  { name: "worktreeBackend", label: "Worktree backend", usual: () => "auto", choices: () => named(["auto", "copy"]) },
  {
    name: "theme",
    label: "Theme",
    usual: () => "auto",
    choices: (ui) => named([...builtInThemes, ...themesOf(ui).keys()]),
    validate: (ui, { theme = "auto" }) => loadTheme(theme, themesOf(ui), false),
  },
];

function setUpItem(ui: CommandContext, { name, label, choices, validate }: Item): Promise<boolean> {
  const { dialogs, interactive } = ui;
  const present = String(interactive.context.settings[name] ?? "");
  const about =
    name === "skipSelfcheck" || name === "thinking"
      ? undefined
      : `${name}: ${settingsTable[name].about}.${choices ? "" : " Empty means the default."}`;
  return askUntilValid(
    (problem, last = present) =>
      choices
        ? dialogs.pick({ title: label, about, problem }, choices(ui), last)
        : dialogs.ask({ title: label, about, problem }, last),
    async (answer) => {
      // `noSandbox` is another name for the tier `off`, and would override the choice.
      const layer = {
        ...(name === "sandbox" && interactive.context.settings.noSandbox && { noSandbox: false }),
        ...(answer ? checkedLayer({ [name]: answer }) : { [name]: undefined }),
      };
      await validate?.(ui, layer);
      save(ui, layer);
    },
  );
}

function menuOf(ui: CommandContext): Choice[] {
  const { settings, env } = ui.interactive.context;
  const shown = ({ name, usual, choices }: Item): string => {
    const value = String(settings[name] ?? "");
    return choices?.(ui).find((choice) => choice.value === value)?.label ?? (value || usual(ui));
  };
  const ofOwnLoop = [
    {
      value: "gateway",
      label: "Gateway",
      detail: withoutQuery(settings.endpoint ?? settings.provider ?? endpointIn(settings, env)),
    },
    { value: "model", label: "Model", detail: settings.model ?? "none" },
  ];
  return [
    ...(ui.interactive.otherAgent ? [] : ofOwnLoop),
    ...items
      .filter(({ name }) => name !== "thinking" || !ui.interactive.otherAgent)
      .map((item) => ({ value: item.name, label: item.label, detail: shown(item) })),
    { value: "embeddings", label: "Embeddings", detail: embeddingsAreOn(ui) ? "on" : "off" },
  ];
}

/** Another agent has its own model, and an extension's provider may bring one. */
const namesModel = ({ interactive: { context, otherAgent } }: CommandContext): boolean =>
  !!(otherAgent || context.settings.model || context.settings.awaitsProvider);

export async function setUp(ui: CommandContext): Promise<void> {
  const { dialogs, interactive } = ui;
  try {
    if (!namesModel(ui)) return void (await setUpGateway(ui));
    const question = { title: "Setup", about: `Each change is saved in ${interactive.context.folders.settingsFile}` };
    let name = await dialogs.pick(question, menuOf(ui));
    while (name) {
      // The menu stays closed, because the progress is shown in its place.
      if (name === "embeddings") return await setUpEmbeddings(ui);
      const item = items.find((one) => one.name === name);
      await (item ? setUpItem(ui, item) : name === "gateway" ? setUpGateway(ui) : setUpModel(ui));
      name = await dialogs.pick(question, menuOf(ui), name);
    }
  } finally {
    takeEffect(ui);
  }
}

/** Says whether a model is set. If none is, it first asks the user to set one up. */
export async function hasModel(ui: CommandContext): Promise<boolean> {
  if (!namesModel(ui)) await setUp(ui);
  return namesModel(ui);
}
