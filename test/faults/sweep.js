// A case is one fault at one step of one operation. Its id, such as `pooled-run/cut/git-update-ref.2`, replays it.
import { faults } from "./faults.js";
import { operations } from "./operations.js";

/** Does the operation without a fault, to learn its steps. The checks must pass then too. */
async function stepsOf(rig, { prepare, args, replies, phase, check, steps: choose }, fine) {
  const facts = await rig.restore(prepare);
  const names = [];
  const ran = await rig.proffer(args, { replies, stopAt: "none", onStep: (name) => names.push(name) });
  if (ran.status !== 0) throw new Error(`\`proffer ${args.join(" ")}\` fails without a fault:\n${ran.stderr}`);
  await check(rig, ran, facts, { index: 1 });
  // The worktree is still being filled during the first turn, so the snapshot lasts until the second.
  const [work, delivery] = [2, replies?.length].map((turn) => names.indexOf(`turn.${turn}`));
  const phaseAt = (index) => phase ?? (index < work ? "snapshot" : index <= delivery ? "work" : "delivery");
  const steps = names.map((name, index) => ({ name, previous: names[index - 1], phase: phaseAt(index) }));
  const chosen = choose?.(steps) ?? steps;
  // The index varies a case, so a step has the same one with and without `fine`.
  const indexOf = (step, at) => (chosen.includes(step) ? chosen.indexOf(step) : at);
  return (fine ? steps : chosen).map((step, at) => ({ ...step, index: indexOf(step, at) }));
}

/** With `fine`, the steps that the operation passes over are included. */
export async function casesOf(rig, operation, { fine = false } = {}) {
  const steps = await stepsOf(rig, operations[operation], fine);
  return operations[operation].faults.flatMap((fault) =>
    steps
      .filter(faults[fault].at)
      .map((step) => ({ id: `${operation}/${fault}/${step.name}`, operation, fault, step })),
  );
}

/** Throws if a check fails. Returns whether the step was reached, as some depend on timing. */
export async function runCase(rig, { operation, fault, step }) {
  const { prepare, args, replies, check } = operations[operation];
  const { cause, script } = faults[fault];
  const facts = await rig.restore(prepare);
  let reached = false;
  const onStep = (_, running) => {
    reached = true;
    return cause(rig, running, step);
  };
  const ran = await rig.proffer(args, { replies, stopAt: step.name, script, onStep });
  for (const disk of Object.values(rig.disks)) disk.free();
  try {
    await check(rig, ran, facts, step);
  } catch (error) {
    error.message += `\n--- The interrupted command ended with ${ran.status}:\n${ran.stderr}`;
    throw error;
  }
  return reached;
}
