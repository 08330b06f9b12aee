/** Draws the model picker: a filter, a table, and what each provider has answered. */
import { count, oneLine } from "../../base/text.ts";
import { isSameModel } from "../../session/model-switch.ts";
import type { Screen, ScreenView } from "../screen.ts";
import {
  blanks,
  clip,
  hanging,
  type Line,
  padded,
  type Span,
  span,
  spread,
  textWidth,
  widthOf,
  wrap,
} from "../text/line.ts";
import type { Role } from "../theme.ts";
import { hints } from "../view/overlays.ts";
import { around, editorRows, rule, selectable } from "../view/panels.ts";
import type { Listing, ModelList, Row } from "./model-list.ts";

const figureWidth = 9;
const inUse = "  in use";

interface Columns {
  model: number;
  provider: number;
  /** How many of the window and the two prices are shown. */
  figures: number;
}

const tokens = (window: number): string =>
  window < 999_500 ? `${Math.round(window / 1000)}k` : `${Number((window / 1e6).toFixed(1))}M`;
const dollars = (price: number): string => (price === 0 ? "free" : price < 0.005 ? "<$0.01" : `$${price.toFixed(2)}`);
const longest = (texts: string[]): number => texts.reduce((most, text) => Math.max(most, textWidth(text)), 0);

/** The columns follow from all models, so that they stand still while the user types. */
function columnsOf({ listings }: ModelList, width: number): Columns {
  const figures = width >= 64 ? 3 : width >= 48 ? 1 : 0;
  const provider = Math.min(Math.max(8, longest(listings.map(({ label }) => label))), Math.floor(width / 4));
  const names = longest(listings.flatMap(({ models }) => models.map(({ model }) => model)));
  const room = width - 4 - 2 - provider - figures * figureWidth - 1;
  return { figures, provider, model: Math.min(Math.max(36, names + inUse.length), room) };
}

function cells(name: Line, provider: string, figures: string[], role: Role, columns: Columns): Line {
  return [
    ...padded(clip(name, columns.model), columns.model + 2),
    ...padded(clip([span(provider, role)], columns.provider), columns.provider),
    ...figures.slice(0, columns.figures).map((figure) => span(figure.padStart(figureWidth), role)),
  ];
}

function rowLine(row: Row, selected: boolean, list: ModelList, columns: Columns): Line {
  const [name, detail]: [Role, Role] = selected ? ["strong", "text"] : ["text", "muted"];
  if (row.kind === "typed") return [blanks(2), span(row.text, name), span("  as typed", detail)];
  const { label, keyVariable } = row.listing;
  if (row.kind === "provider")
    return [span("+ ", "accent"), span(`List the models of ${label}`, name), span(`  ${keyVariable} is set`, detail)];
  const mark = list.isChosen(row) ? span("★ ", "warning") : blanks(2);
  const used = isSameModel(row, list.present) ? [span(inUse, "good")] : [];
  const model = [...clip([span(row.model, name)], columns.model - widthOf(used)), ...used];
  const prices = [row.input, row.output].map((price) => (price === undefined ? "–" : dollars(price)));
  return [mark, ...cells(model, label, [row.window ? tokens(row.window) : "–", ...prices], detail, columns)];
}

function statusLines({ listings, problem }: ModelList, width: number): Line[] {
  const asking = listings.filter(({ state }) => state === "asking").map(({ label }) => label);
  const remark = (mark: Span, line: Line): Line[] => hanging(mark, wrap(line, width - 4).slice(0, 2));
  const failure = ({ label, problem = "" }: Listing): Line[] =>
    remark(span("  ✗ ", "bad"), [span(`${label}  `, "bad"), span(oneLine(problem, 400), "muted")]);
  return [
    ...(problem ? remark(span("  ✗ ", "bad"), [span(oneLine(problem, 400), "bad")]) : []),
    ...(asking.length > 0 ? [[span(`  … Waiting for ${asking.join(", ")}`, "muted")]] : []),
    ...listings.filter(({ state }) => state === "failed").flatMap(failure),
  ];
}

export function drawPicker(list: ModelList, { width, height, bindings }: ScreenView): ReturnType<Screen["draw"]> {
  const { rows, listings } = list;
  const index = list.indexIn(rows);
  const columns = columnsOf(list, width);
  const all = listings.reduce((sum, { models }) => sum + models.length, 0);
  const shown = rows.filter(({ kind }) => kind === "model").length;
  const providers = count(listings.filter(({ models }) => models.length > 0).length, "provider");
  const total = `${shown < all ? `${shown} of ` : ""}${count(all, "model")} at ${providers}`;
  const field = editorRows(list.filter, "Search by model or provider, or type a name", width, 1);
  const titles = cells([span("Model", "muted")], "Provider", ["Window", "Input", "Output"], "muted", columns);
  const head = [
    spread([span("Pick a model", "heading")], [span(total, "muted")], width),
    ...field.rows,
    rule(width),
    clip([blanks(4), ...titles], width),
  ];
  const keys = hints(bindings, [
    ["send", "use"],
    ["cycleModel", width < 60 ? "★" : "★ mark to cycle"],
    ["close", "back"],
  ]);
  const unit = columns.figures === 3 && width >= 76 ? [span("prices per million tokens", "muted")] : [];
  const status = statusLines(list, width)
    .slice(0, Math.max(1, Math.floor(height / 4)))
    .map((line) => clip(line, width));
  const below = status.length > 0 && height >= 16 ? [[], ...status] : status;
  const foot = [rule(width), spread(keys, unit, width)];
  const room = Math.max(1, height - head.length - below.length - foot.length);
  const { first, some } = around(rows, index, room);
  const body = some.map((row, at) =>
    selectable(rowLine(row, first + at === index, list, columns), first + at === index, width),
  );
  if (rows.length === 0) body.push([span("    Nothing fits.", "muted")]);
  return {
    rows: [...head, ...body, ...below, ...Array<Line>(room - body.length).fill([]), ...foot].slice(0, height),
    cursor: { ...field.cursor, row: 1 },
  };
}
