/** `proffer dashboard`: takes a port, prints the address, and serves until a signal comes. */
import { randomInt } from "node:crypto";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { createServer, type RequestListener, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { join } from "node:path";
import { onAbort } from "../base/concurrency.ts";
import { codeOf, messageOf, ProfferError } from "../base/errors.ts";
import { Lock } from "../base/lock.ts";
import { count, oneLine } from "../base/text.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { print, printNote, remark } from "../terminal/print.ts";
import { cancelOnSignals } from "../terminal/signals.ts";
import { codeMinutes, Devices } from "./access/devices.ts";
import { openInBrowser } from "./access/opener.ts";

export interface DashboardOptions {
  port: number | undefined;
  host: string | undefined;
  opens: boolean;
}

const loopback = "127.0.0.1";
/** These are below the ports that the system gives to outgoing connections, so one of them tends to stay free. */
const randomPort = (): number => randomInt(20_000, 32_000);

/** `name` is as a URL has it, and `address` is what to listen on. */
async function resolveHost(typed: string): Promise<{ name: string; address: string }> {
  const url = `http://${isIPv6(typed) ? `[${typed}]` : typed}`;
  const hint = "Give this machine's name or address as the other device knows it, such as its Tailscale name.";
  const refuse = (why: string): ProfferError => new ProfferError("usage", `--host ${oneLine(typed, 80)} ${why}.`, hint);
  if (!/^([\w.-]+|\[?[\da-f:]+]?)$/i.test(typed) || !URL.canParse(url) || new URL(url).port)
    throw refuse("is not a host name or an address");
  const name = new URL(url).hostname;
  const { address } = await lookup(name.replace(/[[\]]/g, "")).catch(() => Promise.reject(refuse("has no address")));
  if (["0.0.0.0", "::", "::ffff:0:0", "::ffff:0.0.0.0"].includes(address))
    throw refuse("would open the dashboard to every network that this machine is on");
  return { name, address };
}

/** Returns undefined if the port is taken. */
async function listenOn(address: string, port: number, listener: RequestListener): Promise<Server | undefined> {
  const server = createServer(listener);
  try {
    await once(server.listen(port, address), "listening");
    return server;
  } catch (cause) {
    if (codeOf(cause) === "EADDRINUSE") return undefined;
    const hint = "Choose a --port above 1023, and for --host an address of this machine.";
    throw new ProfferError("usage", `Cannot listen on ${address}: ${messageOf(cause)}`, hint, { cause });
  }
}

/** A running dashboard holds this lock, which is how it can be told apart from another program on its port. */
function lockPort(port: number, devices: Devices, { env }: Context): Promise<Lock | null> {
  const path = join(devices.folder, `port-${port}.lock`);
  closeSync(openSync(path, "a", 0o600));
  return Lock.take(path, env);
}

/** Signs out a port's devices. The program that took the port may have served them a page and read their keys. */
async function giveUpPort(port: number, devices: Devices): Promise<void> {
  const revoked = await devices.revokeWhere((device) => device.port === port);
  if (revoked > 0) printNote(`Another program has port ${port}. Signed out: ${count(revoked, "device")}.`);
}

async function showRunning(
  port: number,
  { host, opens }: DashboardOptions,
  devices: Devices,
  context: Context,
): Promise<void> {
  const message = `A dashboard is running on port ${port} already.`;
  if (host) throw new ProfferError("usage", message, "Stop it first, or give another --port.");
  const origin = `http://${loopback}:${port}`;
  remark(`${message} This address works once, for ${codeMinutes} minutes:`);
  print(`${origin}/?token=${(await devices.newCode()).code}`);
  if (opens) await openInBrowser(origin, devices, context.env);
}

export async function runDashboard(options: DashboardOptions, context: Context): Promise<void> {
  const data = ensureDataFolder(context.folders);
  const devices = new Devices(data, context.env);
  const host = options.host === undefined ? undefined : await resolveHost(options.host.trim());
  // Open tabs and paired devices come back by themselves only if the port is the same as last time.
  const wanted = options.port ?? devices.lastPort ?? randomPort();
  const lock = wanted === 0 ? undefined : await lockPort(wanted, devices, context);
  if (lock === null) return showRunning(wanted, options, devices, context);

  let handle: RequestListener = (_, response) => response.writeHead(503).end();
  const listener: RequestListener = (request, response) => handle(request, response);
  const taken = (place: string): ProfferError =>
    new ProfferError("usage", `Another program listens on ${place}.`, "Stop it, or give another --port.");
  let local = await listenOn(loopback, wanted, listener);
  if (!local) {
    lock?.release();
    await giveUpPort(wanted, devices);
  }
  if (!local && options.port !== undefined) throw taken(`port ${wanted}`);
  local ??= (await listenOn(loopback, randomPort(), listener)) ?? ((await listenOn(loopback, 0, listener)) as Server);
  const { port } = local.address() as AddressInfo;
  if (port !== wanted) await lockPort(port, devices, context);
  if (host && host.address !== loopback && !(await listenOn(host.address, port, listener))) {
    await giveUpPort(port, devices);
    throw taken(`port ${port} of ${host.name}`);
  }
  await devices.notePort(port);

  const signal = cancelOnSignals();
  const { createListener } = await import("./server.ts");
  const app = await createListener({ context, data, port, host: host?.name, signal });
  handle = app.listener;
  const origin = `http://${loopback}:${port}`;
  print(`${origin}/?token=${app.secret}`);
  remark("Whoever has this address can run commands as you. Ctrl+C stops the dashboard, and sessions go on.");
  if (host) {
    const { code } = await devices.newCode();
    remark(`On the other device, open http://${host.name}:${port}/ and enter the pairing code ${code}`);
    remark(`It works once, for ${codeMinutes} minutes. \`proffer dashboard pair\` prints another.`);
  }
  if (options.opens) await openInBrowser(origin, devices, context.env);
  await new Promise<void>((resolve) => onAbort(signal, resolve));
}
