/** What the model picker holds: the providers' answers so far, the filter and the selection. */
import type { ModelSource, OfferedModel } from "../../operations/model-catalogue.ts";
import { isSameModel } from "../../session/model-switch.ts";
import { type ModelName, showModelName } from "../../settings/model-names.ts";
import { newEditor } from "../input/editor.ts";

export interface Listing extends ModelSource {
  /** The provider's name, or the host of an endpoint. */
  label: string;
  state: "unasked" | "asking" | "listed" | "failed";
  problem?: string;
  models: OfferedModel[];
}

export type Row =
  | ({ kind: "model"; listing: Listing } & ModelName & OfferedModel)
  /** A provider whose models Enter asks for. */
  | { kind: "provider"; listing: Listing }
  | { kind: "typed"; text: string };

function keyOf(row: Row): string {
  return row.kind === "typed" ? "" : `${row.kind} ${row.listing.label} ${row.kind === "model" ? row.model : ""}`;
}

export class ModelList {
  readonly filter = newEditor();
  /** What went wrong with the last key. */
  problem = "";
  /** The selection is kept by name, so that it stays where it is when a slow provider's models arrive. */
  #selected: string | undefined;
  /** These come first. Marking a model does not move it while the picker is open. */
  readonly #first: ModelName[];

  constructor(
    readonly listings: Listing[],
    readonly present: ModelName,
    public chosen: ModelName[],
  ) {
    this.#first = [present, ...chosen];
  }

  isChosen(name: ModelName): boolean {
    return this.chosen.some((one) => isSameModel(one, name));
  }

  get rows(): Row[] {
    const text = this.filter.text.trim();
    const words = text.toLowerCase().split(/\s+/);
    const fits = (name: string): boolean => words.every((word) => name.toLowerCase().includes(word));
    const isTyped = (name: ModelName): boolean => name.model === text || showModelName(name) === text;
    const rank = (name: ModelName): number => {
      const at = this.#first.findIndex((one) => isSameModel(one, name));
      return isTyped(name) ? -1 : at < 0 ? this.#first.length : at;
    };
    const models = this.listings
      .flatMap((listing) =>
        listing.models.map((offered) => ({ kind: "model" as const, listing, provider: listing.provider, ...offered })),
      )
      .filter(({ listing, model }) => fits(`${listing.label}:${model}`))
      .sort((one, other) => rank(one) - rank(other));
    const providers = this.listings
      .filter(({ state, label }) => state === "unasked" && fits(label))
      .map((listing): Row => ({ kind: "provider", listing }));
    const typed: Row[] = words.length === 1 && text && !models.some(isTyped) ? [{ kind: "typed", text }] : [];
    return [...models, ...providers, ...typed];
  }

  indexIn(rows: readonly Row[]): number {
    return Math.max(
      0,
      rows.findIndex((row) => keyOf(row) === this.#selected),
    );
  }

  /** Without an argument, the selection stays on the first row, even as the rows change. */
  select(row?: Row): void {
    this.#selected = row && keyOf(row);
  }
}
