import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openPipe } from "../../src/tools/shell/pipe.ts";
import { until, world } from "../support/index.js";

test.each([false, true])(
  "a pipe (polled: %s) takes large writes, and never blocks a background job",
  async (polled) => {
    const { dir } = await world({ files: null });
    let bytes = 0;
    const count = (chunk) => {
      bytes += chunk.length;
    };
    const pipe = openPipe(join(dir, "fifo"), count, polled);
    const large = "head -c 3000000 /dev/zero";
    const script = `${large}; sleep 0.1; echo end; (until test -e go; do sleep 0.05; done; ${large} && touch done) &`;
    await once(spawn("sh", ["-c", script], { cwd: dir, stdio: ["ignore", pipe.writeEnd, pipe.writeEnd] }), "exit");
    closeSync(pipe.writeEnd);
    pipe.finish();
    spawn("touch", [join(dir, "go")]);
    await until(() => existsSync(join(dir, "done")));
    expect(bytes).toBe(3_000_004);
  },
);
