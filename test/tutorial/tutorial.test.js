import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { world } from "../support/index.js";
import { followTutorial } from "./follow.js";

test("the tutorial's commands print what the page shows, and end in its commit", async () => {
  const { bin, dir } = await world({ files: null });
  symlinkSync(bin, join(dir, "proffer"));
  await followTutorial(dir);
});
