// The rules as pure functions. Nothing here opens a connection or looks up a name.
import { join } from "node:path";
import { expect, test } from "vitest";
import { mayConnect } from "../../src/network/addresses.ts";
import { covers, parseEntry, parseTarget } from "../../src/network/hosts.ts";
import { registryHosts } from "../../src/network/registries.ts";
import { loadContext } from "../../src/settings/context.ts";
import { flagLayer } from "../../src/settings/layers.ts";
import { world } from "../support/index.js";

const typed = (...values) => flagLayer({ "allow-host": values }, ["allowHosts"]).allowHosts;

test("hosts are read as users type them", () => {
  expect(typed(" Example.COM. ", "a.test:8080, *.B.test,", "bücher.test", "Registries")).toEqual([
    ...["example.com", "a.test:8080", "*.b.test", "xn--bcher-kva.test", "registries"],
  ]);
  expect(typed("HTTPS://me:secret@a.test/x?y", "postgres://localhost:5432/db", "a.test/")).toEqual([
    ...["a.test:443", "localhost:5432", "a.test"],
  ]);
  expect(typed("FD00:0::1", "[::1]:80", "[::ffff:10.0.0.1]:1", "0x7f.1:80")).toEqual([
    ...["[fd00::1]", "[::1]:80", "10.0.0.1:1", "127.0.0.1:80"],
  ]);
  const bad = [
    "",
    "*",
    "*.",
    "a.*.test",
    "*a.test",
    "a b",
    "a..test",
    ".a.test",
    "a.test:0",
    "a.test:65536",
    "a.test:x",
  ];
  for (const text of [...bad, "10.0.0.0/8", "*.10.0.0.1", "me@a.test", "a.test\nb.test", "a,,b", "$(x)"])
    expect(() => typed(text), text).toThrow(/--allow-host must be a list of HOST/);
  expect(() => typed("localhost")).toThrow("localhost needs a port, as in localhost:5432");
  expect(() => typed("https://me:secret@a b")).toThrow(/^(?!.*secret)/);
});

test("an entry takes in its own host and no look-alike", () => {
  const takes = (entry, asked) => covers(parseEntry(entry), parseTarget(asked));
  expect(["a.test:443", "A.TEST.:22"].map((asked) => takes("a.test", asked))).toEqual([true, true]);
  for (const asked of ["a.test:1", "ba.test:1", "x.a.test.evil.test:1", "http://x.a.test@evil.test"])
    expect(takes("*.a.test", asked), asked).toBe(false);
  expect([takes("a.test", "x.a.test:1"), takes("a.test:1", "a.test:2")]).toEqual([false, false]);
  expect(["*.a.test:443", "a.test", "a\0.test:1"].map(parseTarget)).toEqual([undefined, undefined, undefined]);
});

test("an address that is not public has to be listed", () => {
  const may = (address, ...listed) => mayConnect(address, 443, listed.map(parseEntry), ["8.1.1.1"]);
  const closed = `0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.2 169.254.169.254 172.31.255.255 192.168.0.1 198.18.0.1
    224.0.0.1 255.255.255.255 168.63.129.16 8.1.1.1 :: ::1 fe80::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1 ::10.0.0.1
    ::ffff:127.0.0.1 ::ffff:a9fe:a9fe 64:ff9b::10.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b::1 64:ff9b:: 64:ff9b:1::8.8.8.8
    2002:7f00:1:: 2001::1 nonsense`;
  expect(closed.split(/\s+/).filter((address) => may(address, "*.test"))).toEqual([]);
  const open = ["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"];
  expect(open.filter((address) => may(address))).toEqual(open);
  expect([
    may("10.0.0.1", "10.0.0.1"),
    may("::ffff:10.0.0.1", "10.0.0.1:443"),
    may("::1", "localhost:443"),
  ]).not.toContain(false);
  expect([may("10.0.0.1", "10.0.0.1:80"), may("10.0.0.2", "10.0.0.1"), may("0.0.0.0", "localhost:443")]).not.toContain(
    true,
  );
});

test("`registries` has the user's mirrors", async () => {
  const w = await world({ files: null });
  const files = {
    ".npmrc":
      "\uFEFFregistry=https://npm.test/\r\n@a:registry = https://scope.test\n#registry=https://no.test\nproxy=http://no.test",
    ".config/pip/pip.conf": "[global]\nextra-index-url =\n  https://u:p@pip.test:8443/simple\nproxy = http://no.test",
    ".cargo/config.toml": '[source.mirror]\nregistry = "sparse+https://cargo.test/index/"',
    ".m2/settings.xml": "<mirror><url>https://maven.test/m2</url></mirror><!--\n<url>https://no.test</url> -->",
  };
  w.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [join(w.home, name), text])));
  const hosts = registryHosts(w.home, { GOPROXY: "https://go.test|https://go2.test,direct", OTHER: "https://no.test" });
  const own = hosts.map((text) => parseEntry(text).host).filter((host) => host.endsWith(".test"));
  expect(own.join(" ")).toBe("go.test go2.test npm.test scope.test pip.test cargo.test maven.test");
});

test("flags add to the settings, and a project that is not trusted can only narrow them", async () => {
  const w = await world();
  const inForce = (user, project, given = {}) => {
    w.settings(user);
    w.write({ ".proffer/settings.json": JSON.stringify(project) });
    const { noNetwork, allowHosts } = loadContext(given, w.repo, w.env).settings;
    return noNetwork ? `closed${allowHosts ?? ""}` : (allowHosts?.join(" ") ?? "open");
  };
  const list = (...allowHosts) => ({ allowHosts });
  expect(inForce({}, {})).toBe("open");
  expect(inForce(list("a.test"), {}, list("b.test"))).toBe("a.test b.test");
  expect(inForce({}, list("a.test"))).toBe("a.test");
  const wider = list("x.a.test:1", "b.test", "evil.test", "*.test", "registries", "localhost:22");
  expect(inForce(list("*.a.test", "b.test:443"), wider)).toBe("x.a.test:1");
  expect(inForce(list("registries"), list("pypi.org", "evil.test"))).toBe("pypi.org");
  expect(() => inForce(list("a.test", "a b"), {})).toThrow('`registries` ("a b" is none of these).');
  expect(inForce({}, wider, list("c.test"))).toBe("c.test");
  expect(inForce(list("a.test"), list("evil.test"))).toBe("");
  expect(inForce(list("a.test"), { allowHosts: null })).toBe("a.test");
  expect(inForce({ noNetwork: true }, wider)).toBe("closed");
  expect(inForce({ noNetwork: true }, wider, list("c.test"))).toBe("c.test");
  expect(inForce(list("a.test"), {}, { noNetwork: true })).toBe("closed");
  expect(() => inForce({}, {}, { noNetwork: true, ...list("a.test") })).toThrow("contradict");
});
