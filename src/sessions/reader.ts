import { createReadStream, readFileSync } from "node:fs";
import { ProfferError } from "../base/errors.ts";
import { parseJson } from "../base/text.ts";
import type { Message } from "../model/messages.ts";
import { type RunStart, recordSchema, type SessionRecord, sessionFormat } from "./records.ts";

/** A place in a session's file, at the end of a whole record. */
export interface Position {
  bytes: number;
  lines: number;
}

function damaged(path: string, line: number, why: string): ProfferError {
  const hint = "The file is left as it is. Fix that line, or keep only the lines before it to go on from there.";
  return new ProfferError("failed", `The session is damaged at ${path}:${line}: ${why}.`, hint);
}

function recordIn(text: string, path: string, line: number): SessionRecord {
  const json = parseJson(text) as { v?: unknown } | undefined;
  const parsed = recordSchema.safeParse(json);
  if (parsed.success) return parsed.data;
  if (Number(json?.v) > sessionFormat) {
    throw new ProfferError("usage", `${path} was written by a newer proffer.`, "Upgrade proffer, then try again.");
  }
  throw damaged(path, line, json === undefined ? "it is not JSON" : "it is not a record");
}

/** A power cut can leave zeros in place of what was written since the last checkpoint, where the file is synced. */
const isUnsyncedFrom = (path: string, start: number): boolean =>
  !readFileSync(path).includes('"type":"checkpoint"', start);

/** Reads the records after `position`, and advances that. A last line without a line feed is torn, and is skipped. */
export async function readRecords(path: string, position: Position = { bytes: 0, lines: 0 }): Promise<SessionRecord[]> {
  const records: SessionRecord[] = [];
  const known = position.bytes === 0 ? new Set<string | null>([null]) : undefined;
  let pieces: Buffer[] = [];
  for await (const chunk of createReadStream(path, { start: position.bytes }) as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; start = end + 1, end = chunk.indexOf(10, start)) {
      const line = pieces.length > 0 ? Buffer.concat([...pieces, chunk.subarray(0, end)]) : chunk.subarray(start, end);
      pieces = [];
      if (line.includes(0) && isUnsyncedFrom(path, position.bytes)) return records;
      position.bytes += line.length + 1;
      position.lines++;
      const text = line.toString().trim();
      if (!text) continue;
      const record = recordIn(text, path, position.lines);
      if (known && !known.has(record.parent)) throw damaged(path, position.lines, "its parent record is missing");
      if (known?.has(record.id)) throw damaged(path, position.lines, "its id is used twice");
      known?.add(record.id);
      records.push(record);
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start));
  }
  return records;
}

/** The records from the root to `leaf`. A session goes on from its last record. */
export function branchTo(
  records: readonly SessionRecord[],
  leaf: string | undefined = records.at(-1)?.id,
): SessionRecord[] {
  const branch: SessionRecord[] = [];
  let wanted: string | null | undefined = leaf;
  for (const record of records.toReversed()) {
    if (record.id !== wanted) continue;
    branch.push(record);
    wanted = record.parent;
  }
  return branch.reverse();
}

export function messagesIn(records: readonly SessionRecord[]): Message[] {
  return records.flatMap((record) => (record.type === "message" ? [record.message] : []));
}

/** The last run in which proffer's own loop or another agent worked. Runs of `proffer exec` do not count. */
export function lastAgentRun(records: readonly SessionRecord[]): RunStart | undefined {
  return records.filter((record) => record.type === "run").findLast((run) => run.with || !run.engine);
}
