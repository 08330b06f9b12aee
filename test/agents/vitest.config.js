import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/agents/*.test.js"], testTimeout: 240_000, maxWorkers: 2, reporters: ["verbose"] },
});
