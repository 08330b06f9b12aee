import { join } from "node:path";
import { expect, test } from "vitest";
import { profileNames as builtIn, profiles } from "../../src/model/profiles.ts";
import { profileNames } from "../support/gateway.js";
import { hasOwnNetwork } from "../support/machine.js";
import { runOffline } from "../support/offline.js";
import { runScenario } from "./scenario.js";

test("the gateway plays every built-in provider", () => {
  expect(profileNames).toEqual(builtIn);
});

for (const profile of builtIn) {
  // A cloud's SDK may look for credentials on the network, so it gets none but loopback.
  const { cloud } = profiles[profile];
  test.skipIf(cloud && !hasOwnNetwork)(`a long, interrupted task ends in a proposal under ${profile}`, async () => {
    const seen = await (cloud ? runOffline(join(import.meta.dirname, "scenario.js"), profile) : runScenario(profile));
    expect(seen.shrinks).toBeGreaterThanOrEqual(2);
    expect(seen.overflows).toBeLessThanOrEqual(3);
  });
}

test("it does so too with a Gemini model on OpenRouter, which must get its reasoning back after a shrink", async () => {
  const seen = await runScenario("openrouter", { model: "google/gemini-3.8-flash" });
  expect(seen.shrinks).toBeGreaterThanOrEqual(2);
});
