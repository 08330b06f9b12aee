import { once } from "node:events";
import { chmodSync, statSync } from "node:fs";
import { createServer, request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { signIn } from "../support/dashboard.js";
import { bash, done, until, world } from "../support/index.js";
import { expectAccessible, openPage, startDashboard } from "./support.js";

/** `fetch` cannot set the Host. */
async function statusOf(url, headers, method = "GET") {
  const [response] = await once(request(url, { method, headers }).end(), "response");
  return response.resume().statusCode;
}

async function serverOn(port, answer) {
  const heard = [];
  const server = createServer((incoming, response) => {
    heard.push({ url: incoming.url, ...incoming.headers });
    answer(response);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { heard, port: server.address().port };
}

const devicesOf = async (w) => JSON.parse((await w.proffer(["dashboard", "devices", "--json"])).stdout).devices;
const heading = (page, name) => page.getByRole("heading", { name, level: 1 });

test("the printed address becomes a cookie that reads, and only the key acts", async () => {
  const w = await world();
  const dashboard = await startDashboard(w);
  const { origin, url } = dashboard;
  for (const path of ["/api/", "/api/devices", "/api/stream", "/api/nothing", "/%61pi/devices"])
    for (const method of ["GET", "POST", "DELETE"]) expect(await statusOf(origin + path, {}, method), path).toBe(401);
  expect(await statusOf(`${origin}/api/?${new URL(url).searchParams}`)).toBe(401);
  expect(await signIn(`${origin}/?token=wrong`)).toEqual({ cookie: undefined, key: "" });

  const { headers } = await fetch(url);
  expect(headers.get("set-cookie")).toMatch(/Path=\/api; HttpOnly; SameSite=Strict/);
  expect(headers.get("content-security-policy")).toMatch(
    /^default-src 'none';(?!.*(unsafe|\*)).*frame-ancestors 'none'/,
  );
  const { cookie, key } = await signIn(url);
  expect(await statusOf(`${origin}/api/`, { cookie })).toBe(200);
  const act = (more) => statusOf(`${origin}/api/devices/codes`, more, "POST");
  expect(await act({ cookie })).toBe(401);
  expect(await act({ "x-proffer-key": key })).toBe(401);
  const own = { cookie, "x-proffer-key": key };
  expect(await act({ ...own, origin })).toBe(200);
  const foreign = [
    ...["evil.example", "127.0.0.1.evil.example", "evil.example@127.0.0.1"].map((host) => ({ host })),
    ...["http://evil.example", "http://127.0.0.1:1", "null"].map((other) => ({ origin: other })),
    { "sec-fetch-site": "same-site" },
  ];
  for (const more of foreign) expect([400, 403], JSON.stringify(more)).toContain(await act({ ...own, ...more }));
  expect(await statusOf(url, { host: "evil.example" })).toBe(403);

  await dashboard.restart();
  expect(dashboard.origin).toBe(origin);
  expect(await act(own)).toBe(200);
  expect(await statusOf(url)).toBe(401);

  const second = await w.proffer(["dashboard", "--no-open"]);
  expect(second).toMatchObject({ status: 0, stderr: expect.stringContaining("already") });
  const twice = await Promise.all([1, 2].map(() => statusOf(second.stdout.trim())));
  expect(twice.sort()).toEqual([200, 401]);
  expect((await dashboard.stop("SIGINT")).status).toBe(0);
});

test("bad flags and a store of another version are refused with the next step", async () => {
  const w = await world();
  const { port } = await serverOn(0, (response) => response.end());
  const refusals = [
    [["--port", "http"], /--port must be/],
    [["--port", "70000"], /--port must be/],
    [["--port", String(port)], /Another program listens.*\n.*another --port/],
    [["--host", "http://127.0.0.1:80"], /not a host name/],
    [["revoke"], /ID or --all/],
    [["revoke", "nobody"], /no device "nobody"/],
  ];
  for (const [args, said] of refusals)
    expect(await w.proffer(["dashboard", ...args])).toMatchObject({ status: 2, stderr: expect.stringMatching(said) });
  const store = `${w.data}/dashboard/devices.json`;
  w.write({ [store]: '{"version":2}' });
  expect((await w.proffer(["dashboard"])).stderr).toMatch(/newer proffer/);
  expect(w.read(store)).toBe('{"version":2}');
});

test.for(["namespace", "landlock"])("a run in the %s tier finds no secret in files or command lines", async (tier) => {
  const w = await world({ env: { PROFFER_SANDBOX: tier, PROFFER_LOG: "debug" } });
  const profile = `${w.home}/.config/chromium/Default/History`;
  w.write({ [`${w.dir}/bin/xdg-open`]: `#!/bin/sh\necho "$@" > ${w.dir}/opened\n`, [profile]: "visited-addresses" });
  chmodSync(`${w.dir}/bin/xdg-open`, 0o755);
  const child = w.start(["dashboard"], { env: { PATH: `${w.dir}/bin:${w.env.PATH}`, DISPLAY: ":none" } });
  const file = await until(() => w.exists(`${w.dir}/opened`) && w.read(`${w.dir}/opened`).trim());
  expect(file).toBe(`${w.data}/dashboard/open.html`);
  const url = new URL(child.output.stdout.trim());
  const opened = new URL(/url=([^"]+)/.exec(w.read(file))[1]);
  const { cookie, key } = await signIn(url);

  const store = `${w.data}/dashboard/devices.json`;
  const { results } = await w.run([
    bash(`cat ${file} ${store} ${profile} /proc/${child.pid}/cmdline; env; echo '{}' > ${store}`),
    bash(`node -e 'fetch("${url.origin}/api/").then(({ status }) => console.log("status", status))'`),
    done(),
  ]);
  expect(results[1]).toContain("status 401");
  const secrets = [url.searchParams.get("token"), cookie.split("=")[1], key];
  for (const secret of [...secrets, opened.searchParams.get("token"), "cookie_hash", "visited-addresses"])
    expect(results[0]).not.toContain(secret);
  for (const secret of secrets) expect(w.sh(`grep -rlsF ${secret} ${w.dir} || true`)).toBe("");
  expect(statSync(store).mode & 0o777).toBe(0o600);
  expect([await statusOf(opened), await statusOf(opened)]).toEqual([200, 401]);
});

test("an open tab gives nothing to a program that takes the port, and the dashboard then moves", async () => {
  const w = await world();
  const dashboard = await startDashboard(w);
  const page = await openPage(dashboard, "/devices");
  await page.getByText("This device").waitFor();
  expect(page.url()).toBe(`${dashboard.origin}/devices`);
  const { origin } = dashboard;
  await dashboard.stop();
  const { heard } = await serverOn(new URL(origin).port, (response) => response.end('{"proof":"00"}'));
  await page.getByText("The connection is lost").waitFor();
  await page.getByRole("link", { name: "Usage" }).click();
  const before = heard.length;
  await until(() => heard.length >= before + 2);
  for (const one of heard) {
    expect(one.url).toMatch(/^\/proof\?/);
    expect([one.cookie, one["x-proffer-key"]]).toEqual([undefined, undefined]);
  }
  await dashboard.start();
  expect(dashboard.origin).not.toBe(origin);
  expect(dashboard.child.output.stderr).toMatch(/Another program has port \d+\. Signed out: 1 device/);
  expect(await devicesOf(w)).toEqual([]);
  expect(await w.proffer(["dashboard", "--port", new URL(origin).port])).toMatchObject({ status: 2, stdout: "" });
});

test("a phone pairs once with a code, and is signed out when it is revoked", async () => {
  const w = await world();
  const dashboard = await startDashboard(w, { args: ["--host", "127.0.0.2"] });
  const [, origin, printed] = await until(() => /open (\S+)\/ .* code (\S+)/.exec(dashboard.child.output.stderr));
  const userAgent = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Version/18.0 Mobile/15E148 Safari/604.1";
  const phone = await openPage(dashboard, "/devices", { width: 390, signedIn: false, origin, userAgent });
  async function enter(code) {
    if (code) await phone.getByLabel("Pairing code").fill(code);
    await phone.getByRole("button", { name: "Pair this device" }).click();
  }
  await enter("AAAA-AAAA-AAAA");
  await phone.getByText("That code is wrong").waitFor();
  await expectAccessible(phone);
  await enter(` ${printed.toLowerCase().replaceAll("-", " ")} `);
  await heading(phone, "Devices").waitFor();
  const [device] = await devicesOf(w);
  expect(device.name).toBe("Safari on iPhone");
  const proofAt = async (base) => (await (await fetch(`${base}/proof?device=${device.id}&challenge=1`)).json()).proof;
  expect([await proofAt(origin), await proofAt(dashboard.origin)]).toEqual([expect.any(String), null]);

  await w.proffer(["dashboard", "revoke", device.id]);
  await enter(printed);
  await phone.getByText("That code is wrong").waitFor();

  const atDevices = dashboard.url.replace("/?", "/devices?");
  // The browser comes from a local file, as it does when the command opens it.
  const desk = await openPage(dashboard, "/", { colorScheme: "dark", signedIn: false });
  w.write({ [`${w.dir}/open.html`]: `<meta http-equiv="refresh" content="0;url=${atDevices}">` });
  await desk.goto(`file://${w.dir}/open.html`, { waitUntil: "commit" });
  await desk.getByText("This device").waitFor();
  // Signing in again replaces the device.
  await desk.goto(atDevices);
  await expect.poll(() => desk.getByRole("button", { name: /^Revoke/ }).count()).toBe(1);
  await desk.getByRole("button", { name: "Pair a device" }).click();
  const code = await desk.getByLabel("Pairing code").textContent();
  await expectAccessible(desk);
  await phone.goto(`${origin}/#pair=${code}`);
  await enter();
  await desk.getByRole("button", { name: /^Revoke Safari on iPhone/ }).click();
  await desk.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
  await heading(phone, "Sign in to proffer").waitFor();
  expect(await phone.evaluate(async () => (await fetch("/api/")).status)).toBe(401);

  const old = JSON.parse((await w.proffer(["dashboard", "pair", "--json"])).stdout);
  const store = `${w.data}/dashboard/devices.json`;
  w.write({ [store]: w.read(store).replace(old.expires, new Date(Date.now() - 1).toISOString()) });
  expect(await statusOf(`${origin}/?token=${old.code}`)).toBe(401);
});
