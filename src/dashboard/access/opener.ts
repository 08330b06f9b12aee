import { spawn } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../../base/programs.ts";
import type { Devices } from "./devices.ts";

/**
 * Opens the dashboard in the user's browser. A run may see the command lines of other processes, so the browser is
 * given only the name of a file that is hidden from runs, and that file leads on with a one-time code.
 */
export async function openInBrowser(origin: string, devices: Devices, env: Env): Promise<void> {
  const isMac = process.platform === "darwin";
  // Without a desktop, xdg-open would start a text browser.
  if (!isMac && !env.DISPLAY && !env.WAYLAND_DISPLAY && !env.BROWSER) return;
  const address = `${origin}/?token=${(await devices.newCode()).code}`;
  const file = join(devices.folder, "open.html");
  rmSync(file, { force: true });
  const page = `<!doctype html><meta http-equiv="refresh" content="0;url=${address}"><a href="${address}">Open proffer</a>\n`;
  writeFileSync(file, page, { mode: 0o600 });
  // If there is no opener, the printed address is still there.
  spawn(isMac ? "open" : "xdg-open", [file], { env, detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
