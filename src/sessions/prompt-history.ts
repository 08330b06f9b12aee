/** Stores a project's prompts for the Up key in later sessions. It is a convenience, so failures are not reported. */

import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { bytesOf, ifPresent, namesIn, writeAtomically } from "../base/files.ts";
import { jsonLine, parseJson } from "../base/text.ts";
import { ensureDataFolder, type Folders } from "../settings/folders.ts";
import { storeIn } from "./store.ts";

const entrySchema = z.object({ v: z.literal(1), text: z.string(), time: z.string().optional() });
type Entry = z.infer<typeof entrySchema>;

const limit = { entries: 200, length: 10_000 };

// The file is beside the sessions, where the sandbox hides it from commands.
const fileOf = (data: string, project: string): string => join(storeIn(data), project, "prompts.history");

function entriesIn(file: string): Entry[] {
  const lines = bytesOf(file).toString().split("\n");
  return lines.flatMap((line) => entrySchema.safeParse(parseJson(line)).data ?? []);
}

function keepOnly(file: string, entries: readonly Entry[]): void {
  if (entries.length > 0) writeAtomically(file, entries.map(jsonLine).join(""));
  else ifPresent(() => rmSync(file));
}

export function readPrompts({ data }: Folders, project: string): string[] {
  try {
    const all = entriesIn(fileOf(data, project));
    const latest = all.slice(-limit.entries);
    if (all.length > 2 * limit.entries) keepOnly(fileOf(data, project), latest);
    return latest.map(({ text }) => text);
  } catch {
    return [];
  }
}

export function storePrompt(folders: Folders, project: string, text: string): void {
  if (text.length > limit.length) return;
  try {
    const file = fileOf(ensureDataFolder(folders), project);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, jsonLine({ v: 1, text, time: new Date().toISOString() }), { mode: 0o600 });
  } catch {}
}

/** Removes every project's prompts that are older than `before` (epoch milliseconds) or have no time. */
export function prunePrompts({ data }: Folders, before: number): void {
  for (const file of namesIn(storeIn(data)).map((project) => fileOf(data, project))) {
    const recent = entriesIn(file).filter(({ time = "" }) => Date.parse(time) >= before);
    keepOnly(file, recent);
  }
}
