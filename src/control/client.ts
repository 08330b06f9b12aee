import type { Socket } from "node:net";
import { onAbort } from "../base/concurrency.ts";
import { exitCodes, ProfferError } from "../base/errors.ts";
import { byteSize, jsonLine } from "../base/text.ts";
import { type Incoming, type Message, maxLineBytes, readMessages } from "../rpc/json-rpc.ts";
import { sessionUri } from "../sessions/records.ts";
import { findSession } from "../sessions/store.ts";
import type { Answers, HostEvent, Status } from "./protocol.ts";
import { connectTo } from "./sockets.ts";

function notServed(id: string, what: string, resumeArguments = `--resume ${id}`): ProfferError {
  return new ProfferError("failed", `Session ${id} ${what}.`, `Serve it with: proffer agent serve ${resumeArguments}`);
}

/** In Base64, a piece of an upload takes two thirds of the longest line. */
const pieceBytes = maxLineBytes / 2;

/** A connection to a host, for one request at a time. */
export class Client {
  readonly #incoming: AsyncGenerator<Incoming>;
  #lastId = 0;
  /** Known once the host has sent a status. */
  #resumeArguments: string | undefined;

  private constructor(
    readonly id: string,
    private readonly socket: Socket,
  ) {
    this.#incoming = readMessages(socket, Number.POSITIVE_INFINITY);
  }

  /** Tries a complete id without searching the store, because a session with --no-session is not stored. */
  static async connect(data: string, name: string, signal?: AbortSignal): Promise<Client> {
    const typed = name.trim().replace(sessionUri(""), "");
    const direct = /^\w{1,64}$/.test(typed) ? await connectTo(data, typed) : null;
    const id = direct ? typed : findSession(data, name).id;
    const connected = direct ?? (await connectTo(data, id));
    if (!connected) throw notServed(id, "has no live socket");
    if (signal) onAbort(signal, () => connected.socket.destroy());
    return new Client(id, connected.socket);
  }

  /** Connects, does `work`, and closes the connection. */
  static async with<T>(
    data: string,
    name: string,
    work: (client: Client) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const client = await Client.connect(data, name, signal);
    return work(client).finally(() => client.close());
  }

  close(): void {
    this.socket.destroy();
  }

  /** `onEvent` gets the events that come before the answer. */
  async ask<Name extends keyof Answers>(
    method: Name,
    params: object = {},
    onEvent?: (event: HostEvent) => unknown,
  ): Promise<Answers[Name]> {
    const line = jsonLine({ jsonrpc: "2.0", id: ++this.#lastId, method, params });
    if (Buffer.byteLength(line) > maxLineBytes) {
      const hint = "Put the text in a file, and name that in the prompt.";
      throw new ProfferError("usage", `The prompt is over the limit of ${byteSize(maxLineBytes)}.`, hint);
    }
    this.socket.write(line);
    for (;;) {
      const { id, params: event, result, error } = await this.#next();
      if (error) {
        const kind = error.data?.exit_code === exitCodes.usage ? "usage" : "failed";
        throw new ProfferError(kind, error.message, error.data?.hint ?? "");
      }
      this.#resumeArguments ??= (result as Partial<Status> | undefined)?.resume_arguments;
      if (id === this.#lastId) return result as Answers[Name];
      await onEvent?.(event as HostEvent);
    }
  }

  /** Sends an image ahead of a prompt, and returns the id for that prompt's `images`. */
  async upload(image: Buffer): Promise<number> {
    let upload_id: number | undefined;
    for (let start = 0; upload_id === undefined || start < image.length; start += pieceBytes) {
      const data = image.toString("base64", start, start + pieceBytes);
      ({ upload_id } = await this.ask("upload", { data, upload_id }));
    }
    return upload_id;
  }

  /** Makes a request without waiting. Its answer comes from `messages`, with the method's name as its id. */
  post(method: keyof Answers, params: object = {}): void {
    if (this.socket.writable) this.socket.write(jsonLine({ jsonrpc: "2.0", id: method, method, params }));
  }

  /** Yields the events and the answers in the host's order, until the connection ends. */
  async *messages(): AsyncGenerator<Message> {
    for await (const incoming of this.#incoming) if ("message" in incoming) yield incoming.message;
  }

  /** Yields the events that follow `attach`, up to and including `closed`. */
  async *events(): AsyncGenerator<HostEvent> {
    for (let event: HostEvent | undefined; event?.type !== "closed"; ) {
      event = (await this.#next()).params as HostEvent;
      yield event;
    }
  }

  async #next(): Promise<Message> {
    const { value, done } = await this.#incoming.next();
    if (done || !("message" in value)) throw notServed(this.id, "has lost its host", this.#resumeArguments);
    return value.message;
  }
}
