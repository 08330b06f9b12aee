/** One HTTP exchange, through the proxy that the environment names. Node 20's own `fetch` knows no proxy. */
import { once } from "node:events";
import type { Agent, IncomingMessage } from "node:http";
import { getProxyForUrl } from "proxy-from-env";
import { onAbort } from "../base/concurrency.ts";
import { codeOf } from "../base/errors.ts";
import type { Gate } from "../network/gate.ts";

const agents = new Map<string, Agent>();

async function tunnelThrough(proxy: string): Promise<Agent> {
  const [{ HttpsProxyAgent }, tls] = await Promise.all([import("https-proxy-agent"), import("node:tls")]);
  const agent = new HttpsProxyAgent(proxy, { keepAlive: true });
  const connect = agent.connect.bind(agent);
  agent.connect = async (request, options) => {
    // The certificate of an IP address would otherwise be checked against the proxy's name.
    const checkServerIdentity: typeof tls.checkServerIdentity = (_, certificate) =>
      tls.checkServerIdentity(options.host ?? "", certificate);
    const socket = await connect(request, { ...options, ...(options.secureEndpoint && { checkServerIdentity }) });
    // Node 24 hangs up on a socket that comes with unread bytes, and a quick server's half of the handshake is such.
    if (socket instanceof tls.TLSSocket) await once(socket, "secureConnect");
    return socket;
  };
  return agent;
}

async function agentFor(url: URL): Promise<Agent | undefined> {
  const secure = url.protocol === "https:";
  // A proxy cannot reach this machine's own servers, and would see their key in the clear.
  if (!secure && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) return undefined;
  const proxy = getProxyForUrl(url.href);
  const key = `${url.protocol} ${proxy}`;
  if (proxy && !agents.has(key)) {
    const agent = secure
      ? await tunnelThrough(proxy)
      : new (await import("http-proxy-agent")).HttpProxyAgent(proxy, { keepAlive: true });
    agents.set(key, agent);
  }
  return agents.get(key);
}

export interface HttpRequest {
  method: string;
  headers: Record<string, string>;
  body?: string;
  /** Aborting also stops the reading of the response. */
  signal: AbortSignal;
  /** Set for a request on behalf of a run whose network is narrowed. */
  gate?: Gate;
}

/** Sends one request and returns the response, whatever its status. It follows no redirect. */
export async function exchange(
  url: URL,
  { method, headers, body, signal, gate }: HttpRequest,
): Promise<IncomingMessage> {
  const { request } = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  const lookup = await gate?.lookupFor(url, signal);
  // The gate has chosen the direct way if it gives addresses.
  const agent = lookup ? undefined : await agentFor(url);
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method, headers, agent, lookup }, resolve).end(body);
    let isAnswered = false;
    outgoing.once("response", () => {
      isAnswered = true;
    });
    outgoing.on("error", (error) => {
      // llama-server closes a connection after each stream without saying so, and the next request may still pick it.
      const wasClosed = outgoing.reusedSocket && !isAnswered && !signal.aborted && codeOf(error) === "ECONNRESET";
      if (wasClosed) resolve(exchange(url, { method, headers, body, signal, gate }));
      else reject(error);
    });
    // Node's own `signal` option does nothing while a proxy is silent, and can raise an error on a socket that is
    // already back in the pool, which ends the process.
    const stopListening = onAbort(signal, () => {
      reject(signal.reason);
      outgoing.destroy();
    });
    outgoing.on("close", stopListening);
  });
}
