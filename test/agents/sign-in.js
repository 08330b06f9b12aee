// Plays the token endpoints of Claude's and ChatGPT's log-in. A refresh token works once (RFC 9700, section 4.14.2).
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { codexConfig } from "./agents.js";

const claudeHost = "platform.claude.com";
const encoded = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const account = { chatgpt_plan_type: "plus", chatgpt_account_id: "dummy-account", chatgpt_user_id: "dummy-user" };
const jwt = (exp) => `${encoded({ alg: "none" })}.${encoded({ exp, "https://api.openai.com/auth": account })}.dummy`;
const inAnHour = Math.floor(Date.now() / 1000) + 3600;

/** For each agent: a log-in whose access token has expired, and the access token that a refresh gives. */
const subscriptions = {
  claude: {
    access: "dummy-access-token",
    files: () => ({
      ".claude/.credentials.json": JSON.stringify({
        claudeAiOauth: {
          accessToken: "dummy-expired-token",
          refreshToken: "dummy-refresh-0",
          expiresAt: 1,
          scopes: ["user:inference", "user:profile"],
          subscriptionType: "max",
        },
      }),
    }),
  },
  codex: {
    access: jwt(inAnHour),
    files: (gateway, url) => ({
      ".codex/config.toml": `chatgpt_base_url = "${url}"\n${codexConfig(gateway, "requires_openai_auth = true")}`,
      ".codex/auth.json": JSON.stringify({
        auth_mode: "chatgpt",
        tokens: {
          id_token: jwt(1),
          access_token: jwt(1),
          refresh_token: "dummy-refresh-0",
          account_id: "dummy-account",
        },
        last_refresh: "2020-01-01T00:00:00Z",
      }),
    }),
  },
};

/** Signs the world's user in with a subscription in place of a key. `refreshes` lists the status of each refresh. */
export async function signIn(world, name) {
  const { access, files } = subscriptions[name];
  const refreshes = [];
  let current = 0;
  async function serve(incoming, response) {
    const body = await text(incoming);
    const send = (status, value) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (!incoming.url.endsWith("/oauth/token")) return send(404, {});
    if (!body.includes(`dummy-refresh-${current}`)) {
      refreshes.push(400);
      return send(400, { error: "invalid_grant" });
    }
    refreshes.push(200);
    const refresh_token = `dummy-refresh-${++current}`;
    // Others who start at the same time get the chance to spend the same token.
    await sleep(1500);
    send(200, {
      access_token: access,
      id_token: access,
      refresh_token,
      expires_in: 3600,
      scope: "user:inference user:profile",
    });
  }

  // Claude Code's endpoint cannot be moved, so this server is also a proxy that answers for that host itself.
  const [key, cert] = ["key.pem", "cert.pem"].map((file) => `${world.home}/${file}`);
  world.sh(
    `openssl req -x509 -newkey rsa:2048 -nodes -keyout ${key} -out ${cert} -subj /CN=test -addext subjectAltName=DNS:${claudeHost}`,
  );
  const secure = createSecureServer({ key: world.read(key), cert: world.read(cert) }, serve);
  const server = createServer(serve).listen(0, "127.0.0.1");
  server.on("connect", ({ url }, socket) => {
    socket.on("error", () => {});
    if (url !== `${claudeHost}:443`) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    secure.emit("connection", socket);
  });
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${server.address().port}`;
  for (const variable of ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]) delete world.env[variable];
  Object.assign(world.env, {
    HTTPS_PROXY: url,
    NO_PROXY: "127.0.0.1",
    NODE_EXTRA_CA_CERTS: cert,
    CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/oauth/token`,
  });
  world.writeHome(files(world.gateway, url));
  world.gateway.key = access;
  return { refreshes, access };
}
