/** Adds up the requests that stored sessions record. It reads what it can of a damaged file, and says which those are. */
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import * as z from "zod";
import { entryAt, namesIn } from "../base/files.ts";
import { parseJson } from "../base/text.ts";
import { inputTokens, noUsage, type Usage } from "../model/messages.ts";
import { storeIn, subagentsFolder } from "./store.ts";

export interface Total {
  requests: number;
  usage: Usage;
  /** In US dollars, of the requests that have a cost; null if none has. */
  cost: number | null;
  unpriced_requests: number;
}

interface UsageReport {
  total: Total;
  by_day: Array<{ day: string } & Total>;
  by_model: Array<{ model: string } & Total>;
  by_project: Array<{ project: string } & Total>;
  /** The files of which some or all could not be read. */
  damaged: string[];
}

const charge = z.object({
  model: z.string(),
  usage: z.object({ input: z.number(), output: z.number(), cache_read: z.number(), cache_write: z.number() }),
  cost: z.number().optional(),
});
/** Checks only the common fields, so any record passes. A reply's usage is in `message`, and a summary's at the top. */
const line = z.looseObject({ id: z.string(), time: z.iso.datetime(), type: z.string() });

interface StoredRequest extends z.infer<typeof charge> {
  /** The same in a fork's copy of the record. */
  key: string;
  isCopy: boolean;
  day: string;
  project: string;
}

function filesIn(folder: string): string[] {
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    if (name.endsWith(".subagents") && entryAt(path)?.isDirectory()) return filesIn(path);
    return name.endsWith(".jsonl") && entryAt(path)?.isFile() ? path : [];
  });
}

function localDay(time: string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

async function* requestsIn(path: string, project: string, damaged: Set<string>): AsyncGenerator<StoredRequest> {
  // Without a readable header, any record may be a copy.
  let ownFrom: string | undefined;
  try {
    for await (const text of createInterface({ input: createReadStream(path) })) {
      if (!text.trim()) continue;
      const record = line.safeParse(parseJson(text.trim())).data;
      if (!record) {
        damaged.add(path);
        continue;
      }
      const { id, time, type } = record;
      if (type === "session") ownFrom = record.forked_from ? time : "";
      const found = charge.safeParse(type === "message" ? record.message : record).data;
      const isCopy = ownFrom === undefined || time <= ownFrom;
      if (found)
        yield { ...found, key: `${id} ${time} ${inputTokens(found.usage)}`, isCopy, day: localDay(time), project };
    }
  } catch {
    damaged.add(path);
  }
}

function totalOf(requests: readonly StoredRequest[]): Total {
  const total: Total = { requests: requests.length, usage: noUsage(), cost: null, unpriced_requests: 0 };
  for (const { usage, cost } of requests) {
    for (const name of Object.keys(usage) as Array<keyof Usage>) total.usage[name] += usage[name];
    if (cost === undefined) total.unpriced_requests++;
    else total.cost = (total.cost ?? 0) + cost;
  }
  return total;
}

function totalsBy(field: "day" | "model" | "project", requests: readonly StoredRequest[]): Array<[string, Total]> {
  const names = [...new Set(requests.map((request) => request[field]))].sort();
  return names.map((name) => [name, totalOf(requests.filter((request) => request[field] === name))]);
}

async function allRequests(data: string, damaged: Set<string>): Promise<StoredRequest[]> {
  const requests: StoredRequest[] = [];
  const copies = new Map<string, StoredRequest>();
  for (const project of namesIn(storeIn(data))) {
    for (const path of filesIn(join(storeIn(data), project))) {
      for await (const request of requestsIn(path, project, damaged)) {
        if (request.isCopy) copies.set(request.key, request);
        else requests.push(request);
      }
    }
  }
  // A copy counts only if the session that it came from is gone.
  for (const { key } of requests) copies.delete(key);
  return [...requests, ...copies.values()];
}

export async function usageReport(data: string): Promise<UsageReport> {
  const damaged = new Set<string>();
  const all = await allRequests(data, damaged);
  return {
    total: totalOf(all),
    by_day: totalsBy("day", all).map(([day, total]) => ({ day, ...total })),
    by_model: totalsBy("model", all).map(([model, total]) => ({ model, ...total })),
    by_project: totalsBy("project", all).map(([project, total]) => ({ project, ...total })),
    damaged: [...damaged],
  };
}

export interface UsageTable {
  /** One for each day, model and project that occur together, so they can be added up in any way. */
  rows: Array<{ day: string; model: string; project: string } & Total>;
  damaged: string[];
}

export async function usageTable(data: string): Promise<UsageTable> {
  const damaged = new Set<string>();
  const groups = new Map<string, [StoredRequest, ...StoredRequest[]]>();
  for (const request of await allRequests(data, damaged)) {
    const key = JSON.stringify([request.day, request.model, request.project]);
    if (!groups.get(key)?.push(request)) groups.set(key, [request]);
  }
  const rows = [...groups.values()].map((requests) => {
    const [{ day, model, project }] = requests;
    return { day, model, project, ...totalOf(requests) };
  });
  return { rows, damaged: [...damaged] };
}

/** What the session at `path` and its subagents have used, without what it copied when it was forked. */
export async function usageOfSession(path: string): Promise<Total & { model: string | null }> {
  const requests: StoredRequest[] = [];
  let model: string | null = null;
  for (const file of [path, ...filesIn(subagentsFolder(path))]) {
    for await (const request of requestsIn(file, "", new Set())) {
      if (file === path) model = request.model;
      if (!request.isCopy) requests.push(request);
    }
  }
  return { ...totalOf(requests), model };
}
