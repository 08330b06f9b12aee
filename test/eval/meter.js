// A loopback proxy in front of the gateway, so that turns and request bytes are counted the same way for every agent.
import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";
import { dummyKey } from "../support/world.js";

const turnPath = /\/(messages|chat\/completions|responses)(\?|$)/;

/**
 * Gives `endpoint`, which stands in for the gateway's, and `counts`, which grow. A turn is a request for a reply that the
 * gateway accepts. Agents send the dummy key and the meter puts the real one in its place, so no model can read that.
 */
export async function startMeter({ endpoint, key }) {
  const target = new URL(endpoint);
  const secure = target.protocol === "https:";
  const proxy = secure && getProxyForUrl(endpoint);
  const agent = proxy ? new HttpsProxyAgent(proxy) : undefined;
  const counts = { turns: 0, request_bytes: 0 };
  const server = http.createServer((request, response) => {
    const headers = { ...request.headers, host: target.host };
    for (const name of ["authorization", "x-api-key", "api-key"]) {
      if (headers[name]) headers[name] = headers[name].replace(dummyKey, () => key);
    }
    const forwarded = (secure ? https : http).request(target, {
      method: request.method,
      path: request.url,
      headers,
      agent,
    });
    let bytes = 0;
    request.on("data", (chunk) => {
      bytes += chunk.length;
    });
    forwarded.on("response", (reply) => {
      if (request.method === "POST" && turnPath.test(request.url) && reply.statusCode < 300) {
        counts.turns++;
        counts.request_bytes += bytes;
      }
      response.writeHead(reply.statusCode, reply.headers);
      reply.on("error", () => response.destroy()).pipe(response);
    });
    forwarded.on("error", () => response.destroy());
    response.on("close", () => forwarded.destroy());
    request.pipe(forwarded);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    endpoint: `http://127.0.0.1:${server.address().port}${target.pathname}${target.search}`,
    counts,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
