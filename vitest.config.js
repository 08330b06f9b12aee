import { defineConfig } from "vitest/config";
import { SkipSummary } from "./test/support/skip-summary.js";

export default defineConfig({
  test: {
    include: ["test/**/*.test.js"],
    exclude: [
      "test/live/**",
      "test/peers/**",
      "test/agents/**",
      "test/install/**",
      "test/ecosystem/**",
      "test/forge-real/**",
      "test/dashboard/**",
    ],
    reporters: ["default", new SkipSummary()],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxWorkers: "100%",
  },
});
