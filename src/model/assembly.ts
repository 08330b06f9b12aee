/** What the wire formats share in turning streamed pieces into a reply. */
import { parseJson } from "../base/text.ts";
import { GatewayError, replyError } from "./faults.ts";
import type { Call } from "./messages.ts";
import type { Reply } from "./wire.ts";

export type Fields = Record<string, unknown>;

/** Gateways leave out and mistype fields, so every piece of an event is read through these. */
export const fields = (value: unknown): Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};
export const string = (value: unknown): string => (typeof value === "string" ? value : "");
export const amount = (value: unknown): number => (typeof value === "number" && value > 0 ? value : 0);
export const list = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fields) : []);
/** Some servers send a call's arguments as an object, where the format has a string. */
export const argumentsIn = (value: unknown): string =>
  value && typeof value === "object" ? JSON.stringify(value) : string(value);

/** Builds a reply from the events of one wire format. */
export interface Assembly {
  /** Whether the stream's last event has come. */
  readonly ended: boolean;
  take(data: string): void;
  /** Returns null if the message is incomplete. It throws if the server gave a reason for breaking off. */
  reply(): Reply | null;
}

/** Throws for an event that reports an error. Data that is not an object counts as a keep-alive. */
export function eventIn(data: string): Fields {
  const parsed = parseJson(data);
  // Going on without it could drop a piece from the middle of an edit.
  if (parsed === undefined && data.startsWith("{")) throw new GatewayError("transient", "an event is not JSON");
  const event = fields(parsed);
  if (event.type === "error" || (event.error && !event.type)) throw replyError(undefined, data);
  return event;
}

export interface CallPieces {
  id: string;
  name: string;
  json: string;
  extra?: unknown;
}

/**
 * Input that is not whole JSON becomes an empty object, which no verb accepts, so a cut call never runs. A whole list
 * or string is taken for the value of `args`, since the APIs only take an object back.
 */
export function finishCall({ id, name, json, extra }: CallPieces): Call {
  const parsed = parseJson(json);
  const input = Array.isArray(parsed) || typeof parsed === "string" ? { args: parsed } : parsed;
  // A lone surrogate would make every later request invalid.
  const wellFormed = /\\ud[89a-f]|\p{Surrogate}/iu.test(json)
    ? JSON.parse(JSON.stringify(input ?? {}, (_, value) => (typeof value === "string" ? value.toWellFormed() : value)))
    : input;
  return { type: "call", id, name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "_", input: fields(wellFormed), extra };
}
