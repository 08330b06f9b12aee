// Starts `proffer dashboard` in a world, and a browser for it. It needs no test runner.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { until } from "./world.js";

export async function launchBrowser() {
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
}

/** Opens an address with a secret as a program would, and gives the cookie and the key. */
export async function signIn(url) {
  const response = await fetch(url);
  const key = /name="proffer-key" content="([^"]*)"/.exec(await response.text())?.[1];
  return { cookie: response.headers.getSetCookie()[0]?.split(";")[0], key };
}

/** Ends the sessions that are running in a world, since they outlive the dashboard. */
export async function quitSessions(world) {
  const folder = join(world.data, "sockets");
  const names = world.exists(folder) ? readdirSync(folder).filter((name) => name.endsWith(".sock")) : [];
  for (const name of names) await world.proffer(["agent", "quit", name.replace(".sock", "")]);
}

/** `options` are those of `world.start`. */
export async function launchDashboard(world, { args = [], ...options } = {}) {
  let credentials;
  const dashboard = {
    async start() {
      const child = world.start(["dashboard", "--no-open", ...args], options);
      const url = await until(() => {
        if (child.exitCode) throw new Error(child.output.stderr);
        return /^(http\S+)\n/.exec(child.output.stdout)?.[1];
      });
      Object.assign(dashboard, { child, url, origin: new URL(url).origin });
    },
    async stop(signal = "SIGKILL") {
      dashboard.child.kill(signal);
      return dashboard.child.finished;
    },
    async restart() {
      await dashboard.stop();
      await dashboard.start();
    },
    /** Gives the response to a request that is signed in. It is a POST if it has a body. */
    async fetch(path, body, method = body === undefined ? "GET" : "POST") {
      credentials ??= signIn(dashboard.url);
      const { cookie, key } = await credentials;
      const headers = { cookie, "x-proffer-key": key };
      return fetch(dashboard.origin + path, { method, headers, body: JSON.stringify(body) });
    },
    async signOut() {
      await dashboard.api("/api/devices/replaced", { key: (await credentials).key });
      credentials = undefined;
    },
    /** Gives the answer's JSON. A failure throws an error that has the `status` and the `hint`. */
    async api(path, body, method) {
      const response = await dashboard.fetch(path, body, method);
      const answer = await response.json();
      if (response.ok) return answer;
      throw Object.assign(new Error(answer.error), { status: response.status, hint: answer.hint });
    },
  };
  await dashboard.start();
  return dashboard;
}
