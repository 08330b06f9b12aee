// Every fault of test/faults at every step.
//   npm run bench -- faults [PATTERN] [--jobs N] [--every N] [--fine] [--bin PATH] [--list]
// PATTERN is a regular expression for the ids of cases. `--every N` takes every Nth, and `--bin` sweeps another build.
// `--fine` makes a step of every call on a file, in runs too.
import { fork } from "node:child_process";
import { on, once } from "node:events";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { faults } from "../faults/faults.js";
import { operations } from "../faults/operations.js";
import { createRig } from "../faults/rig.js";
import { casesOf, runCase } from "../faults/sweep.js";
import { noDisks } from "../support/disk.js";
import { row } from "./measure.js";

const text = { type: "string" };
const options = { jobs: text, every: text, bin: text, fine: { type: "boolean" }, list: { type: "boolean" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [pattern = ""] = positionals;

async function withRig(action) {
  const rig = await createRig(values.bin);
  return action(rig).finally(rig.close);
}

async function listCases(rig) {
  const named = Object.keys(operations).filter(
    (name) => pattern.startsWith(`${name}/`) || pattern.startsWith(`^${name}/`),
  );
  const cases = [];
  for (const name of named.length > 0 ? named : Object.keys(operations))
    cases.push(...(await casesOf(rig, name, values)));
  return cases.filter(({ id }) => id.match(pattern)).filter((_, at) => at % Number(values.every ?? 1) === 0);
}

/** A job is a process with a rig of its own, which runs the cases that it is sent. */
async function serve(rig) {
  const messages = on(process, "message");
  process.send("ready");
  for await (const [one] of messages) {
    if (one === "end") return process.disconnect();
    process.send(
      await runCase(rig, one).then(
        (reached) => ({ reached }),
        ({ message }) => ({ reached: true, failure: message }),
      ),
    );
  }
}

async function runJob(queue) {
  const job = fork(import.meta.filename, process.argv.slice(2));
  await once(job, "message");
  for (let one = queue.shift(); one; one = queue.shift()) {
    job.send(one);
    Object.assign(one, ...(await once(job, "message")).slice(0, 1));
    if (one.failure) console.error(`FAILED ${one.id}: ${one.failure.trimEnd().replaceAll("\n", "\n    ")}`);
  }
  job.send("end");
  await once(job, "exit");
}

function report(cases, seconds) {
  const reached = cases.filter((one) => one.reached);
  const tally = (some) => `${some.length}, ${some.filter(({ failure }) => failure).length}`;
  const groupOf = ({ fault, step }) => `${faults[fault].kind}, ${step.phase}`;
  for (const group of [...new Set(reached.map(groupOf))].sort()) {
    row(`${group}: cases, failed`, tally(reached.filter((one) => groupOf(one) === group)));
  }
  row("all: cases, failed", tally(reached), "none failed");
  row("steps that did not come again", cases.length - reached.length);
  row("minutes", (seconds / 60).toFixed(1));
  const ruleOf = ({ failure }) => failure?.split("\n")[0];
  for (const rule of new Set(reached.flatMap((one) => ruleOf(one) ?? []))) {
    const broke = reached.filter((one) => ruleOf(one) === rule);
    console.log(`${broke.length} × ${rule}: npm run bench -- faults '^${broke[0].id}$'`);
    process.exitCode = 1;
  }
}

if (noDisks) throw new Error(`The sweep cannot run: ${noDisks}.`);
if (process.send) await withRig(serve);
else {
  const cases = await withRig(listCases);
  if (cases.length === 0) throw new Error(`No case matches ${pattern}. Run it with --list to see their ids.`);
  if (values.list) for (const { id, step } of cases) console.log(id, step.phase);
  else {
    const queue = [...cases];
    const jobs = Math.min(cases.length, Number(values.jobs ?? availableParallelism()));
    await Promise.all(Array.from({ length: jobs }, () => runJob(queue)));
    report(cases, process.uptime());
  }
}
