// These check the text of the profile. Only macOS can check what it does.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Gate } from "../../src/network/gate.ts";
import { RunNetwork } from "../../src/network/run-network.ts";
import { seatbeltArguments, seatbeltEnvironment } from "../../src/sandbox/seatbelt.ts";

const base = readFileSync(new URL("../../native-sandbox/seatbelt.sb", import.meta.url), "utf8");
const policy = { writable: ["/w/tree", "/w/tmp"], needed: [], hidden: ["/Users/ann/.ssh"] };
const profileOf = (change) => seatbeltArguments(base, { ...policy, ...change })[1];

test("writes are denied, then allowed in the run's folders, and hidden paths are denied last", () => {
  const [flag, profile, ...definitions] = seatbeltArguments(base, policy);
  expect(flag).toBe("-p");
  expect(definitions).toEqual(["-D", "PATH_0=/w/tree", "-D", "PATH_1=/w/tmp", "-D", "PATH_2=/Users/ann/.ssh"]);
  const places = [
    "(deny file-write*)",
    '(allow file-write* (subpath (param "PATH_0")))',
    '(allow file-write* (subpath (param "PATH_1")))',
    '(deny file-read-data file-write* (subpath (param "PATH_2")))',
  ].map((rule) => profile.indexOf(rule));
  expect(places).not.toContain(-1);
  expect(places).toEqual(places.toSorted((one, other) => one - other));
});

test("a folder's name cannot change the profile", () => {
  expect(profileOf({ writable: ['/w/")) (allow default) ;', "/w/\n\\"] })).toBe(profileOf({}));
});

test("the network is denied only when that is asked for", () => {
  expect(profileOf({})).not.toContain("(remote ip)");
  expect(profileOf({ noNetwork: true })).toContain("(deny network-outbound (remote ip))");
});

test("a narrowed network is closed but for the run's proxy, its own ports and the listed ones", async () => {
  const network = await RunNetwork.open(new Gate(["a.test:8443", "localhost:5432"], () => {}));
  network.ownPorts.push(3000);
  const proxy = network.environment({}).https_proxy;
  const answer = await fetch(proxy);
  expect([answer.status, answer.statusText]).toEqual([400, expect.stringContaining("proffer's proxy")]);
  network.close();
  const added = profileOf({ network }).slice(profileOf({}).length).trim().split("\n");
  expect(added).toEqual([
    "(deny network-outbound (remote ip))",
    "(deny network-inbound (local ip))",
    '(deny mach-lookup (global-name "com.apple.dnssd.service"))',
    '(deny network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))',
    ...[new URL(proxy).port, 5432, 3000].map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`),
    '(allow network-inbound (local ip "localhost:3000"))',
  ]);
});

test("every parenthesis of the profile is closed", () => {
  const code = profileOf({ noNetwork: true }).replace(/^;.*|"[^"]*"/gm, "");
  expect(code.split("(").length).toBe(code.split(")").length);
});

test("the security server is open for TLS, and closed with the network", () => {
  expect(profileOf({})).not.toContain("com.apple.SecurityServer");
  expect(profileOf({ noNetwork: true })).toContain('(deny mach-lookup (global-name "com.apple.SecurityServer"))');
});

test("a writable folder, and one in it that holds a hidden path, cannot be renamed or replaced", () => {
  const [, profile, ...definitions] = seatbeltArguments(base, { ...policy, hidden: ["/w/tree/a/b/key", "/u/.ssh"] });
  const paths = Object.fromEntries(definitions.map((definition) => definition.split("=")));
  const fixed = [...profile.matchAll(/deny file-write-unlink \(literal \(param "(\w+)"/g)].map(
    ([, name]) => paths[name],
  );
  expect(fixed.sort()).toEqual(["/w/tmp", "/w/tree", "/w/tree/a", "/w/tree/a/b"]);
});

test("Apple's tools are pointed at the run's temporary folder, and a mktemp of the user's stays first", () => {
  expect(seatbeltEnvironment({ PATH: "/opt/gnu:/usr/bin:/bin", TMPDIR: "/t" })).toMatchObject({
    PATH: expect.stringMatching(/^\/opt\/gnu:[^:]*native-sandbox\/macos:\/usr\/bin:\/bin$/),
    xcrun_db: "/t/xcrun_db",
  });
});

test.each([
  ["", "/t/tmp.XXXXXXXXXX"],
  ["-d", "-d /t/tmp.XXXXXXXXXX"],
  ["--directory -q", "--directory -q /t/tmp.XXXXXXXXXX"],
  ["-dt build", "-d /t/build.XXXXXXXXXX"],
  ["-t a b.XXX", "/t/a.XXXXXXXXXX b.XXX"],
  ["-d here.XXX", "-d here.XXX"],
  ["-p /else", "-p /else"],
  ["--tmpdir=/else -d", "--tmpdir=/else -d"],
  ["-t", "-t"],
])("`mktemp %s` reaches Apple's as `mktemp %s`", (given, passed) => {
  const script = readFileSync(new URL("../../native-sandbox/macos/mktemp", import.meta.url), "utf8");
  const args = ["-c", script.replaceAll("/usr/bin/mktemp", "echo"), "mktemp", ...given.split(" ").filter(Boolean)];
  expect(execFileSync("sh", args, { env: { PATH: process.env.PATH, TMPDIR: "/t/" } }).toString()).toBe(`${passed}\n`);
});
