/** One run's way out of a network that `--allow-host` has narrowed. */
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import type { AddressInfo, Server } from "node:net";
import { attempt } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { someOf } from "../base/text.ts";
import { type Gate, Refusal, type Route } from "./gate.ts";
import { loopbackAddresses, type Target } from "./hosts.ts";
import { Listeners } from "./listeners.ts";
import { loopbackRelay, proxyServer } from "./proxy.ts";
import { throughProxy } from "./variables.ts";

/** A network namespace. The processes of a run share one, so that they can reach each other's servers. */
interface Namespace {
  /** It is set once the launcher that makes the namespace has reported. */
  fd?: number;
  launchers: number;
  listeners: Listeners;
  /** The addresses and ports that a launcher has been told to listen on. */
  taken: Set<string>;
}

/** What a launcher needs in order to enter the run's network. */
export interface Entrance {
  /** The namespace to join. Without it, the launcher makes one. */
  fd?: number;
  listen: Target[];
  /** Takes over the listening sockets that the launcher sends. */
  serve(launcher: ChildProcess): void;
}

/** Above the ports that Linux hands out by itself, and none that a test is likely to name. */
const usualProxyPort = 61_080;
const maxUntold = 20;

export class RunNetwork {
  /** The ports of the run's own servers, where those lie on the machine's loopback. */
  readonly ownPorts: number[] = [];
  readonly #onHost = new Listeners();
  readonly #untold = new Set<string>();
  #proxyPort = usualProxyPort;
  #namespace: Namespace | undefined;

  private constructor(
    readonly gate: Gate,
    readonly launcher?: string,
  ) {}

  /** With a launcher, the run gets a namespace. The proxy then has no port on the machine, so nothing but the run can reach it. */
  static async open(gate: Gate, launcher?: string): Promise<RunNetwork> {
    const network = new RunNetwork(gate, launcher);
    if (launcher) {
      while (gate.loopback.some(({ port }) => port === network.#proxyPort)) network.#proxyPort++;
    } else {
      const server = network.#onHost.add(proxyServer(network));
      await once(server.listen(0, "127.0.0.1"), "listening");
      network.#proxyPort = (server.address() as AddressInfo).port;
    }
    return network;
  }

  /** Adds hosts or URLs, such as those of another agent's model. A loopback port counts from the next process on. */
  allow(hosts: readonly string[]): void {
    this.gate.allow(hosts);
  }

  /** All the ports of the machine's loopback that a run without a namespace may use. */
  get openPorts(): number[] {
    return [...new Set([this.#proxyPort, ...this.gate.loopback.map(({ port }) => port), ...this.ownPorts])];
  }

  environment(env: Env): Env {
    return throughProxy(env, this.#proxyPort);
  }

  route(target: Target, scheme: "http" | "https"): Promise<Route> {
    return this.gate.route(target, scheme).catch((error) => {
      if (error instanceof Refusal && this.#untold.size < maxUntold) this.#untold.add(error.message);
      throw error;
    });
  }

  /** Returns a note for the model about the connections that were refused since the last call. */
  takeNote(): string | undefined {
    const untold = [...this.#untold];
    this.#untold.clear();
    if (untold.length === 0) return undefined;
    return `The sandbox refused a connection: ${someOf(untold, maxUntold)}. Only the user can allow a host. Do without it, or say that you need it.`;
  }

  /** Call it for each launcher, just before it starts. */
  enter(): Entrance {
    const shared = this.#namespace?.fd === undefined ? undefined : this.#namespace;
    const namespace: Namespace = shared ?? { launchers: 0, listeners: new Listeners(), taken: new Set() };
    this.#namespace = namespace;
    const wanted = [
      { host: "127.0.0.1", port: this.#proxyPort, server: (): Server => proxyServer(this) },
      ...this.gate.loopback.flatMap((target) =>
        loopbackAddresses(target.host).map((host) => ({
          ...target,
          host,
          server: () => loopbackRelay(target, this.launcher),
        })),
      ),
    ];
    const { taken, listeners } = namespace;
    const listen = wanted.filter(({ host, port }) => !taken.has(`${host} ${port}`) && taken.add(`${host} ${port}`));
    const serve = (launcher: ChildProcess): void => {
      namespace.launchers++;
      launcher.on("message", (index, socket) => {
        namespace.fd ??= attempt(() => openSync(`/proc/${launcher.pid}/ns/net`, "r"));
        const server = listen[Number(index)]?.server();
        if (server) listeners.add(server).listen(socket);
      });
      launcher.once("close", () => {
        if (--namespace.launchers > 0) return;
        listeners.close();
        if (namespace.fd !== undefined) closeSync(namespace.fd);
        namespace.fd = undefined;
      });
    };
    return { fd: namespace.fd, listen, serve };
  }

  close(): void {
    this.#onHost.close();
  }
}
