// Plays the Gemini API's `generateContent` and `streamGenerateContent` (ai.google.dev/api/generate-content).
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

function faultOf({ contents }, headers, key) {
  if (headers["x-goog-api-key"] !== key) return "API key not valid.";
  if (!contents?.length) return "contents is not specified";
  const count = (content, kind) => content?.parts.filter((part) => part[kind]).length ?? 0;
  const isAnswered = (content, at) => count(content, "functionCall") === count(contents[at + 1], "functionResponse");
  return contents.every(isAnswered) ? undefined : "Each function call needs one function response in the next turn.";
}

/** It has the `script`, `requests` and `rejections` of the other gateway. The script is a function. */
export async function startGeminiGateway(key) {
  const gateway = { requests: [], rejections: [] };
  const server = createServer(async (incoming, response) => {
    const { url, headers } = incoming;
    const raw = await text(incoming);
    const send = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (!/:(streamG|g)enerateContent/.test(url)) return send(404, { error: { code: 404, message: `no route ${url}` } });
    const request = { raw, body: JSON.parse(raw), headers };
    const message = faultOf(request.body, headers, key);
    if (message) {
      gateway.rejections.push(message);
      return send(400, { error: { code: 400, message, status: "INVALID_ARGUMENT" } });
    }
    gateway.requests.push(request);
    const reply = await gateway.script(request);
    const parts = reply.calls?.map((json) => ({ functionCall: { name: reply.name, args: JSON.parse(json) } }));
    const answer = {
      candidates: [{ content: { role: "model", parts: parts ?? [{ text: reply.text }] }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 },
    };
    if (!url.includes("alt=sse")) return send(200, answer);
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${JSON.stringify(answer)}\r\n\r\n`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  gateway.url = `http://127.0.0.1:${server.address().port}`;
  gateway.close = () => {
    server.close();
    server.closeAllConnections();
  };
  return gateway;
}
