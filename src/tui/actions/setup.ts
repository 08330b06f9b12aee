/** `/setup`: a menu of the settings that people change. */
import { themeFiles } from "../../customising/sources.ts";
import { tierNames } from "../../sandbox/tiers.ts";
import { tierFor } from "../../settings/context.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import { endpointIn } from "../../settings/gateways.ts";
import { type Layer, type SettingName, settingsTable } from "../../settings/table.ts";
import type { Desk } from "../command-context.ts";
import { untilTaken } from "../dialogs.ts";
import type { Choice } from "../state.ts";
import { builtInThemes, loadTheme } from "../theme.ts";
import { embeddingsAreOn, setUpEmbeddings } from "./embeddings.ts";
import { checkedLayer, save, takeEffect } from "./settings.ts";
import { setUpGateway, setUpModel } from "./setup-gateway.ts";

interface Item {
  name: SettingName;
  label: string;
  /** What holds while it is not set. */
  usual(desk: Desk): string;
  /** Without them the value is typed. */
  choices?(desk: Desk): Choice[];
  /** Throws if the value cannot be used, before it is saved. */
  prove?(desk: Desk, layer: Layer): unknown;
}

const named = (values: readonly string[]): Choice[] => values.map((value) => ({ value, label: value }));
const themesOf = ({ sitting }: Desk): ReadonlyMap<string, string> => themeFiles(sitting.context.folders);

const items: Item[] = [
  { name: "language", label: "Answer language", usual: () => "that of the task" },
  {
    name: "dataFolder",
    label: "Data folder",
    usual: ({ sitting }) => sitting.context.folders.data,
    prove: ({ sitting }, layer) => ensureDataFolder(sitting.contextWith(layer).folders),
  },
  { name: "quotaMb", label: "Quota in MB", usual: () => "10000" },
  {
    name: "sandbox",
    label: "Sandbox",
    usual: () => "auto",
    choices: () => named(["auto", ...tierNames]),
    prove: ({ sitting }, layer) => tierFor(sitting.contextWith(layer)),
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
    choices: (desk) => named([...builtInThemes, ...themesOf(desk).keys()]),
    prove: (desk, { theme = "auto" }) => loadTheme(theme, themesOf(desk), false),
  },
];

function setUpItem(desk: Desk, { name, label, choices, prove }: Item): Promise<boolean> {
  const { dialogs, sitting } = desk;
  const present = String(sitting.context.settings[name] ?? "");
  const about =
    name === "skipSelfcheck"
      ? undefined
      : `${name}: ${settingsTable[name].about}.${choices ? "" : " Empty means the default."}`;
  return untilTaken(
    (problem, last = present) =>
      choices
        ? dialogs.pick({ title: label, about, problem }, choices(desk), last)
        : dialogs.ask({ title: label, about, problem }, last),
    async (answer) => {
      // `noSandbox` is another name for the tier `off`, and would beat the choice.
      const layer = {
        ...(name === "sandbox" && sitting.context.settings.noSandbox && { noSandbox: false }),
        ...(answer ? checkedLayer({ [name]: answer }) : { [name]: undefined }),
      };
      await prove?.(desk, layer);
      save(desk, layer);
    },
  );
}

function menuOf(desk: Desk): Choice[] {
  const { settings, env } = desk.sitting.context;
  const shown = ({ name, usual, choices }: Item): string => {
    const value = String(settings[name] ?? "");
    return choices?.(desk).find((choice) => choice.value === value)?.label ?? (value || usual(desk));
  };
  return [
    { value: "gateway", label: "Gateway", detail: settings.endpoint ?? settings.provider ?? endpointIn(settings, env) },
    { value: "model", label: "Model", detail: settings.model ?? "none" },
    ...items.map((item) => ({ value: item.name, label: item.label, detail: shown(item) })),
    { value: "embeddings", label: "Embeddings", detail: embeddingsAreOn(desk) ? "on" : "off" },
  ];
}

export async function setUp(desk: Desk): Promise<void> {
  const { dialogs, sitting } = desk;
  try {
    if (!sitting.context.settings.model) return void (await setUpGateway(desk));
    const question = { title: "Setup", about: `Each change is saved in ${sitting.context.folders.settingsFile}` };
    let name = await dialogs.pick(question, menuOf(desk));
    while (name) {
      // Its work is shown where the menu would be.
      if (name === "embeddings") return await setUpEmbeddings(desk);
      const item = items.find((one) => one.name === name);
      await (item ? setUpItem(desk, item) : name === "gateway" ? setUpGateway(desk) : setUpModel(desk));
      name = await dialogs.pick(question, menuOf(desk), name);
    }
  } finally {
    takeEffect(desk);
  }
}

/** If there is none, it asks for one first. */
export async function hasModel(desk: Desk): Promise<boolean> {
  if (!desk.sitting.context.settings.model) await setUp(desk);
  return Boolean(desk.sitting.context.settings.model);
}
