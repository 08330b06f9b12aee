/** The part of `/setup` that leads from nothing to a checked gateway and a picked model. */
import type { Gateway } from "../../model/gateway.ts";
import { gatewayOf } from "../../settings/gateways.ts";
import type { Desk } from "../desk.ts";
import { untilTaken } from "../dialogs.ts";
import { tell } from "../transcript.ts";
import { check, pickModel, presentGateway } from "./gateway.ts";
import { checkedLayer, save } from "./settings.ts";
import type { SettingChange } from "./settings-file.ts";

const presets: ReadonlyArray<readonly [label: string, endpoint: string, api: Gateway["api"]]> = [
  ["Anthropic", "https://api.anthropic.com", "anthropic"],
  ["OpenAI", "https://api.openai.com", "openai"],
  ["OpenRouter", "https://openrouter.ai/api", "openai"],
  ["CLIProxyAPI", "http://127.0.0.1:8317", "anthropic"],
  ["Ollama", "http://127.0.0.1:11434", "anthropic"],
  ["llama.cpp", "http://127.0.0.1:8080", "anthropic"],
  ["Another, with the Messages API", "", "anthropic"],
  ["Another, with Chat Completions", "", "openai"],
];

async function askForGateway(
  desk: Desk,
  api: Gateway["api"],
  url: string,
): Promise<(Gateway & { typedKey: string }) | undefined> {
  const { dialogs, sitting } = desk;
  const { settings, env, folders } = sitting.context;
  let endpoint = url;
  const hasUrl = await untilTaken(
    (problem, last = url) => dialogs.ask({ title: "The gateway's URL", problem }, last),
    (answer) => {
      endpoint = checkedLayer({ endpoint: answer }).endpoint ?? "";
    },
  );
  if (!hasUrl) return undefined;
  const known = gatewayOf({ ...settings, endpoint, api, provider: providerAt(desk, endpoint) }, env);
  const blank = known.apiKey ? "use the key that proffer already has" : "go without one";
  const about = `It is stored in ${folders.settingsFile}, which only you can read. Leave it empty to ${blank}.`;
  let typedKey = "";
  const hasKey = await untilTaken(
    (problem) => dialogs.ask({ title: "Its key", about, problem, secret: true }),
    (answer) => {
      if (!/^[!-~]*$/.test(answer)) throw new Error("A key has no spaces or accents. Paste it again.");
      typedKey = answer;
    },
  );
  return hasKey ? { ...known, apiKey: typedKey || known.apiKey, typedKey } : undefined;
}

function providerAt({ sitting }: Desk, endpoint: string): string | undefined {
  const { providers, provider = "" } = sitting.context.settings;
  return [provider, ...Object.keys(providers)].find((name) => providers[name]?.endpoint === endpoint);
}

/** Nothing is saved until a model is picked. */
export async function setUpGateway(desk: Desk): Promise<boolean> {
  const { state, dialogs, sitting } = desk;
  const { settings, env } = sitting.context;
  const present = gatewayOf({ ...settings, provider: undefined }, env);
  const isSet = settings.endpoint !== undefined || present.apiKey !== undefined;
  const kinds = isSet ? [["The present one", present.endpoint, present.api] as const, ...presets] : presets;
  const choices = kinds.map(([label, detail], at) => ({ value: `${at}`, label, detail }));
  const kind =
    kinds[Number(await dialogs.pick({ title: "Set up a gateway", about: "Where does your model run?" }, choices))];
  if (!kind) return false;
  for (let gateway = await askForGateway(desk, kind[2], kind[1]); gateway; ) {
    const { endpoint, api, typedKey } = gateway;
    const checked = await check(desk, gateway);
    if (!checked) return false;
    const ways = [
      { value: "again", label: "Change the URL or the key" },
      { value: "on", label: "Go on unchecked", detail: "for a gateway that does not list its models" },
    ];
    const way = "problem" in checked ? await dialogs.pick({ title: "The check failed", ...checked }, ways) : "on";
    if (way === "again") {
      gateway = await askForGateway(desk, api, endpoint);
      continue;
    }
    const model = way && (await pickModel(desk, gateway, checked));
    if (!model) return false;
    const unused = [new URL(endpoint).host, endpoint].find((name) => !Object.hasOwn(settings.providers, name));
    const provider = providerAt(desk, endpoint) ?? (typedKey ? unused : undefined);
    const entry = typedKey && provider ? { endpoint, api, apiKey: typedKey, apiKeyEnv: undefined } : {};
    const stored = Object.entries(entry).map(
      ([name, value]): SettingChange => [["providers", provider ?? "", name], value],
    );
    save(desk, { provider, endpoint, api, model }, stored);
    tell(state, `Saved: ${model} at ${endpoint}.`, "good", "/setup changes this and more.");
    return true;
  }
  return false;
}

export async function setUpModel(desk: Desk): Promise<boolean> {
  const gateway = presentGateway(desk);
  const checked = await check(desk, gateway);
  const model = checked && (await pickModel(desk, gateway, checked));
  if (model) save(desk, { model });
  return Boolean(model);
}
