// A seeded sample of the sweep that `npm run bench -- faults` runs whole. Each case's id replays it there.
import { expect, test } from "vitest";
import { noDisks } from "../support/disk.js";
import { createRig } from "./rig.js";
import { casesOf, runCase, sampleOf } from "./sweep.js";

const seed = 1;

test.for(["pooled-run", "rescue", "apply", "commit", "undo"])(
  "the promises hold when each fault strikes once in: %s",
  { timeout: 600_000 },
  async (operation, context) => {
    context.skip(Boolean(noDisks), noDisks);
    const rig = await createRig();
    context.onTestFinished(rig.close);
    const sample = sampleOf(await casesOf(rig, operation), seed);
    const outcomes = [];
    for (const one of sample) outcomes.push(await runCase(rig, one).catch(({ message }) => `${one.id}: ${message}`));
    expect(outcomes.filter((outcome) => typeof outcome === "string")).toEqual([]);
    // A step that depends on timing may not come again.
    expect(outcomes.filter(Boolean).length).toBeGreaterThan(sample.length / 2);
  },
);
