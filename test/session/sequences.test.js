// Random sequences of actions on one session, each compared after every step with the model in sequences/.
// SEQUENCES_SEED and SEQUENCES_COUNT choose others. `npm run bench -- sequences` runs thousands, and replays one.
import { expect, test } from "vitest";
import { actions } from "./sequences/actions.js";
import { describeFailure, runSequence, shrink } from "./sequences/runner.js";

const { SEQUENCES_SEED: firstSeed = 1, SEQUENCES_COUNT: count = 24 } = process.env;
const seeds = Array.from({ length: Number(count) }, (_, at) => Number(firstSeed) + at);
/** Leaves time to shrink a failure. */
const timeout = 600_000;

async function expectToHold(options) {
  const run = await runSequence(options);
  if (run.error) throw new Error(describeFailure(await shrink(run)), { cause: run.error });
  return run;
}

test.for(seeds)("the sequence of seed %i", { timeout }, async (seed) => {
  const { steps } = await expectToHold({ seed });
  expect(steps.length).toBeGreaterThan(10);
});

/** Sequences that once failed, and others that make sure that each action runs whatever the seeds draw. */
const fixed = [
  "serve; prompt c0; prompt d0; apply; rewind 1; prompt a1; leave; prompt b1; apply",
  "prompt c0; prompt d0; apply; rewindInUi 1; question",
  "verify withoutC; prompt c0; question; changeModel; prompt c- a0; verify none; interruptedPrompt b0; kill; question",
  "serve; prompt a0 b0; userEdit a0 b2; userCommit; sync; killedPrompt d0; gc; fork; drop; question",
  "prompt a-; serve; killedPrompt c0; gc; drop; question",
  "prompt c0; prompt c1; prompt d0; applyEarlier 0; dropEarlier; question; apply",
  "prompt b0; serve; prompt b2 c0; applyEarlier 0; prompt a0 b2; rewind 0; question; leave; prompt c0",
  "prompt d0; serve; drop; kill; question",
  "serve; prompt a0 c0; applyAndUndo; prompt d0; applyPart 1; prompt b1; rewind 1; applyAndCommit",
  "prompt a0 b0; userEdit a0 b2; resolve; applyAndCommit; question",
  "backgroundDelegation a0 +a2 +c0; serve; backgroundDelegation b0 +b0 +d0 wait; apply; rewind 1; question",
  "serve; prompt c0; interruptedDelegation a0 +c1 +a-; leave; backgroundDelegation d0 +c- wait; apply",
].map((sequence) => sequence.split("; "));

test.for(fixed.map((steps) => [steps.join("; "), steps]))("%s", { timeout }, async ([, steps]) => {
  expect((await expectToHold({ steps })).steps).toEqual(steps);
});

test("the fixed sequences use every action", () => {
  const used = new Set(fixed.flat().map((step) => step.split(" ")[0]));
  expect([...used].sort()).toEqual(Object.keys(actions).sort());
});
