import { wordsOf } from "../model/messages.ts";
import { branchTo } from "./reader.ts";
import type { SessionRecord } from "./records.ts";

/** A moment that a session can go back to. */
export interface RewindPoint {
  /** The record to rewind to just before. */
  id: string;
  prompt: string;
  time: string;
  /** Whether a rewind left this prompt behind. Such a point leads to the prompt's result, and any other to before it. */
  abandoned: boolean;
}

/** The first text of a prompt is the task, and the others are attached files. */
function promptIn(record: SessionRecord): string | undefined {
  if (record.type !== "message" || record.message.role !== "user") return undefined;
  const { source, steers, content } = record.message;
  return source === undefined || steers ? undefined : wordsOf({ role: "user", content: content.slice(0, 1) });
}

export function rewindPointsIn(records: readonly SessionRecord[]): RewindPoint[] {
  const present = new Set(branchTo(records).map(({ id }) => id));
  const points: RewindPoint[] = [];
  /** For each record, the latest prompt on the way to it. */
  const latest = new Map<string | null, RewindPoint | undefined>();
  const checkpoints = new Set<string | null>();
  for (const record of records) {
    const { id, parent, time, type } = record;
    const earlier = latest.get(parent);
    if (earlier?.abandoned && checkpoints.has(parent)) earlier.id = id;
    if (type === "checkpoint") checkpoints.add(id);
    const prompt = promptIn(record);
    if (prompt !== undefined) points.push({ id: present.has(id) ? id : "", prompt, time, abandoned: !present.has(id) });
    // What follows a `run` record is no longer the result of the prompt before it.
    latest.set(id, prompt !== undefined ? points.at(-1) : type === "run" ? undefined : earlier);
  }
  return points.filter(({ id }) => id);
}
