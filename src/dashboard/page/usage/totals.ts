/** Adds up the server's table of usage in the ways that the charts show. */
import type { UsageTable } from "../../../sessions/usage.ts";

export type UsageRow = UsageTable["rows"][number];
export type Measure = "cost" | "tokens";

export interface Sum {
  /** Null if no request has a price. */
  cost: number | null;
  tokens: number;
  /** All that was sent to the model, whether or not it came from the cache. */
  input: number;
  cached: number;
  output: number;
  requests: number;
  unpriced: number;
}

export function sumOf(rows: readonly UsageRow[]): Sum {
  const sum: Sum = { cost: null, tokens: 0, input: 0, cached: 0, output: 0, requests: 0, unpriced: 0 };
  for (const { usage, cost, requests, unpriced_requests } of rows) {
    if (cost !== null) sum.cost = (sum.cost ?? 0) + cost;
    sum.input += usage.input + usage.cache_read + usage.cache_write;
    sum.cached += usage.cache_read;
    sum.output += usage.output;
    sum.requests += requests;
    sum.unpriced += unpriced_requests;
  }
  return { ...sum, tokens: sum.input + sum.output };
}

export function groupsOf(rows: readonly UsageRow[], field: "day" | "model" | "project"): Map<string, UsageRow[]> {
  const groups = new Map<string, UsageRow[]>();
  for (const row of rows) if (!groups.get(row[field])?.push(row)) groups.set(row[field], [row]);
  return groups;
}

/** The greatest comes first. */
export function sumsBy(
  rows: readonly UsageRow[],
  field: "model" | "project",
  measure: Measure,
): Array<{ name: string } & Sum> {
  const sums = [...groupsOf(rows, field)].map(([name, own]) => ({ name, ...sumOf(own) }));
  return sums.sort((one, other) => (other[measure] ?? 0) - (one[measure] ?? 0) || other.tokens - one.tokens);
}

const dayMs = 86_400_000;

export const addDays = (day: string, days: number): string =>
  new Date(Date.parse(day) + days * dayMs).toISOString().slice(0, 10);

export function daysBetween(first: string, last: string): string[] {
  return Array.from({ length: (Date.parse(last) - Date.parse(first)) / dayMs + 1 }, (_, index) =>
    addDays(first, index),
  );
}

/** An axis's step: the smallest round number of which `steps` reach `greatest`. */
export function roundStep(greatest: number, steps: number, least: number): number {
  const rough = Math.max(greatest / steps, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}
