/** Changing the model, its provider and its thinking level while a session goes on. */
import { ProfferError } from "../base/errors.ts";
import { thinkingLevels } from "../model/gateway.ts";
import { quirksOf } from "../model/profiles.ts";
import type { ThinkingLevel } from "../model/wire.ts";
import { type Context, modelFor } from "../settings/context.ts";
import { gatewayOutline } from "../settings/gateways.ts";
import { atProvider, type ModelName, parseModelName, providerInUse } from "../settings/model-names.ts";
import type { InteractiveSession } from "./interactive-session.ts";

/** Adds the providers of extensions to the context. This loads the extensions. */
export async function withAllProviders(interactive: InteractiveSession, context: Context): Promise<Context> {
  return (await interactive.customisations()).withProviders(context);
}

/** The context in which requests go to `provider`, or without one to the gateway of the settings. */
export async function contextAt(interactive: InteractiveSession, provider: string | undefined): Promise<Context> {
  const context = atProvider(interactive.contextWith({}), provider);
  return context.settings.awaitsProvider ? withAllProviders(interactive, context) : context;
}

/** Fills in the default provider, so that two names of the same model compare as equal. */
function fullName(interactive: InteractiveSession, { provider, model }: ModelName): ModelName {
  return { provider: provider ?? providerInUse(interactive.contextWith({}).settings), model };
}

export function presentModel(interactive: InteractiveSession): ModelName {
  const { pickedProvider, context, session } = interactive;
  return fullName(interactive, { provider: pickedProvider, model: context.settings.model ?? session?.model ?? "" });
}

export const isSameModel = (one: ModelName, other: ModelName): boolean =>
  one.provider === other.provider && one.model === other.model;

/** Reads names of models. Extensions are loaded only if a name may be that of a provider of theirs. */
export async function readModelNames(interactive: InteractiveSession, texts: readonly string[]): Promise<ModelName[]> {
  const context = interactive.contextWith({});
  const isPlain = (text: string): boolean => !text.includes(":") || !!parseModelName(text, context.settings).provider;
  const needsExtensions = context.settings.awaitsProvider || !texts.every(isPlain);
  const { settings } = needsExtensions ? await withAllProviders(interactive, context) : context;
  return texts.map((text) => parseModelName(text, settings));
}

/** The models of the `models` setting. */
export async function chosenModels(interactive: InteractiveSession): Promise<ModelName[]> {
  const names = await readModelNames(interactive, interactive.context.settings.models ?? []);
  return names.map((name) => fullName(interactive, name));
}

/** Switches the model from the next request on. It throws if there is no key, or no price for `--max-cost`. */
export async function switchModel(interactive: InteractiveSession, { provider, model }: ModelName): Promise<void> {
  const there = await contextAt(interactive, provider);
  const context = { ...there, settings: { ...there.settings, model } };
  modelFor(context);
  await interactive.session?.worker.checkModelOf?.(context);
  interactive.configure({ model }, provider);
  interactive.passModelOn();
}

/** Lists the other chosen models, starting with the one after the present model. */
export async function modelsAfterPresent(interactive: InteractiveSession): Promise<ModelName[]> {
  const chosen = await chosenModels(interactive);
  const present = presentModel(interactive);
  const at = chosen.findIndex((name) => isSameModel(name, present));
  return [...chosen.slice(at + 1), ...chosen.slice(0, Math.max(0, at))].filter((name) => !isSameModel(name, present));
}

/** Lists the thinking levels of the present model or agent. Undefined stands for the model's own default. */
export function thinkingLevelsOf(interactive: InteractiveSession): Array<ThinkingLevel | undefined> {
  const { session, otherAgent, context } = interactive;
  if (otherAgent) {
    const offered = thinkingLevels.filter((level) => session?.worker.thinkingLevels?.includes(level));
    if (offered.length > 0) return offered;
    const hint = "An agent lists its levels once it has had a prompt. --thinking sets one from the start.";
    throw new ProfferError("usage", "The agent has offered no thinking levels.", hint);
  }
  const { settings, env } = context;
  const gateway = session?.worker.gateway ?? (settings.awaitsProvider ? {} : gatewayOutline(settings, env));
  const { efforts } = quirksOf(gateway);
  const levels = thinkingLevels.filter((level) => level !== "off" && (efforts?.includes(level) ?? true));
  const isUnset = interactive.contextWith({ thinking: undefined }).settings.thinking === undefined;
  return [...(isUnset ? [undefined] : []), ...levels, "off"];
}

/** Moves on to the next thinking level, from the next request on. */
export function cycleThinking(interactive: InteractiveSession): ThinkingLevel | undefined {
  const levels = thinkingLevelsOf(interactive);
  const thinking = levels[(levels.indexOf(interactive.context.settings.thinking) + 1) % levels.length];
  interactive.configure({ thinking });
  interactive.passModelOn();
  return thinking;
}
