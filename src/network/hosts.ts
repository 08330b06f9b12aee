/** Parses the entries of `--allow-host`, and decides which hosts each one covers. */
import { isIP } from "node:net";

/** The host is in lower case and ASCII, with no trailing dot. An address is in its shortest form, without brackets. */
export interface Target {
  host: string;
  port: number;
}

/** An entry's host may start with `*.`. An entry without a port covers all ports. */
export type Entry = Pick<Target, "host"> & Partial<Target>;

export const registriesPreset = "registries";

const usualPorts: Record<string, number> = { "http:": 80, "https:": 443, "ws:": 80, "wss:": 443 };
const hostName = /^(?=.{1,253}$)[\w-]{1,63}(\.[\w-]{1,63})*$/;

/** The URL parser folds case, encodes international names, and rewrites forms of an address such as `0x7f.1`. */
function canonicalHost(text: string): string | undefined {
  if (/[\s/\\?#@%]/.test(text) || !URL.canParse(`http://${text}`)) return undefined;
  const host = new URL(`http://${text}`).hostname.replace(/^\[|\]$|\.$/g, "");
  const mapped = /^::ffff:([\da-f]+):([\da-f]+)$/.exec(host)?.slice(1);
  if (mapped) return ipv4Of(mapped);
  return isIP(host) || hostName.test(host) ? host : undefined;
}

/** The IPv4 address that two groups of an IPv6 address hold. */
export function ipv4Of(groups: readonly string[]): string {
  const numbers = groups.map((group) => Number.parseInt(group || "0", 16));
  return numbers.flatMap((number) => [number >> 8, number & 255]).join(".");
}

/** Reads `HOST`, `HOST:PORT`, `*.DOMAIN`, an address, or a URL, of which only the host and the port count. */
export function parseEntry(typed: string): Entry | undefined {
  const text = typed.trim();
  const [, scheme, rest = ""] = /^(?:([a-z][a-z\d+.-]*:)\/\/(?:[^/?#\\]*@)?)?(.*)$/is.exec(text) ?? [];
  // A path without a scheme may be a range of addresses, such as 10.0.0.0/8, which must not pass for one address.
  const authority = scheme ? rest.replace(/[/?#].*/s, "") : rest.replace(/\/$/, "");
  const parts = /^(\*\.)?(\[.*\]|[^:]+)(?::(\d{1,5}))?$/.exec(isIP(authority) === 6 ? `[${authority}]` : authority);
  const [, wildcard = "", name = "", digits] = parts ?? [];
  const host = canonicalHost(name);
  const port = digits ? Number(digits) : usualPorts[scheme?.toLowerCase() ?? ""];
  if (!host || (wildcard && isIP(host)) || port === 0 || Number(port) > 65_535) return undefined;
  return { host: wildcard + host, ...(port && { port }) };
}

/** What a client asks for, as `HOST:PORT` or as a URL. */
export function parseTarget(text: string): Target | undefined {
  const { host, port } = parseEntry(text) ?? {};
  return host && port && !host.startsWith("*") ? { host, port } : undefined;
}

export function showEntry({ host, port }: Entry): string {
  const name = host.includes(":") ? `[${host}]` : host;
  return port ? `${name}:${port}` : name;
}

/** The loopback addresses that a host stands for without a look-up. */
export function loopbackAddresses(host: string): string[] {
  if (host === "localhost") return ["127.0.0.1", "::1"];
  return host === "::1" || (isIP(host) && host.startsWith("127.")) ? [host] : [];
}

/** Whether `entry` covers everything that `other` does. `*.example.com` does not cover `example.com`. */
export function covers(entry: Entry, other: Entry): boolean {
  if (entry.port && entry.port !== other.port) return false;
  if (entry.host.startsWith("*.")) return !isIP(other.host) && other.host.endsWith(entry.host.slice(1));
  return entry.host === other.host || loopbackAddresses(entry.host).includes(other.host);
}

/** Says what is wrong with an entry of the user's, if anything. It quotes no URL, which may hold a password. */
export function faultOf(typed: string): string | undefined {
  const entry = parseEntry(typed);
  if (!entry) return /^[^@]{1,80}$/.test(typed) ? `"${typed}" is none of these` : "this is none of these";
  const lacksPort = !entry.port && loopbackAddresses(entry.host).length > 0;
  return lacksPort ? `${showEntry(entry)} needs a port, as in ${showEntry({ ...entry, port: 5432 })}` : undefined;
}
