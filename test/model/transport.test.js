import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect, createServer as createSocketServer } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { Model } from "../../src/model/model.ts";
import { bash, done, dummyKey, gateway, until, world } from "../support/index.js";

/** A proxy that passes everything on to one loopback port, whatever was asked for. */
async function proxyTo(url) {
  const { port } = new URL(url);
  const seen = [];
  const server = createServer((incoming, response) => {
    seen.push(incoming.url);
    const { method, headers } = incoming;
    const path = new URL(incoming.url).pathname;
    incoming.pipe(
      request({ host: "127.0.0.1", port, path, method, headers }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
      ),
    );
  });
  server.on("connect", (incoming, socket) => {
    seen.push(`CONNECT ${incoming.url}`);
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

async function secureGateway(w, name, script) {
  const [key, cert] = ["key", "cert"].map((file) => `${w.dir}/${file}.pem`);
  w.sh(
    `openssl req -x509 -newkey rsa:2048 -nodes -keyout ${key} -out ${cert} -subj /CN=test -addext subjectAltName=${name}`,
  );
  return { cert, secure: await gateway(script, { tls: { key: w.read(key), cert: w.read(cert) } }) };
}

describe.each(["anthropic", "openai"])("with --api %s", (api) => {
  const open = (env) => world({ env: { PROFFER_API: api, ...env } });

  test("the key goes out in both headers, and nothing of the SDKs' own variables does", async () => {
    const w = await open({
      ANTHROPIC_API_KEY: "stray-1",
      ANTHROPIC_AUTH_TOKEN: "stray-2",
      ANTHROPIC_CUSTOM_HEADERS: "x-stray: stray-3",
      ANTHROPIC_LOG: "debug",
      OPENAI_API_KEY: "stray-4",
      OPENAI_ORG_ID: "stray-5",
      OPENAI_CUSTOM_HEADERS: "x-stray: stray-6",
      OPENAI_LOG: "debug",
    });
    const keyed = await w.run([done()]);
    expect(keyed.requests[0].headers).toMatchObject({ "x-api-key": dummyKey, authorization: `Bearer ${dummyKey}` });
    const bare = await w.run([done()], { env: { PROFFER_API_KEY: undefined } });
    expect(Object.keys(bare.requests[0].headers).join()).not.toMatch(/key|authorization/);
    expect(JSON.stringify([keyed, bare])).not.toContain("stray");
    expect(bare.stderr).toMatch(/^session: \w+\nusage: .*\n$/);
  });

  test("the key does not follow a redirect to another origin", async () => {
    const w = await open();
    const other = await gateway([done()]);
    const redirect = (location) => ({ respond: (response) => response.writeHead(307, { location }).end() });
    const run = await w.run([redirect(`${other.url}/v1/messages`)]);
    expect([run.status, other.requests]).toEqual([2, []]);
    expect(run.stderr).toContain("the key does not follow");
    expect((await w.run([redirect("?again"), done()])).status).toBe(0);
  });

  test.each(["/", "/v1", "/v1/", " "])("an endpoint that ends in %j works", async (end) => {
    const w = await open();
    expect((await w.run([done()], { args: ["--endpoint", w.gateway.url + end] })).status).toBe(0);
  });

  test("HTTP_PROXY is used, but never for this machine", async () => {
    const w = await open();
    const proxy = await proxyTo(w.gateway.url);
    const env = { HTTP_PROXY: proxy.url };
    expect([(await w.run([done()], { env })).status, proxy.seen]).toEqual([0, []]);
    expect((await w.run([done()], { env, args: ["--endpoint", "http://gateway.localhost"] })).status).toBe(0);
    expect(proxy.seen).toEqual([expect.stringContaining("http://gateway.localhost/v1/")]);
  });

  test("HTTPS works, through HTTPS_PROXY unless NO_PROXY names the host, and only with a trusted certificate", async () => {
    const w = await open();
    const { secure, cert } = await secureGateway(w, "IP:127.0.0.1", [done(), bash("true"), done()]);
    const proxy = await proxyTo(secure.url);
    const status = async (env) => (await w.run([], { args: ["--endpoint", secure.url], env })).status;
    expect(await status({})).toBe(2);
    expect(
      await status({ NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: proxy.url, NO_PROXY: "example.com, 127.0.0.1" }),
    ).toBe(0);
    expect(await status({ NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: proxy.url })).toBe(0);
    // One tunnel serves both turns.
    expect(proxy.seen).toEqual([`CONNECT ${new URL(secure.url).host}`]);
  });
});

test("through a proxy, the certificate must name the gateway, and not the proxy", async () => {
  const w = await world();
  const { secure, cert } = await secureGateway(w, "DNS:localhost", [done()]);
  const env = { NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: (await proxyTo(secure.url)).url };
  const run = (endpoint) => w.run([], { args: ["--endpoint", endpoint], env });
  expect(await run(secure.url)).toMatchObject({ status: 2, stderr: expect.stringContaining("does not match") });
  expect((await run(secure.url.replace("127.0.0.1", "localhost"))).status).toBe(0);
});

test("a proxy that never answers is a stall, and does not keep a run from being cancelled", async () => {
  const sockets = [];
  const silent = createSocketServer((socket) => sockets.push(socket.on("error", () => {}).resume()));
  await once(silent.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void silent.close());
  const url = `http://127.0.0.1:${silent.address().port}`;
  const w = await world({ env: { HTTPS_PROXY: url, PROFFER_ENDPOINT: url.replace("http", "https") } });
  const child = w.start(["-p", "Go", "--stall-timeout-secs", "1"]);
  await until(() => sockets.length > 1);
  child.kill("SIGINT");
  expect(await child.finished).toMatchObject({ status: 130, stderr: expect.stringContaining("nothing came for 1 s") });
});

test("`proffer models` lists what the gateway offers, with windows under any of their names", async () => {
  const models = [{ id: "a", max_input_tokens: 200000 }, { id: "b\x1b[2J", meta: { n_ctx: 8192 } }, { id: "c" }];
  const w = await world({ gateway: { models } });
  expect((await w.proffer(["models"])).stdout).toMatch(/^a +200000 tokens\nb\\x1b\[2J +8192 tokens\nc\n$/);
  expect(JSON.parse((await w.proffer(["models", "--json"])).stdout)[2]).toEqual({ id: "c", context_window: null });
  w.gateway.close();
  expect((await w.proffer(["models"])).status).toBe(2);
});

test("a cancelled question about the window is asked again", async () => {
  const { url } = await gateway([], { models: [{ id: "small", max_input_tokens: 8000 }] });
  const model = new Model({ gateways: [{ endpoint: url, api: "anthropic", model: "small" }] });
  await model.window(AbortSignal.abort());
  expect(await model.window(new AbortController().signal)).toBe(8000);
});
