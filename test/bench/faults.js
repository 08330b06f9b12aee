// Every fault of test/faults at every step, in a shuffled order, so that a part of the sweep is a fair sample.
//   npm run bench -- faults [PATTERN] [OPTION…]
//   PATTERN          a regular expression for the ids of cases; begin it with `^OPERATION/` to prepare only that one
//   --list           prints the ids
//   --jobs N         how many cases run at once
//   --sample SEED    draws one case for each operation and fault, as `npm test` does with the seed 1
//   --log FILE       notes each outcome there, and does not repeat the cases that it has as passed
//   --bin FILE       sweeps another installation's command
//   --fine           makes a step of every call on a file, in runs too
import { fork } from "node:child_process";
import { on, once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { faults } from "../faults/faults.js";
import { operations } from "../faults/operations.js";
import { createRig } from "../faults/rig.js";
import { casesOf, runCase, sampleOf, shuffled } from "../faults/sweep.js";
import { noDisks } from "../support/disk.js";
import { row } from "./measure.js";

const text = { type: "string" };
const options = {
  jobs: text,
  sample: text,
  log: text,
  bin: text,
  fine: { type: "boolean" },
  list: { type: "boolean" },
};
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [pattern = ""] = positionals;

async function withRig(action) {
  const rig = await createRig(values.bin);
  return action(rig).finally(rig.close);
}

async function listCases(rig) {
  const start = pattern.match(/^\^([^/]+)\//)?.[1];
  const named = Object.keys(operations).filter((name) => !start || name.match(`^${start}$`));
  const cases = [];
  for (const name of named) cases.push(...(await casesOf(rig, name, values)));
  const matching = cases.filter(({ id }) => id.match(pattern));
  return values.sample ? sampleOf(matching, values.sample) : matching;
}

async function outcomeOf(rig, one) {
  const { recoveries } = rig;
  const outcome = await runCase(rig, one).then(
    (reached) => ({ reached }),
    ({ message }) => ({ reached: true, failure: message }),
  );
  return { ...outcome, recovered: rig.recoveries > recoveries };
}

/** A job is a process with a rig of its own, which runs the cases that it is sent. */
async function serve(rig) {
  const messages = on(process, "message");
  process.send("ready");
  for await (const [one] of messages) {
    if (one === "end") return process.disconnect();
    process.send(await outcomeOf(rig, one));
  }
}

async function workThrough(queue, run) {
  for (let one = queue.shift(); one; one = queue.shift()) {
    const outcome = await run(one);
    Object.assign(one, outcome);
    if (values.log) appendFileSync(values.log, `${JSON.stringify({ id: one.id, ...outcome })}\n`);
    if (one.failure) console.error(`FAILED ${one.id}: ${one.failure.trimEnd().replaceAll("\n", "\n    ")}`);
  }
}

async function runJob(queue) {
  const job = fork(import.meta.filename, process.argv.slice(2));
  await once(job, "message");
  await workThrough(queue, async (one) => {
    job.send(one);
    return (await once(job, "message"))[0];
  });
  job.send("end");
  await once(job, "exit");
}

/** Gives the cases that passed earlier their outcomes, and returns the others. */
function withoutPassed(cases) {
  const lines = values.log && existsSync(values.log) ? readFileSync(values.log, "utf8").match(/.+/g) : null;
  const earlier = new Map(lines?.map((line) => JSON.parse(line)).map((outcome) => [outcome.id, outcome]));
  for (const one of cases) if (!earlier.get(one.id)?.failure) Object.assign(one, earlier.get(one.id));
  return cases.filter(({ reached }) => reached === undefined);
}

function report(cases, seconds) {
  const reached = cases.filter((one) => one.reached);
  const tally = (some) => `${some.length}, ${some.filter(({ failure }) => failure).length}`;
  const groupOf = ({ fault, step }) => `${faults[fault].kind}, ${step.phase}`;
  for (const group of [...new Set(reached.map(groupOf))].sort()) {
    row(`${group}: cases, failed`, tally(reached.filter((one) => groupOf(one) === group)));
  }
  row("all: cases, failed", tally(reached), "none failed");
  row("recoveries from a state not seen before", cases.filter(({ recovered }) => recovered).length);
  row("steps that did not come again", cases.length - reached.length);
  row("minutes", (seconds / 60).toFixed(1));
  const ruleOf = ({ failure }) => failure?.split("\n")[0];
  for (const rule of new Set(reached.flatMap((one) => ruleOf(one) ?? []))) {
    const broke = reached.filter((one) => ruleOf(one) === rule);
    console.log(`${broke.length} × ${rule}: npm run bench -- faults '^${broke[0].id}$'`);
    process.exitCode = 1;
  }
}

async function sweep(rig) {
  const cases = await listCases(rig);
  if (cases.length === 0) throw new Error(`No case matches ${pattern}. Run it with --list to see their ids.`);
  if (values.list) return console.log(cases.map(({ id, step }) => `${id} ${step.phase}`).join("\n"));
  const queue = withoutPassed(shuffled(cases, 0));
  console.error(`${queue.length} of ${cases.length} cases are to be run.`);
  const jobs = Math.min(queue.length, Number(values.jobs ?? availableParallelism()));
  if (jobs === 1) await workThrough(queue, (one) => outcomeOf(rig, one));
  else await Promise.all(Array.from({ length: jobs }, () => runJob(queue)));
  report(cases, process.uptime());
}

if (noDisks) throw new Error(`To run the sweep, ${noDisks}.`);
await withRig(process.send ? serve : sweep);
