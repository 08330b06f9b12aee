/** The servers through which a run reaches other hosts: an HTTP proxy, and a relay for each listed loopback port. */
import { createServer as createHttpServer, type IncomingHttpHeaders, type IncomingMessage, request } from "node:http";
import { createServer, type Server, type Socket } from "node:net";
import { codeOf, messageOf } from "../base/errors.ts";
import { hopTo, join, openFor } from "./connect.ts";
import { type Gate, Refusal } from "./gate.ts";
import { loopbackAddresses, parseTarget, showEntry, type Target } from "./hosts.ts";

interface Router extends Pick<Gate, "route"> {
  launcher?: string;
}

const established = "HTTP/1.1 200 Connection established\r\n\r\n";

/** Leaves out what is meant for the proxy alone (RFC 9110, 7.6.1). Node has answered an `Expect` already. */
function passedOn(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const named = headers.connection?.toLowerCase().split(/\s*,\s*/) ?? [];
  const isOwn = (name: string): boolean =>
    /^(connection|keep-alive|proxy-.*|te|upgrade|expect)$/.test(name) ||
    (named.includes(name) && !/^(content-length|transfer-encoding)$/.test(name));
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !isOwn(name)));
}

/** The reason also stands in the status line, since that is all that some clients show of a failed tunnel. */
function answer(asked: IncomingMessage, status: number, reason: string): void {
  const headers = `Content-Type: text/plain\r\nContent-Length: ${reason.length + 2}\r\nConnection: close`;
  asked.resume().socket.resume().end(`HTTP/1.1 ${status} ${reason}\r\n${headers}\r\n\r\n${reason}.\n`);
}

function answerFailure(asked: IncomingMessage, target: Target, error: unknown): void {
  const cause = (codeOf(error) ?? messageOf(error)).replace(/[^ -~]/g, " ");
  if (error instanceof Refusal) answer(asked, 403, `Refused by proffer's sandbox: ${error.message}`);
  else answer(asked, 502, `Cannot reach ${showEntry(target)}: ${cause}`);
}

/** The request is written anew, so that it is for the host that was checked. The response goes back as it comes. */
async function forward(router: Router, asked: IncomingMessage, url: URL, target: Target): Promise<void> {
  const isSecure = url.protocol === "https:";
  const route = await router.route(target, isSecure ? "https" : "http");
  const hop = hopTo(target, route, isSecure);
  const far = await openFor(asked.socket, hop, router.launcher);
  const headers = { ...passedOn(asked.headers), ...hop.headers, host: url.host, connection: "close" };
  const path = ("proxy" in route ? url.origin : "") + url.pathname + url.search;
  // Node never sees the response, and so takes the end of the connection for an error.
  asked.pipe(request({ method: asked.method, path, headers, createConnection: () => far }).on("error", () => {}));
}

export function proxyServer(router: Router): Server {
  const used = new WeakSet<Socket>();
  const serve = (asked: IncomingMessage, target: Target | undefined, connect: (to: Target) => Promise<void>): void => {
    // A server has to close the connection after its response. If it does not, the client has to make a new one.
    if (used.has(asked.socket)) return void asked.socket.destroy();
    used.add(asked.socket);
    if (!target) answer(asked, 400, "This is proffer's proxy, and the request names no host");
    else connect(target).catch((error) => answerFailure(asked, target, error));
  };
  // An upload may take any time.
  return createHttpServer({ requestTimeout: 0 })
    .on("request", (asked) => {
      const { url = "" } = asked;
      const target = /^https?:\/\//i.test(url) && URL.canParse(url) ? parseTarget(new URL(url).origin) : undefined;
      serve(asked, target, (to) => forward(router, asked, new URL(url), to));
    })
    .on("connect", (asked, _, head) => {
      asked.socket.on("error", () => {}).unshift(head);
      serve(asked, parseTarget(asked.url ?? ""), async (to) =>
        join(asked.socket, to, await router.route(to, "https"), established, router.launcher),
      );
    });
}

export function loopbackRelay(target: Target, launcher?: string): Server {
  const route = { addresses: loopbackAddresses(target.host) };
  return createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client.on("error", () => {});
    join(client, target, route, "", launcher).catch(() => client.destroy());
  });
}
