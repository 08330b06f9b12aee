// Checks that `npm run eval` runs the real pi beside proffer, and counts both alike.
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { runOffline } from "../support/offline.js";
import { folder } from "../support/pinned.js";
import { install } from "./peers.js";

beforeAll(() => {
  install();
});

test.each(["anthropic", "openai", "responses"])(
  "both agents are scored and counted over the %s format",
  async (api) => {
    const { output, results, patches, sizes } = await runOffline(
      join(import.meta.dirname, "eval-task.js"),
      folder,
      api,
    );
    const sum = (values) => values.reduce((total, value) => total + value);
    expect(results).toMatchObject([
      { agent: "proffer", solved: true, turns: 2, request_bytes: sum(sizes.slice(0, 2)) },
      { agent: "pi", solved: true, turns: 4, request_bytes: sum(sizes.slice(2)) },
    ]);
    // Neither agent's command saw the caller's variable.
    for (const patch of patches) expect(patch).toContain("+two\n");
    expect(output).toContain("turns: 0.50× in total");
  },
);
