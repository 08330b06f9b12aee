// Checks the scripted gateway: agents that work with the real vendors must not be rejected by its profiles.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { runOffline } from "../support/offline.js";
import { install, peers } from "./peers.js";

/** What a peer must have sent back, so that the profile's check of it did run. */
const replayed = {
  anthropic: '"signature"',
  bedrock: '"signature"',
  openai: '"encrypted_content"',
  azure: '"encrypted_content"',
  openrouter: '"reasoning_details"',
  deepseek: '"reasoning_content"',
  kimi: '"reasoning_content"',
};

let commands;
beforeAll(() => {
  commands = install();
});

describe.each(Object.keys(peers))("%s", (name) => {
  test.concurrent.each(Object.keys(peers[name].profiles))("finishes a task under the profile %s", async (profile) => {
    const run = await runOffline(join(import.meta.dirname, "task.js"), commands, name, profile);
    expect(run.rejections).toEqual([]);
    expect(run.failure).toBeNull();
    expect(run.stdout).toContain("Both lines are written.");
    expect(run.written).toBe("first\nsecond\n");
    expect(run.results).toEqual([expect.stringMatching(/^42$/m), expect.stringMatching(/^53$/m)]);
    if (replayed[profile]) expect(run.raw).toContain(replayed[profile]);
  });
});
