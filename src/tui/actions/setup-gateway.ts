/** The part of `/setup` in which the user enters a gateway, has it checked and picks a model. */
import type { Gateway } from "../../model/gateway.ts";
import { type Api, type ProfileName, profileNames, profiles } from "../../model/profiles.ts";
import { endpointIn, gatewayOf } from "../../settings/gateways.ts";
import { endpointOf, providerNamed } from "../../settings/providers.ts";
import type { Layer, Provider } from "../../settings/table.ts";
import type { CommandContext } from "../command-context.ts";
import { askUntilValid } from "../dialogs.ts";
import { tell } from "../transcript.ts";
import { check, pickModel, presentGateway } from "./gateway.ts";
import { checkedLayer, save } from "./settings.ts";
import type { SettingChange } from "./settings-file.ts";

/** One row of the menu. Its endpoint is empty where the user has to give one. */
interface GatewayKind {
  label: string;
  endpoint: string;
  profile?: ProfileName;
  api?: Api;
}

/** The settings that would be saved, and the gateway that they describe. */
interface GatewayDraft {
  gateway: Gateway;
  layer: Layer;
  changes: SettingChange[];
}

const labels: Partial<Record<ProfileName, string>> = { llamacpp: "llama.cpp", cliproxy: "CLIProxyAPI" };

/** Returns undefined for a value that the settings cannot give yet, such as a cloud's endpoint without its region. */
function ifKnown<T>(find: () => T): T | undefined {
  try {
    return find();
  } catch {
    return undefined;
  }
}

function kindsOf({ interactive }: CommandContext): GatewayKind[] {
  const { settings, env } = interactive.context;
  const builtIn = (profile: ProfileName): GatewayKind => {
    const variable = profiles[profile].keyVariables.find((name) => env[name]?.trim());
    const label = `${labels[profile] ?? profile}${variable ? ` (${variable} is set)` : ""}`;
    return { label, endpoint: ifKnown(() => endpointOf({ profile }, env)) ?? "", profile };
  };
  const isSet = settings.endpoint ?? settings.provider ?? ifKnown(() => gatewayOf(settings, env).apiKey);
  const endpoint = isSet && ifKnown(() => endpointIn(settings, env));
  const { profile } = settings.provider ? providerNamed(settings.providers, settings.provider) : {};
  return [
    ...(endpoint ? [{ label: "The present one", endpoint, api: settings.api, profile }] : []),
    ...profileNames.map(builtIn),
    { label: "Another, with the Messages API", endpoint: "", api: "anthropic" },
    { label: "Another, with Chat Completions", endpoint: "", api: "openai" },
    { label: "Another, with the Responses API", endpoint: "", api: "responses" },
  ];
}

/** An entry of `providers` is made only for a typed key, or for a built-in provider at another URL. */
function draftOf(
  { interactive }: CommandContext,
  { profile, api }: GatewayKind,
  url: string,
  typedKey: string,
): GatewayDraft {
  const { settings, env } = interactive.context;
  const { providers, provider: present = "" } = settings;
  const isAt = (entry?: Provider): boolean => entry !== undefined && ifKnown(() => endpointOf(entry, env)) === url;
  const existing = [present, ...Object.keys(providers)].find((name) => isAt(providers[name]));
  const isUsual = isAt(profile && { profile });
  const unused = [(isUsual && profile) || "", new URL(url).host, url].find(
    (name) => name && !Object.hasOwn(providers, name),
  );
  const provider = existing ?? (typedKey || profile ? unused : undefined);
  const added: Provider = {
    ...(!existing && { profile, endpoint: isUsual ? undefined : url, api }),
    ...(typedKey && { apiKey: typedKey, apiKeyEnv: undefined, apiKeyCommand: undefined }),
  };
  const entry = { ...providers[existing ?? ""], ...added };
  const layer = { provider, endpoint: entry.endpoint, api: api ?? entry.api };
  // Only an existing entry has anything to remove.
  const stored = Object.entries(added).filter(([, value]) => existing || value !== undefined);
  const isStored = provider !== undefined && (typedKey !== "" || provider !== profile);
  return {
    gateway: gatewayOf({ ...settings, ...layer, providers: { ...providers, [provider ?? ""]: entry } }, env),
    layer,
    changes: isStored ? stored.map(([name, value]) => [["providers", provider, name], value]) : [],
  };
}

async function askForGateway(ui: CommandContext, kind: GatewayKind, url: string): Promise<GatewayDraft | undefined> {
  const { dialogs, interactive } = ui;
  let endpoint = url;
  const hasUrl = await askUntilValid(
    (problem, last = url) => dialogs.ask({ title: "The gateway's URL", problem }, last),
    (answer) => {
      endpoint = checkedLayer({ endpoint: answer }).endpoint ?? "";
    },
  );
  if (!hasUrl) return undefined;
  const source = ifKnown(() => draftOf(ui, kind, endpoint, "").gateway.keySource);
  const blank = source ? `use ${source}` : "go without one";
  const about = `It is stored in ${interactive.context.folders.settingsFile}, which only you can read. Leave it empty to ${blank}.`;
  let draft: GatewayDraft | undefined;
  await askUntilValid(
    (problem) => dialogs.ask({ title: "Its key", about, problem, secret: true }),
    (answer) => {
      if (!/^[!-~]*$/.test(answer)) throw new Error("A key has no spaces or accents. Paste it again.");
      draft = draftOf(ui, kind, endpoint, answer);
    },
  );
  return draft;
}

/** Nothing is saved until a model is picked. */
export async function setUpGateway(ui: CommandContext): Promise<boolean> {
  const { state, dialogs } = ui;
  const kinds = kindsOf(ui);
  const choices = kinds.map(({ label, endpoint }, at) => ({ value: `${at}`, label, detail: endpoint }));
  const kind =
    kinds[Number(await dialogs.pick({ title: "Set up a gateway", about: "Where does your model run?" }, choices))];
  if (!kind) return false;
  for (let draft = await askForGateway(ui, kind, kind.endpoint); draft; ) {
    const { gateway, layer, changes } = draft;
    const checked = await check(ui, gateway);
    if (!checked) return false;
    const ways = [
      { value: "again", label: "Change the URL or the key" },
      { value: "on", label: "Go on unchecked", detail: "for a gateway that does not list its models" },
    ];
    const way = "problem" in checked ? await dialogs.pick({ title: "The check failed", ...checked }, ways) : "on";
    if (way === "again") {
      draft = await askForGateway(ui, kind, gateway.endpoint);
      continue;
    }
    const model = way && (await pickModel(ui, gateway, checked));
    if (!model) return false;
    save(ui, { ...layer, model }, changes);
    tell(state, `Saved: ${model} at ${gateway.endpoint}.`, "good", "/setup changes this and more.");
    return true;
  }
  return false;
}

export async function setUpModel(ui: CommandContext): Promise<boolean> {
  const gateway = presentGateway(ui);
  const checked = await check(ui, gateway);
  const model = checked && (await pickModel(ui, gateway, checked));
  if (model) save(ui, { model });
  return Boolean(model);
}
