// Runs many of the sequences of test/session/sequences.test.js, and counts what happened in them.
//   --count N, --seed N   how many, and the seed of the first; each further one takes the next seed
//   --length N            how many steps each has
//   --jobs N              how many run at once
//   --steps "A; B"        replays one sequence instead
//   --bin FILE            tests another installation's command
//   --without A,B         leaves out these actions
//   --no-shrink           prints failures as they were drawn
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { describeFailure, kindOf, runSequence, shrink, usualLength } from "../session/sequences/runner.js";
import { row } from "./measure.js";

const text = (value) => ({ type: "string", default: String(value) });
const { values } = parseArgs({
  options: {
    count: text(1000),
    seed: text(1000),
    length: text(usualLength),
    jobs: text(availableParallelism()),
    steps: { type: "string" },
    bin: { type: "string" },
    without: text(""),
    "no-shrink": { type: "boolean" },
  },
});
const { bin } = values;
const length = Number(values.length);
const steps = values.steps?.split(";");
const seeds = Array.from({ length: steps ? 1 : Number(values.count) }, (_, at) => Number(values.seed) + at);
const counts = {};
const kinds = new Set();
let [finished, failures] = [0, 0];

async function work(queue) {
  for (const seed of queue) {
    const run = await runSequence({ seed, length, steps, bin, without: values.without.split(",") });
    for (const outcome of run.outcomes) counts[outcome] = (counts[outcome] ?? 0) + 1;
    if (++finished % 100 === 0) console.log(`${finished} sequences, ${failures} failed`);
    if (!run.error) continue;
    failures++;
    // Shrinking costs a run for each step, so only the first failure of each check gets it.
    const shrinks = !values["no-shrink"] && !kinds.has(kindOf(run.error));
    kinds.add(kindOf(run.error));
    console.log(`${steps ? "" : `Seed ${seed}: `}${describeFailure(shrinks ? await shrink(run, bin) : run)}\n`);
  }
}

const queue = seeds.values();
await Promise.all(Array.from({ length: Number(values.jobs) }, () => work(queue)));
for (const name of Object.keys(counts).sort()) row(name, counts[name]);
row("sequences, failures", `${finished}, ${failures}`, `${seeds.length}, 0`);
process.exitCode = failures > 0 ? 1 : 0;
