import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { answer } from "./small-server.js";

/** An entry for the small stdio server. */
export const small = (more) => ({
  command: process.execPath,
  args: [join(import.meta.dirname, "small-server.js")],
  ...more,
});

/** The words of a call of a tool. */
export const use = (server, tool, input = {}) => ["mcp", server, tool, JSON.stringify(input)];

/** The small server over HTTP. `intercept` may take a request over by returning true. */
export async function httpServer(intercept = () => false) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const message = request.method === "POST" ? await json(request) : {};
    seen.push({ method: request.method, url: request.url, headers: request.headers, message });
    if (intercept(message, response, request)) return;
    const reply = await answer(message);
    response.writeHead(reply ? 200 : 202, { "content-type": "application/json", "mcp-session-id": "one" });
    response.end(reply && JSON.stringify(reply));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, seen };
}
