/** Decides which hosts a session's runs may reach, asks the user about others, and remembers what it refused. */
import dns from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import { networkInterfaces } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { getProxyForUrl } from "proxy-from-env";
import { unlessAborted } from "../base/concurrency.ts";
import { attempt } from "../base/files.ts";
import { shellWord } from "../base/text.ts";
import { mayConnect, pinnedLookup } from "./addresses.ts";
import { covers, type Entry, loopbackAddresses, parseEntry, parseTarget, showEntry, type Target } from "./hosts.ts";

export interface RefusedHost {
  host: string;
  port: number;
  reason: "not_listed" | "private_address";
  /** The value of `--allow-host` that would let it through. */
  allow: string;
}

/** Where to connect: to one of the addresses that were checked, or else to the user's own proxy. */
export type Route = { addresses: string[] } | { proxy: string };

export class Refusal extends Error {
  constructor(readonly refused: RefusedHost) {
    const why = refused.reason === "not_listed" ? "is not an allowed host" : "leads to a private address";
    super(`${showEntry(refused)} ${why}`);
  }
}

/** A command can make up any number of names, and each would be a line or a question for the user. */
const maxRefused = 50;
const maxQuestions = 10;
/** Behind a proxy there is often no name server, and the resolver takes long to find that out. */
const lookUpBehindProxyMs = 1000;

const lookUp = async (host: string): Promise<string[]> =>
  (await dns.lookup(host, { all: true })).map(({ address }) => address);

const ownAddresses = (): string[] =>
  Object.values(attempt(networkInterfaces) ?? {}).flatMap((all = []) => all.map(({ address }) => address));

export class Gate {
  readonly #entries: Entry[] = [];
  readonly #refused = new Map<string, RefusedHost>();
  /** The user's answer for each host that was asked about. Both yes and no hold for the rest of the session. */
  readonly #answers = new Map<string, Promise<boolean>>();
  #lastAnswer: Promise<unknown> = Promise.resolve();
  #ask: ((question: string) => Promise<boolean | undefined>) | undefined;
  #questionsLeft = 0;

  constructor(
    entries: readonly string[],
    private readonly notify: (message: string) => void,
  ) {
    this.allow(entries);
  }

  /** Takes hosts, with or without a port, and URLs. */
  allow(entries: readonly string[]): void {
    this.#entries.push(...entries.flatMap((text) => parseEntry(text) ?? []));
  }

  lists({ host, port }: Target): boolean {
    const names = [host, ...loopbackAddresses(host)];
    return names.some((name) => this.#entries.some((entry) => covers(entry, { host: name, port })));
  }

  /** The listed ports of this machine, which a run reaches without the proxy. */
  get loopback(): Target[] {
    return this.#entries.flatMap(({ host, port }) => (port && loopbackAddresses(host)[0] ? { host, port } : []));
  }

  /** Offers the user each host that would be refused during `work`. `ask` answers undefined if nobody did. */
  async offering<T>(
    ask: (question: string, over: AbortSignal) => Promise<boolean | undefined>,
    work: () => Promise<T>,
  ): Promise<T> {
    const over = new AbortController();
    this.#ask = async (question) => {
      const answer = over.signal.aborted ? undefined : await ask(question, over.signal);
      return over.signal.aborted ? undefined : answer;
    };
    this.#questionsLeft = maxQuestions;
    try {
      return await work();
    } finally {
      this.#ask = undefined;
      over.abort();
      // The connections that waited for an answer are refused now, in time for the result.
      await sleep(0);
    }
  }

  /** What was refused since the last call. */
  takeRefused(): RefusedHost[] {
    const refused = [...this.#refused.values()];
    this.#refused.clear();
    return refused;
  }

  /** Throws a `Refusal`. A name that is not allowed is never looked up, since the look-up itself would carry data out. */
  async route(target: Target, scheme: "http" | "https"): Promise<Route> {
    const { host, port } = target;
    const local = loopbackAddresses(host);
    const isUsual = (port === 80 || port === 443) && !isIP(host) && local.length === 0;
    if (!this.lists(target))
      await this.#offer({ ...target, reason: "not_listed", allow: isUsual ? host : showEntry(target) });

    const proxy = local.length === 0 && getProxyForUrl(`${scheme}://${showEntry(target)}`);
    const found = local.length > 0 ? local : isIP(host) ? [host] : await this.#addressesOf(host, !!proxy);
    const permitted = (): string[] => found.filter((one) => mayConnect(one, port, this.#entries, ownAddresses()));
    if (found[0] && permitted().length === 0) {
      const allow = showEntry({ host: found.find((one) => isIP(one) === 4) ?? found[0], port });
      await this.#offer({ ...target, reason: "private_address", allow });
    }
    if (proxy) return { proxy };
    const addresses = permitted();
    if (addresses.length === 0) throw new Error(`${host} has no address that can be used`);
    return { addresses };
  }

  /** For a request that proffer makes on a run's behalf. It is undefined where that goes to the user's proxy. */
  async lookupFor(url: URL, signal: AbortSignal): Promise<LookupFunction | undefined> {
    const target = parseTarget(url.origin);
    if (!target) throw new Error(`${url.host} is not a host`);
    const route = await unlessAborted(signal, this.route(target, url.protocol === "https:" ? "https" : "http"));
    return "addresses" in route ? pinnedLookup(route.addresses) : undefined;
  }

  /** A name that only the user's proxy can resolve is left to it. */
  #addressesOf(host: string, hasProxy: boolean): Promise<string[]> {
    if (!hasProxy) return lookUp(host);
    return Promise.race([lookUp(host).catch(() => []), sleep(lookUpBehindProxyMs, [], { ref: false })]);
  }

  /** Returns if the user allows it. The connection waits for the answer, so a yes takes effect at once. */
  async #offer(refused: RefusedHost): Promise<void> {
    const refusal = new Refusal(refused);
    const key = showEntry(refused);
    if (await (this.#answers.get(refused.allow) ?? this.#put(refusal))) return void this.#refused.delete(key);
    if (!this.#refused.has(key) && this.#refused.size < maxRefused) {
      this.#refused.set(key, refused);
      this.notify(`Refused: ${refusal.message}. To allow it, pass --allow-host ${shellWord(refused.allow)}.`);
    }
    throw refusal;
  }

  /** Questions come one at a time. */
  #put({ message, refused: { allow } }: Refusal): Promise<boolean> | false {
    const ask = this.#ask;
    if (!ask || this.#questionsLeft-- <= 0) return false;
    const answer = this.#lastAnswer.then(async () => {
      const yes = await ask(`${message}. Let this session reach ${allow}?`);
      if (yes) this.allow([allow]);
      if (yes === undefined) this.#answers.delete(allow);
      return yes === true;
    });
    this.#lastAnswer = answer;
    this.#answers.set(allow, answer);
    return answer;
  }
}
