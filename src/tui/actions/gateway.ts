/** Choosing a gateway and a model, each checked against the gateway itself. */
import { withTimeout } from "../../base/concurrency.ts";
import { ProfferError, toProfferError } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { listModels, listsModels, type ModelInfo } from "../../model/catalogue.ts";
import type { Gateway } from "../../model/gateway.ts";
import { withoutQuery } from "../../model/gateway.ts";
import { gatewayOf } from "../../settings/gateways.ts";
import { type ModelName, showModelName } from "../../settings/model-names.ts";
import type { CommandContext } from "../command-context.ts";
import { tell } from "../transcript.ts";
import { amount } from "../view/footer.ts";
import { checkedLayer, takeEffect } from "./settings.ts";

type Checked = { models: ModelInfo[] } | { problem: string };

const checkMs = 15_000;

async function presentGateway({ interactive }: CommandContext): Promise<Gateway> {
  const { context } = interactive;
  const { settings } = context.settings.awaitsProvider
    ? (await interactive.customisations()).withProviders(context)
    : context;
  return gatewayOf(settings, context.env);
}

/** Checks a gateway. Returns undefined if the user cancels the wait. */
export async function check({ dialogs, interactive }: CommandContext, gateway: Gateway): Promise<Checked | undefined> {
  try {
    const ask = (signal: AbortSignal): Promise<ModelInfo[]> => listModels(gateway, withTimeout(signal, checkMs));
    const models = await dialogs.waitFor(`Asking ${withoutQuery(gateway.endpoint)} for its models…`, ask);
    return models && { models };
  } catch (error) {
    // A gateway may quote a key that is not in the settings yet.
    const { message } = toProfferError(error);
    return {
      problem: interactive.redactor.text(gateway.apiKey ? message.replaceAll(gateway.apiKey, "[the key]") : message),
    };
  }
}

export function pickModel(
  { dialogs }: CommandContext,
  gateway: Gateway,
  checked: Checked,
): Promise<string | undefined> {
  const { endpoint, model } = gateway;
  const models = "models" in checked ? checked.models : [];
  const choices = models.map(({ id, context_window }) => ({
    value: id,
    label: id,
    detail: [context_window && `${amount(context_window)} tokens`, id === model && "in use"]
      .filter(Boolean)
      .join(" · "),
  }));
  const about = listsModels(gateway)
    ? `${withoutQuery(endpoint)} answers, and offers ${count(models.length, "model")}.`
    : `${gateway.profile} has no list of models, so type the name.`;
  const words = "problem" in checked ? checked : { about };
  return dialogs.pick({ title: "Pick a model", open: true, ...words }, choices, model);
}

/** Another agent lists its models once it has started, and says with the next prompt whether it takes the name. */
async function changeAgentsModel(ui: CommandContext, typed: string): Promise<void> {
  const { session } = ui.interactive;
  const choices = (session?.worker.models ?? []).map((value) => ({ value, label: value }));
  const about = choices.length > 0 ? "The agent offers these." : "The agent has listed none so far, so type the name.";
  const model = typed || (await ui.dialogs.pick({ title: "Pick a model", open: true, about }, choices, session?.model));
  if (!model) return;
  ui.interactive.configure({ model });
  tell(ui.state, `The agent is asked for the model ${model}, from the next prompt on.`);
  takeEffect(ui);
}

export async function changeModel(ui: CommandContext, typed: string): Promise<void> {
  if (ui.interactive.otherAgent) return changeAgentsModel(ui, typed);
  const { switchModel } = await import("../../session/model-switch.ts");
  const { pickAnyModel, typedModel } = await import("../models/picker.ts");
  const use = async (name: ModelName): Promise<void> => {
    await switchModel(ui.interactive, name);
    tell(ui.state, `The model is ${showModelName(name)}, until you leave. /setup saves a choice.`);
    takeEffect(ui);
  };
  return typed ? use(await typedModel(ui, typed)) : pickAnyModel(ui, use);
}

export async function changeEndpoint(ui: CommandContext, typed: string): Promise<void> {
  const { state, interactive, dialogs } = ui;
  if (interactive.otherAgent) {
    const hint = "Set its endpoint in its own settings or variables, then start proffer again.";
    throw new ProfferError("usage", "Another agent does the work, and talks to its model by itself.", hint);
  }
  const { settings, env } = interactive.context;
  const url = typed || (await dialogs.ask({ title: "The gateway's URL" }, (await presentGateway(ui)).endpoint));
  if (!url) return;
  const layer = checkedLayer({ endpoint: url });
  const checked = await check(ui, gatewayOf(interactive.contextWith(layer).settings, env));
  if (!checked) return;
  if ("problem" in checked)
    return tell(
      state,
      checked.problem,
      "bad",
      "The endpoint stays as it was. /setup can also set a key and the wire format.",
    );
  interactive.configure(layer);
  const lacks = checked.models.some(({ id }) => id === settings.model)
    ? undefined
    : "It does not list the present model: pick one with /model.";
  tell(
    state,
    `The endpoint is ${withoutQuery(layer.endpoint ?? url)}, until you leave. It offers ${count(checked.models.length, "model")}.`,
    "good",
    lacks,
  );
  takeEffect(ui);
}
