/** Opens the far side of a client's connection, along the route that the gate has chosen. */
import { once } from "node:events";
import { type OutgoingHttpHeaders, request } from "node:http";
import { connect, isIP, type Socket, type TcpNetConnectOpts } from "node:net";
import { unescape as percentDecoded } from "node:querystring";
import { connect as connectSecurely } from "node:tls";
import { pinnedLookup } from "./addresses.ts";
import { copyingInto, readingInto } from "./download.ts";
import type { Route } from "./gate.ts";
import { parseTarget, showEntry, type Target } from "./hosts.ts";

/** The next server on the way: the target itself, or the user's own proxy, which may need `headers` to log in. */
export interface Hop {
  options: TcpNetConnectOpts & Target;
  isSecure: boolean;
  headers?: OutgoingHttpHeaders;
}

/** No error quotes the proxy's URL, which may hold a password. */
export function hopTo(target: Target, route: Route, isSecure = false): Hop {
  if ("addresses" in route) return { options: { ...target, lookup: pinnedLookup(route.addresses) }, isSecure };
  const url = /^https?:/i.test(route.proxy) && URL.canParse(route.proxy) ? new URL(route.proxy) : undefined;
  const options = url && parseTarget(url.origin);
  if (!url || !options) throw new Error("the user's proxy is not an HTTP or HTTPS proxy");
  const login = Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString("base64");
  const headers = url.username ? { "proxy-authorization": `Basic ${login}` } : {};
  return { options, isSecure: url.protocol === "https:", headers };
}

/** The socket ends with `client`, once it has passed on what that sent. */
async function open({ options, isSecure }: Hop, client: Socket): Promise<Socket> {
  if (client.destroyed) throw new Error("the client has left");
  const all = { ...options, allowHalfOpen: true, noDelay: true };
  const far = isSecure ? connectSecurely({ ...all, servername: isIP(all.host) ? "" : all.host }) : connect(all);
  client.once("close", () => (far.connecting ? far.destroy(new Error("the client has left")) : far.destroySoon()));
  await once(far, isSecure ? "secureConnect" : "connect");
  return far.on("error", () => client.destroy());
}

/** All that the server sends goes to `client` as it is. `launcher` speeds up a large download. */
export async function openFor(client: Socket, hop: Hop, launcher?: string): Promise<Socket> {
  const onread = (hop.isSecure ? copyingInto : readingInto)(client, () => far, launcher);
  const far = await open({ ...hop, options: { ...hop.options, onread } }, client);
  return far.once("end", () => client.end());
}

/** Connects `client` to the target in both directions. `greeting` goes to the client first. */
export async function join(
  client: Socket,
  target: Target,
  route: Route,
  greeting: string,
  launcher?: string,
): Promise<void> {
  const hop = hopTo(target, route);
  if ("addresses" in route) {
    const far = await openFor(client, hop, launcher);
    client.write(greeting);
    return void client.pipe(far);
  }
  const far = await open(hop, client);
  const path = showEntry(target);
  const asking = request({
    method: "CONNECT",
    path,
    headers: { host: path, ...hop.headers },
    createConnection: () => far,
  });
  const [{ statusCode }, , head] = await once(asking.end(), "connect");
  if (statusCode !== 200) throw new Error(`the user's proxy answered ${statusCode}`);
  client.write(Buffer.concat([Buffer.from(greeting), head]));
  client.pipe(far).pipe(client);
}
