/** The few facts about a stored session that a list shows beside its title. */
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { parseJson } from "../base/text.ts";
import type { Message } from "../model/messages.ts";
import { recordSchema } from "./records.ts";
import type { SessionInfo } from "./store.ts";
import { usageOfSession } from "./usage.ts";

export interface Summary {
  model: string | null;
  cost: number | null;
  /** Whether it ends in the middle of a prompt, because that failed, was interrupted or was killed. */
  isUnfinished: boolean;
}

/** Only this much of the end is searched for the last message. */
const tailBytes = 512 * 1024;

/** Notes from proffer to the model do not count, since they can follow a finished prompt. */
async function lastMessage({ path, bytes }: SessionInfo): Promise<Message | undefined> {
  const lines: string[] = [];
  const input = createReadStream(path, { start: Math.max(0, bytes - tailBytes) });
  for await (const line of createInterface({ input })) lines.push(line);
  for (const line of lines.reverse()) {
    const record = recordSchema.safeParse(parseJson(line)).data;
    if (record?.type === "message" && (record.message.role !== "user" || record.message.source)) return record.message;
  }
  return undefined;
}

/** It reads what it can of a damaged session. */
export async function summaryOf(session: SessionInfo): Promise<Summary> {
  const { model, cost } = await usageOfSession(session.path);
  const last = await lastMessage(session).catch(() => undefined);
  const isAnswer = last?.role === "assistant" && !last.content.some(({ type }) => type === "call");
  return { model, cost, isUnfinished: last !== undefined && !isAnswer };
}
