import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { bash, done, world } from "../support/index.js";
import { linuxTiers } from "./settings.js";

test.each(linuxTiers)("a file that the caller has left open is closed in the %s tier", async (tier) => {
  const w = await world({ env: { PROFFER_SANDBOX: tier } });
  const outside = join(w.home, "lock");
  w.gateway.script = [bash("for fd in 9 40 200; do echo $fd >&$fd; done"), done()];
  const script = 'exec 9>>"$0" 40>>"$0" 200>>"$0"; exec "$@" </dev/null';
  await promisify(execFile)("bash", ["-c", script, outside, process.execPath, w.bin, "-p", "Do the task"], {
    cwd: w.repo,
    env: w.env,
  });
  expect(w.read(outside)).toBe("");
});
