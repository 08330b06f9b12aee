import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/peers/*.test.js"], testTimeout: 90_000, hookTimeout: 600_000, maxConcurrency: 2 },
});
