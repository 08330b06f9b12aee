import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/dashboard/**/*.test.js"],
    testTimeout: 180_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000 } },
    // Each file has a browser of its own.
    maxWorkers: 2,
  },
});
