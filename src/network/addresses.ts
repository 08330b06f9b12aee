/** Which of a name's addresses a run may be connected to. */
import { BlockList, isIP, type LookupFunction } from "node:net";
import { covers, type Entry, ipv4Of, parseEntry } from "./hosts.ts";

function blockList(ranges: readonly string[]): BlockList {
  const list = new BlockList();
  for (const [start = "", bits] of ranges.map((range) => range.split("/")))
    list.addSubnet(start, Number(bits), start.includes(":") ? "ipv6" : "ipv4");
  return list;
}

/** What IANA's special-purpose registries list as not globally reachable, multicast, and Azure's platform address. */
const specialIpv4 = blockList([
  ...["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24"],
  ...["192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24"],
  ...["224.0.0.0/3", "168.63.129.16/32"],
]);
const globalIpv6 = blockList(["2000::/3"]);
/** Among these are Teredo and 6to4, which lead to IPv4 addresses. */
const specialIpv6 = blockList(["2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"]);
const nat64 = blockList(["64:ff9b::/96"]);

function isPublic(address: string): boolean {
  if (!address.includes(":")) return !specialIpv4.check(address, "ipv4");
  // On a network with IPv6 alone, every IPv4 server has such an address.
  if (nat64.check(address, "ipv6")) return isPublic(ipv4Of(address.split(":").slice(-2)));
  return globalIpv6.check(address, "ipv6") && !specialIpv6.check(address, "ipv6");
}

/** An address that is not public, or is one of this machine's `own`, has to be listed itself. */
export function mayConnect(address: string, port: number, entries: readonly Entry[], own: readonly string[]): boolean {
  const host = parseEntry(address)?.host;
  if (!host || !isIP(host)) return false;
  return entries.some((entry) => covers(entry, { host, port })) || (isPublic(host) && !own.includes(host));
}

/** Answers with the addresses that were checked. A second look-up might give others. */
export function pinnedLookup(addresses: readonly string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_, options, callback) =>
    queueMicrotask(() => (options.all ? callback(null, all) : callback(null, all[0]?.address ?? "", all[0]?.family)));
}
