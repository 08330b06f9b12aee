// A gateway on loopback that answers from a script, in every wire format, and rejects what the real APIs reject.
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { text } from "node:stream/consumers";
import { streamOf } from "./replies.js";
import { contentOf } from "./requests.js";
import { responsesFault } from "./responses.js";
import { anthropicFault, openAiFault } from "./strictness.js";
import { plain, vendors } from "./vendors/index.js";

export { bash, call, calls, done, fail, refuse, say, spendLimit } from "./replies.js";
export const profileNames = Object.keys(vendors);

const basicFaults = { anthropic: anthropicFault, openai: openAiFault, responses: responsesFault };
const tokensOf = (raw) => Math.ceil(Buffer.byteLength(raw) / 4);
const sendJson = (response, status, body) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

/**
 * `script` is a list of steps, used up in order, or one function for every request. A reply may also have `delayMs`,
 * `usage`, `hang` (never end the stream), `reset` (break the connection) or `respond(response)`.
 * `requests` are those that it accepted, `rejections` its complaints, and `overflows` those among them that are about
 * the window. A token is four bytes of the body.
 *
 * With a `profile` it plays that vendor (see vendors/), at `gateway.endpoint`. It takes any model id, and
 * `gateway.model` is a current one. Models that think unasked do so unless a reply has `thinking: false`. If `key` is
 * set (here, or later on the gateway), no other key is accepted. With `workspace`, Anthropic wants that workspace's header.
 * A request has `dropped`, the number of messages that Ollama left out; `said` and `results` are then what it kept.
 */
export async function startGateway(script = [], options = {}) {
  const { profile, tls, keep = true, key, workspace } = options;
  const vendor = profile ? vendors[profile] : plain;
  if (!vendor) throw new Error(`There is no profile named ${profile}.`);
  const { window = vendor.window, models = ["scripted", vendor.model ?? []].flat().map((id) => ({ id })) } = options;
  const state = { window, models, workspace, loaded: new Set() };
  const gateway = { script, requests: [], rejections: [], overflows: [], lookups: [], count: 0 };
  Object.assign(gateway, { profile, key, model: vendor.model, env: vendor.env, apis: Object.keys(vendor.wires) });

  const asFault = (fault) => ({ status: 400, ...(typeof fault === "string" ? { message: fault } : fault) });
  function reject(fault) {
    gateway.rejections.push(asFault(fault).message);
    return { fault };
  }
  function sendFault(response, fault) {
    const full = asFault(fault);
    if (full.bodyless) response.writeHead(full.status).end();
    else sendJson(response, full.status, vendor.errorBody(full));
  }

  function accessFault(headers) {
    const given = vendor.keyOf?.(headers);
    const refused = vendor.keyOf && (!given || (gateway.key && given !== gateway.key));
    return refused ? { status: 401, message: "Invalid API key." } : vendor.headerFault?.(headers, state);
  }

  async function replyTo({ api, model: modelInPath }, raw, { headers, url }) {
    const body = { ...JSON.parse(raw), ...(modelInPath && { model: modelInPath }) };
    const seen = vendor.truncate?.(body, window, tokensOf) ?? body;
    const request = { api, url, raw, body, headers, ...contentOf(api, seen), at: performance.now() };
    if (vendor.truncate) request.dropped = body.messages.length - seen.messages.length;
    const tokens = vendor.truncate ? Math.min(window, tokensOf(JSON.stringify(seen))) : tokensOf(raw);
    const wanted = tokens + (vendor.countsReply ? (body.max_tokens ?? 0) : 0);
    const rules = vendor.wires[api];
    const model = models.find(({ id }) => id === body.model) ?? { id: body.model };
    const fault =
      accessFault(headers) ??
      (rules.replacesBasicCheck ? undefined : basicFaults[api](body, raw, headers)) ??
      rules.fault?.(request, model);
    if (fault) return reject(fault);
    if (wanted > window) {
      const overflow = vendor.overflow(profile ? wanted : tokens, window, api);
      gateway.overflows.push(asFault(overflow).message);
      return reject(overflow);
    }
    const step = Array.isArray(gateway.script) ? gateway.script.shift() : gateway.script;
    if (!step) return reject("the script has ended");
    if (keep) gateway.requests.push(request);
    request.number = gateway.count++;
    state.loaded.add(body.model);
    const reply = {
      usage: { input: tokens, output: 10 },
      ...(typeof step === "function" ? await step(request) : step),
    };
    return rules.reply?.(reply, request, model) ?? reply;
  }

  /** Everything but a request to the model: the model list, and a local server's own pages. */
  function servePage(path, raw, { headers }, response) {
    const page = vendor.page?.(path, raw && JSON.parse(raw), state);
    if (page) return sendJson(response, 200, page);
    const [root, id] = path.split(/\/models(?:\/|$)/);
    if (!vendor.list || root !== vendor.root || id === undefined || (id && !profile)) {
      return sendFault(response, { status: 404, message: `no route ${path}` });
    }
    gateway.lookups.push(headers);
    const fault = accessFault(headers);
    if (fault) return sendFault(response, fault);
    const list = vendor.list(models, state, headers);
    const found = id ? list.data.find((model) => model.id === decodeURIComponent(id)) : list;
    if (found) sendJson(response, 200, found);
    else sendFault(response, { status: 404, message: `model: ${id}` });
  }

  async function serve(incoming, response) {
    const url = new URL(incoming.url, "http://gateway");
    if (vendor.alias && url.pathname.startsWith(vendor.alias)) url.pathname = url.pathname.slice(vendor.alias.length);
    const route = vendor.routeOf(url);
    const raw = await text(incoming).catch(() => null);
    if (raw === null) return;
    if (!route.api || incoming.method !== "POST") return servePage(url.pathname, raw, incoming, response);
    const reply = await replyTo(route, raw, incoming);
    if (reply.delayMs) await new Promise((resolve) => setTimeout(resolve, reply.delayMs));
    if (reply.fault) return sendFault(response, reply.fault);
    if (reply.respond) return reply.respond(response);
    response.writeHead(200, { "content-type": "text/event-stream" });
    const stream = streamOf(reply, route.api, reply.usage);
    if (reply.reset) response.write(stream, () => response.socket.resetAndDestroy());
    else response[reply.hang ? "write" : "end"](stream);
  }

  const server = (tls ? createSecureServer(tls, serve) : createServer(serve)).listen(0, "127.0.0.1");
  await once(server, "listening");
  gateway.url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  gateway.endpoint = gateway.url + vendor.base;
  gateway.close = () => {
    server.close();
    server.closeAllConnections();
  };
  return gateway;
}
