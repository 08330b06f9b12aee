/** `agent stdio`: the methods of the Agent Client Protocol, version 1. */
import { ReadableStream, WritableStream } from "node:stream/web";
import type * as Acp from "@agentclientprotocol/sdk";
import * as z from "zod";
import { ProfferError } from "../base/errors.ts";
import { version } from "../base/installation.ts";
import type { Env } from "../base/programs.ts";
import { rpcErrorOf } from "../rpc/json-rpc.ts";
import { Stdio } from "../rpc/stdio.ts";
import type { Layer } from "../settings/table.ts";
import { agent, PROTOCOL_VERSION, RequestError } from "./sdk.ts";
import { Threads } from "./threads.ts";

/** Room for a few images. A prompt's text has the limit of the other protocols. */
const maxLineBytes = 16 * 1024 * 1024;

const capabilities: Acp.AgentCapabilities = {
  loadSession: true,
  mcpCapabilities: { http: true, sse: true },
  promptCapabilities: { image: true, embeddedContext: true },
  sessionCapabilities: { list: {}, resume: {}, close: {} },
};

/** Hosts show only an error's message, so that carries the hint too. */
async function answer<T>(work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof RequestError) throw cause;
    const { code, message, data } = rpcErrorOf(cause);
    throw new RequestError(code, `${message} ${data.hint}`.trim(), data);
  }
}

function appFor(threads: Threads): Acp.AgentApp {
  return agent({ name: "proffer" })
    .onRequest("initialize", () => ({
      protocolVersion: PROTOCOL_VERSION,
      agentInfo: { name: "proffer", version: version() },
      agentCapabilities: capabilities,
      authMethods: [],
    }))
    .onRequest("session/new", async ({ params, client }) => {
      const thread = await answer(() => threads.start(params, client, { kind: "new" }));
      thread.view.offerCommands();
      return { sessionId: thread.id, ...thread.choices };
    })
    .onRequest("session/load", async ({ params, client }) => {
      const thread = await answer(() => threads.resume(params, client));
      thread.view.replay();
      thread.view.offerCommands();
      return thread.choices;
    })
    .onRequest("session/resume", async ({ params, client }) => {
      const thread = await answer(() => threads.resume(params, client));
      thread.view.offerCommands();
      return thread.choices;
    })
    .onRequest("session/list", ({ params }) => answer(() => threads.list(params)))
    .onRequest("session/close", ({ params }) => answer(() => threads.close(params.sessionId)))
    .onRequest("session/prompt", async ({ params, signal }) => ({
      stopReason: await answer(() => threads.get(params.sessionId).prompt(params.prompt, signal)),
    }))
    .onRequest("session/set_config_option", async ({ params }) => {
      const thread = threads.get(params.sessionId);
      await answer(() => {
        if (params.configId !== "model") throw new ProfferError("usage", "There is no such option.", 'Use "model".');
        thread.setModel(params.value);
      });
      return { configOptions: thread.choices.configOptions };
    })
    .onRequest("session/set_model", z.object({ sessionId: z.string(), modelId: z.string() }), async ({ params }) => {
      await answer(() => threads.get(params.sessionId).setModel(params.modelId));
      return {};
    })
    .onNotification("session/cancel", ({ params }) => threads.find(params.sessionId)?.cancel());
}

/** Serves until stdin ends or a signal comes. Running prompts are then cancelled at a safe point. */
export async function serveAcp(flags: Layer, env: Env): Promise<undefined> {
  const threads = new Threads(flags, env);
  const stdio = new Stdio(({ method }) => method === "session/prompt", maxLineBytes);
  const readable = ReadableStream.from(stdio.messages());
  const writable = new WritableStream({ write: stdio.send });
  await appFor(threads).connect({ readable, writable } as Acp.Stream).closed;
  await threads.closeAll();
}
