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

/** A prompt with its place in the session's tree. */
export interface PromptNode extends RewindPoint {
  /** The id of the prompt's own record, which stays the same whether or not it is left behind. */
  record: string;
  /** The `record` of the prompt before it on its branch. */
  follows: string | undefined;
  /** The last thing that the model said to it. */
  answer: string;
}

/** The first text of a prompt is the task, and the others are attached files. */
export function promptIn(record: SessionRecord): string | undefined {
  if (record.type !== "message" || record.message.role !== "user") return undefined;
  const { source, steers, content } = record.message;
  return source === undefined || steers ? undefined : wordsOf({ role: "user", content: content.slice(0, 1) });
}

/** Lists every prompt, the oldest first. One that was left behind without a result has an empty `id`. */
export function promptsIn(records: readonly SessionRecord[]): PromptNode[] {
  const present = new Set(branchTo(records).map(({ id }) => id));
  const points: PromptNode[] = [];
  /** For each record, the latest prompt on the way to it. */
  const latest = new Map<string | null, PromptNode | undefined>();
  /** Like `latest`, but a new run does not reset it. */
  const ancestors = new Map<string | null, PromptNode | undefined>();
  const checkpoints = new Set<string | null>();
  for (const record of records) {
    const { id, parent, time, type } = record;
    const earlier = latest.get(parent);
    if (earlier?.abandoned && checkpoints.has(parent)) earlier.id = id;
    if (type === "checkpoint") checkpoints.add(id);
    const prompt = promptIn(record);
    const ancestor = ancestors.get(parent);
    if (prompt !== undefined) {
      const abandoned = !present.has(id);
      points.push({
        id: abandoned ? "" : id,
        prompt,
        time,
        abandoned,
        record: id,
        follows: ancestor?.record,
        answer: "",
      });
    }
    if (earlier && type === "message" && record.message.role === "assistant")
      earlier.answer = wordsOf(record.message) || earlier.answer;
    ancestors.set(id, prompt !== undefined ? points.at(-1) : ancestor);
    // What follows a `run` record is no longer the result of the prompt before it.
    latest.set(id, prompt !== undefined ? points.at(-1) : type === "run" ? undefined : earlier);
  }
  return points;
}

export function rewindPointsIn(records: readonly SessionRecord[]): RewindPoint[] {
  return promptsIn(records).flatMap(({ id, prompt, time, abandoned }) => (id ? { id, prompt, time, abandoned } : []));
}
