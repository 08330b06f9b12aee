import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { bash, done, world } from "../support/index.js";
import { skipUnless } from "../support/machine.js";

test("a failed write to stdout is an error and loses no work, and a reader that has left is none", async () => {
  skipUnless(existsSync("/dev/full"), "use a system that has /dev/full");
  const w = await world();
  // The gateway lives in this process, so the shell must not block it.
  w.write({
    "../shell.cjs":
      'process.exit(require("node:child_process").spawnSync("bash", ["-c", process.argv[2]], { stdio: "inherit" }).status);',
  });
  const proffer = `'${process.execPath}' '${w.bin}'`;
  w.bin = w.path("../shell.cjs");
  const failed = { status: 3, stderr: expect.stringContaining("Cannot write to stdout: ENOSPC") };

  w.gateway.script = [bash("seq 100000 > a.txt"), done()];
  expect(await w.proffer([`${proffer} -p Edit --diff >/dev/full`])).toMatchObject(failed);
  expect(w.proposals()).toHaveLength(1);
  const show = `${proffer} agent proposals show last`;
  expect(await w.proffer([`${show} >/dev/full`])).toMatchObject(failed);
  expect(await w.proffer([`set -o pipefail; ${show} | head -c 1`])).toMatchObject({ status: 0, stderr: "" });
});
