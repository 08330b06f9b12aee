/** The client's end of ACP, over a confined program. It offers no files and no terminal, so nothing runs on the host. */

import { ReadableStream, WritableStream } from "node:stream/web";
import type * as Acp from "@agentclientprotocol/sdk";
import type * as z from "zod";
import { unlessAborted } from "../../base/concurrency.ts";
import { messageOf, ProfferError } from "../../base/errors.ts";
import { asText, oneLine } from "../../base/text.ts";
import type { StdioLink } from "../../mcp-client/stdio-link.ts";
import type { OtherAgent } from "../agent.ts";
import { permissionSchema, type ToolCall, type Update, updateSchema } from "./messages.ts";
import { client, RequestError } from "./sdk.ts";

/** Hears what the agent sends of its own accord. */
export interface Listener {
  update(update: Update): void;
  /** Whether the call may run. It is undefined if the prompt was cancelled. */
  permit(call: ToolCall): Promise<boolean | undefined>;
}

const authRequired = -32000;

/** The agent has answered a request with an error, and still runs. */
export class Refusal extends ProfferError {}

export class Connection {
  listener: Listener | undefined;
  readonly #peer: Acp.ClientConnection;
  /** The requests that await an answer. */
  readonly #asked = new Set<unknown>();

  constructor(
    readonly link: StdioLink,
    private readonly agent: OtherAgent,
  ) {
    const { transport } = link;
    const readable = new ReadableStream({
      start: (stream) => {
        transport.onmessage = (message) => this.#isForSdk(message) && stream.enqueue(message);
        transport.onclose = () => stream.close();
      },
      cancel: () => void Object.assign(transport, { onmessage: undefined, onclose: undefined }),
    });
    const writable = new WritableStream({
      write: (message) => {
        if ("method" in message && "id" in message) this.#asked.add(message.id);
        return transport.send(message);
      },
    });
    this.#peer = client({ name: "proffer" })
      .onRequest("session/request_permission", async ({ params }) => ({ outcome: await this.#decide(params) }))
      .connect({ readable, writable } as Acp.Stream);
  }

  /** It rejects with the signal's reason, or with an error that names the agent. */
  async request<T>(method: string, params: object, schema: z.ZodType<T>, signal: AbortSignal): Promise<T> {
    const answered = this.#peer.agent.request(method, params).catch((error) => {
      throw this.#explain(error);
    });
    const answer = schema.safeParse(await unlessAborted(signal, answered));
    if (answer.success) return answer.data;
    throw this.failure(`gave an answer to ${method} that is not ACP`);
  }

  notify(method: string, params: object): void {
    // If the agent has ended, the request that waits for it says so.
    this.#peer.agent.notify(method, params).catch(() => {});
  }

  /** `what` completes a sentence that starts with the agent's name. `advice` comes before the usual hint. */
  failure(what: string, advice?: string): ProfferError {
    const { name, known } = this.agent;
    const { log } = this.link;
    const usual = known
      ? `Check that \`${name}\` works outside proffer, then go on with \`proffer -p TASK --continue\`.`
      : "Check that the command speaks ACP on stdin and stdout, then go on with `proffer -p TASK --continue`.";
    const hint = advice ? `${advice} ${usual}` : usual;
    // The message may become part of a commit, so the agent's log goes in the hint.
    return new ProfferError("failed", `The agent ${name} ${what}.`, log ? `${hint} It last wrote:\n${log}` : hint);
  }

  #explain(error: unknown): ProfferError {
    if (!(error instanceof RequestError)) return this.failure(this.link.fault ?? `was lost (${messageOf(error)})`);
    const { name, signIn } = this.agent;
    const words = oneLine([error.message, error.data && asText(error.data)].filter(Boolean).join(": "), 1000);
    if (error.code === authRequired && /auth|log.?in|sign.?in|key|credential/i.test(words))
      return new ProfferError("usage", `The agent ${name} is not signed in: ${words}`, signIn);
    const hint = "Fix the cause, then go on with `proffer -p TASK --continue`.";
    return new Refusal("failed", `The agent ${name} reports an error: ${words}`, hint);
  }

  /**
   * The SDK prints to the terminal about a notification that it does not know and an answer that it does not await. It
   * could also let an answer overtake the updates before it. So it gets neither.
   */
  #isForSdk({ id, method, params }: { jsonrpc: string; id?: unknown; method?: unknown; params?: unknown }): boolean {
    this.link.traffic.reset();
    if (method === undefined) return this.#asked.delete(id);
    if (id !== undefined) return true;
    const update = method === "session/update" && updateSchema.safeParse(Object(params).update).data;
    if (update) this.listener?.update(update);
    return false;
  }

  /** An answer holds for one call. "Always" would outlast the rule or the question that it came from. */
  async #decide(params: unknown): Promise<Acp.RequestPermissionOutcome> {
    const { toolCall, options } = permissionSchema.parse(params);
    const isAllowed = await this.listener?.permit(toolCall);
    const option = options.find(({ kind }) => kind === (isAllowed ? "allow_once" : "reject_once"));
    return option && isAllowed !== undefined
      ? { outcome: "selected", optionId: option.optionId }
      : { outcome: "cancelled" };
  }
}
