/** Says where an edit has landed, so that the model need not read the file again. */
import { someOf } from "../../base/text.ts";
import { around, labelOf, maxSketchedBytes, sketch, spanOf } from "../../code-index/sketch.ts";
import { type Bytes, decode } from "./content.ts";

/** Lines of the file after the edit. */
export interface Landed {
  first: number;
  last: number;
}

const maxPlaces = 10;

/** Gives a phrase such as `lines 12-14 in Cache.get, 40`. */
export function describeLanding(path: string, after: Bytes, spans: readonly Landed[]): string {
  const definitions = after.length <= maxSketchedBytes ? sketch(path, decode(after).split(/\r?\n/)) : [];
  const places = spans.map((span, at) => {
    let holder = at < maxPlaces ? around(definitions, span.first) : undefined;
    while (holder && (holder.last < span.last || holder.first === holder.last)) holder = holder.parent;
    return spanOf(span) + (holder ? ` in ${labelOf(holder)}` : "");
  });
  const isOne = spans.length === 1 && spans[0]?.first === spans[0]?.last;
  return `line${isOne ? "" : "s"} ${someOf(places, maxPlaces)}`;
}
