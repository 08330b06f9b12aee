/** The part of `/setup` in which the user enters a gateway, has it checked and picks a model. */

import { attempt } from "../../base/files.ts";
import { type Gateway, withoutQuery } from "../../model/gateway.ts";
import { type Api, isHosted, type ProfileName, profileNames, profiles } from "../../model/profiles.ts";
import { endpointIn, gatewayOf } from "../../settings/gateways.ts";
import type { Provider } from "../../settings/kinds.ts";
import { providerInUse } from "../../settings/model-names.ts";
import { endpointOf, providerNamed, vendorAt } from "../../settings/providers.ts";
import type { Layer } from "../../settings/table.ts";
import type { CommandContext } from "../command-context.ts";
import { askUntilValid } from "../dialogs.ts";
import { tell } from "../transcript.ts";
import { check, pickModel } from "./gateway.ts";
import { checkedLayer, save } from "./settings.ts";
import type { SettingChange } from "./settings-file.ts";

/** One row of the menu. Its endpoint is empty where the user has to give one. */
interface GatewayKind {
  label: string;
  endpoint: string;
  /** The variable that holds its key, if one is set. */
  keyVariable?: string;
  profile?: ProfileName;
  api?: Api;
}

/** The settings that would be saved, and the gateway that they describe. */
interface GatewayDraft {
  gateway: Gateway;
  layer: Layer;
  changes: SettingChange[];
}

const labels: Record<ProfileName, string> = {
  anthropic: "Anthropic",
  openai: "OpenAI",
  gemini: "Google Gemini",
  openrouter: "OpenRouter",
  deepseek: "DeepSeek",
  groq: "Groq",
  mistral: "Mistral",
  xai: "xAI",
  cerebras: "Cerebras",
  kimi: "Kimi",
  zai: "Z.ai",
  ollama: "Ollama",
  llamacpp: "llama.cpp",
  cliproxy: "CLIProxyAPI",
  azure: "Azure OpenAI",
  bedrock: "Amazon Bedrock",
  vertex: "Google Vertex AI",
};

function kindsOf({ interactive }: CommandContext): GatewayKind[] {
  const { settings, env } = interactive.context;
  const builtIn = (profile: ProfileName): GatewayKind => {
    const keyVariable = profiles[profile].keyVariables.find((name) => env[name]?.trim());
    // A cloud's endpoint is not known until its region or project is set.
    const endpoint = attempt(() => endpointOf({ profile }, env)) ?? "";
    return { label: labels[profile], endpoint, profile, keyVariable };
  };
  const builtIns = profileNames.map(builtIn);
  const isSet = settings.endpoint ?? settings.provider ?? attempt(() => gatewayOf(settings, env).apiKey);
  const endpoint = isSet && attempt(() => endpointIn(settings, env));
  const { profile } =
    settings.provider && !settings.awaitsProvider ? providerNamed(settings.providers, settings.provider) : {};
  return [
    ...(endpoint ? [{ label: "The present one", endpoint, api: settings.api, profile }] : []),
    ...builtIns.filter(({ keyVariable }) => keyVariable),
    ...builtIns.filter(({ keyVariable }) => !keyVariable),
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
  const isAt = (entry?: Provider): boolean => entry !== undefined && attempt(() => endpointOf(entry, env)) === url;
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

function detailOf({ endpoint, keyVariable, profile }: GatewayKind): string {
  if (keyVariable) return `✓ ${keyVariable} is set`;
  return endpoint ? withoutQuery(endpoint).replace(/^https:\/\/([^/]+).*/, "$1") : profile ? "your own address" : "";
}

/** Asks neither for a vendor's address nor for a key in the environment. A failed check lets the user change both. */
async function firstDraft(ui: CommandContext, kind: GatewayKind): Promise<GatewayDraft | undefined> {
  const { endpoint, profile, keyVariable } = kind;
  const ready = endpoint && keyVariable && attempt(() => draftOf(ui, kind, endpoint, ""));
  if (ready) return ready;
  const isVendors = profile && isHosted(profile) && endpoint === profiles[profile].endpoint;
  return isVendors ? askForKey(ui, kind, endpoint) : askForGateway(ui, kind, endpoint);
}

async function askForGateway(ui: CommandContext, kind: GatewayKind, url: string): Promise<GatewayDraft | undefined> {
  const { dialogs } = ui;
  let endpoint = url;
  const hasUrl = await askUntilValid(
    (problem, last = url) => dialogs.ask({ title: "The gateway's URL", problem }, last),
    (answer) => {
      endpoint = checkedLayer({ endpoint: answer }).endpoint ?? "";
    },
  );
  return hasUrl ? askForKey(ui, kind, endpoint) : undefined;
}

async function askForKey(ui: CommandContext, kind: GatewayKind, endpoint: string): Promise<GatewayDraft | undefined> {
  const { dialogs, interactive } = ui;
  const source = attempt(() => draftOf(ui, kind, endpoint, "").gateway.keySource);
  const [variable] = kind.profile && vendorAt(endpoint) ? profiles[kind.profile].keyVariables : [];
  const blank = source
    ? `Leave it empty to use ${source}.`
    : variable
      ? `To store none, set ${variable} and start again.`
      : "Leave it empty to go without one.";
  const about = `It is stored in ${interactive.context.folders.settingsFile}, which only you can read. ${blank}`;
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
  const choices = kinds.map((one, at) => ({ value: `${at}`, label: one.label, detail: detailOf(one) }));
  const kind =
    kinds[Number(await dialogs.pick({ title: "Set up a gateway", about: "Where does your model run?" }, choices))];
  if (!kind) return false;
  for (let draft = await firstDraft(ui, kind); draft; ) {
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
    const key =
      kind.keyVariable && gateway.keySource === kind.keyVariable ? `The key stays in ${kind.keyVariable}. ` : "";
    tell(state, `Saved: ${model} at ${withoutQuery(gateway.endpoint)}.`, "good", `${key}/setup changes this and more.`);
    return true;
  }
  return false;
}

/** A model of another provider is saved together with that provider. */
export async function setUpModel(ui: CommandContext): Promise<void> {
  const { interactive } = ui;
  const { switchModel } = await import("../../session/model-switch.ts");
  const { pickAnyModel } = await import("../models/picker.ts");
  await pickAnyModel(ui, async ({ provider, model }) => {
    const isOther = provider !== providerInUse(interactive.contextWith({}).settings);
    await switchModel(interactive, { provider, model });
    const { endpoint, api } = interactive.context.settings;
    save(ui, isOther ? { provider, endpoint, api, model } : { model });
  });
}
