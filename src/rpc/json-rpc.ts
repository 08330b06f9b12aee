/** Reads JSON-RPC 2.0, one message a line, for all three protocols. No input ends the connection or fills memory. */
import { exitCodes, toProfferError } from "../base/errors.ts";
import { byteSize } from "../base/text.ts";

export const errorCodes = {
  parse: -32700,
  invalidRequest: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  failed: -32603,
} as const;

export type Id = string | number | null;

interface RpcError {
  code: number;
  message: string;
  data?: { hint: string; exit_code: number };
}

export interface Message {
  jsonrpc: "2.0";
  id?: Id;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: RpcError;
}

export const maxLineBytes = 1024 * 1024;
const edgeBytes = 256;
const firstId = /^[^{]*\{[^{[]*?"id"\s*:\s*(-?[1-9]\d*|0|"[\w:.-]*")\s*,/;
const lastId = /[^\\]"id"\s*:\s*(-?[1-9]\d*|0|"[\w:.-]*")\s*(,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*$/;

export const failure = (id: Id, error: RpcError): Message => ({ jsonrpc: "2.0", id, error });

export function rpcErrorOf(cause: unknown): Required<RpcError> {
  const { message, hint, exitCode } = toProfferError(cause);
  const code = exitCode === exitCodes.usage ? errorCodes.invalidParams : errorCodes.failed;
  return { code, message, data: { hint, exit_code: exitCode } };
}

function idIn(edge: Buffer, pattern: RegExp): Id {
  return JSON.parse(pattern.exec(edge.toString())?.[1] ?? "null");
}

/** Either a valid message, or the error with which an invalid line is answered. */
export type Incoming = { message: Message } | { refusal: Message };

function parse(line: string): Incoming {
  let value: Partial<Message> | null;
  try {
    value = JSON.parse(line);
  } catch {
    return { refusal: failure(null, { code: errorCodes.parse, message: "The line is not JSON." }) };
  }
  const id = typeof value?.id === "string" || typeof value?.id === "number" ? value.id : null;
  const isAnswer = value?.method === undefined && (value?.result !== undefined || value?.error !== undefined);
  if (value?.jsonrpc === "2.0" && (value.id ?? null) === id && (typeof value.method === "string" || isAnswer)) {
    return { message: value as Message };
  }
  const message = 'Send one object a line, with "jsonrpc": "2.0", a "method" and a string or number as "id".';
  return { refusal: failure(id, { code: errorCodes.invalidRequest, message }) };
}

/**
 * A line over the limit is refused as soon as it passes it, and then skipped. A client waits for an answer with its
 * request's id, so that is looked for at both ends of the line.
 */
export async function* readMessages(input: AsyncIterable<Buffer>, limit = maxLineBytes): AsyncGenerator<Incoming> {
  const tooLong = { code: errorCodes.invalidRequest, message: `The line is over the limit of ${byteSize(limit)}.` };
  let pieces: Buffer[] = [];
  let size = 0;
  let answered = false;

  function* grow(piece: Buffer): Generator<Incoming> {
    const wasWithin = size <= limit;
    pieces.push(piece);
    size += piece.length;
    if (size <= limit) return;
    const bytes = Buffer.concat(pieces);
    pieces = [Buffer.from(bytes.subarray(-edgeBytes))];
    if (!wasWithin) return;
    const id = idIn(bytes.subarray(0, edgeBytes), firstId);
    answered = id !== null;
    yield { refusal: failure(id, tooLong) };
  }

  function* endLine(): Generator<Incoming> {
    const [bytes, within] = [Buffer.concat(pieces), size <= limit];
    [pieces, size] = [[], 0];
    const line = within ? bytes.toString().trim() : "";
    const id = within || answered ? null : idIn(bytes, lastId);
    if (line) yield parse(line);
    if (id !== null) yield { refusal: failure(id, tooLong) };
  }

  try {
    for await (const chunk of input) {
      let start = 0;
      for (let end = chunk.indexOf(10); end >= 0; start = end + 1, end = chunk.indexOf(10, start)) {
        yield* grow(chunk.subarray(start, end));
        yield* endLine();
      }
      yield* grow(chunk.subarray(start));
    }
  } catch {
    // A connection that breaks has ended, and half a line of it is no message.
    return;
  }
  yield* endLine();
}
