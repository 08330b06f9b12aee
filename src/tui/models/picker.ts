/** The model picker. It opens at once, and each provider's models join the list as they come. */
import { toProfferError } from "../../base/errors.ts";
import { modelSources, modelsOf } from "../../operations/model-catalogue.ts";
import {
  chosenModels,
  contextAt,
  isSameModel,
  presentModel,
  readModelNames,
  withAllProviders,
} from "../../session/model-switch.ts";
import { gatewayOutline } from "../../settings/gateways.ts";
import { type ModelName, showModelName } from "../../settings/model-names.ts";
import { save } from "../actions/settings.ts";
import type { CommandContext } from "../command-context.ts";
import type { Action } from "../input/bindings.ts";
import { selectedAfter } from "../input/choices.ts";
import { edit, type } from "../input/editor.ts";
import type { Input } from "../input/keys.ts";
import { type Listing, ModelList, type Row } from "./model-list.ts";
import { drawPicker } from "./picker-view.ts";

/** A name without a provider is a model of the provider in use. */
export async function typedModel({ interactive }: CommandContext, text: string): Promise<ModelName> {
  const [{ provider, model } = { model: text }] = await readModelNames(interactive, [text]);
  return { provider: provider ?? presentModel(interactive).provider, model };
}

/** Until a provider answers, and if it never does, its models are those that the settings name. */
async function firstList({ interactive }: CommandContext): Promise<ModelList> {
  const context = await withAllProviders(interactive, interactive.contextWith({}));
  const { settings, env } = context;
  const [present, chosen] = [presentModel(interactive), await chosenModels(interactive)];
  const listings = modelSources(context, present.provider).map((source): Listing => {
    const { provider } = source;
    const named = [present, ...chosen].filter((name) => name.provider === provider).map(({ model }) => model);
    const known = new Set([...named, settings.providers[provider ?? ""]?.model]);
    const { endpoint } = gatewayOutline(settings, env);
    const label = provider ?? (URL.canParse(endpoint) ? new URL(endpoint).host : endpoint);
    return { ...source, label, state: "unasked", models: [...known].flatMap((model) => (model ? { model } : [])) };
  });
  return new ModelList(listings, present, chosen);
}

function onFilter(list: ModelList, input: Input, action: Action | undefined): void {
  const { filter, rows } = list;
  const [before, index] = [filter.text, list.indexIn(rows)];
  const next = selectedAfter(action, index, rows.length);
  if (next !== index) list.select(rows[next]);
  else if (input.kind === "text") type(filter, input.text);
  else if (input.kind === "paste") type(filter, input.text.slice(0, 1000).trim().replace(/\s+/g, " "));
  else if (action && action !== "newLine") edit(filter, action);
  if (filter.text !== before) list.select();
}

/** Calls `use` with the model that is picked. If that throws, the picker says why and stays open. */
export async function pickAnyModel(ui: CommandContext, use: (name: ModelName) => Promise<void>): Promise<void> {
  const { interactive, dialogs, presenter } = ui;
  const list = await firstList(ui);
  const closed = new AbortController();
  const wordsFor = (error: unknown): string => interactive.redactor.text(toProfferError(error).message);
  const ask = async (listing: Listing): Promise<void> => {
    listing.state = "asking";
    try {
      const known = listing.models.map(({ model }) => model);
      listing.models = await modelsOf(await contextAt(interactive, listing.provider), known, closed.signal);
      listing.state = "listed";
    } catch (error) {
      Object.assign(listing, { state: "failed", problem: wordsFor(error) });
    }
    presenter.refresh();
  };
  const nameOf = async (row: Exclude<Row, { kind: "provider" }>): Promise<ModelName> =>
    row.kind === "typed" ? typedModel(ui, row.text) : { provider: row.provider, model: row.model };
  const mark = (name: ModelName): void => {
    const others = list.chosen.filter((one) => !isSameModel(one, name));
    const chosen = list.isChosen(name) ? others : [...others, name];
    save(ui, { models: chosen.map(showModelName) });
    list.chosen = chosen;
  };
  for (const listing of list.listings) if (!listing.keyVariable) void ask(listing);
  await dialogs.open((close) => ({
    draw: (view) => drawPicker(list, view),
    async take(input, action) {
      list.problem = "";
      if (action === "close") return close();
      if (action !== "send" && action !== "cycleModel") return onFilter(list, input, action);
      const { rows } = list;
      const row = rows[list.indexIn(rows)];
      if (!row || row.kind === "provider") return row && action === "send" ? ask(row.listing) : undefined;
      try {
        if (action === "cycleModel") return mark(await nameOf(row));
        await use(await nameOf(row));
        close();
      } catch (error) {
        list.problem = wordsFor(error);
      }
    },
  }));
  closed.abort();
}
