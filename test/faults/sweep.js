// A case is one fault at one step of one operation. Its id, such as `pooled-run/cut/git-update-ref.2`, replays it.
import { createHash } from "node:crypto";
import { faults } from "./faults.js";
import { operations } from "./operations.js";
import { stampOf } from "./states.js";

/** Does the operation without a fault, to learn its steps and what it writes between them. */
async function stepsOf(rig, { prepare, args, replies = [], phase, isStep }, fine) {
  await rig.restore(prepare);
  const steps = [];
  let last = {};
  let turn = 0;
  const onStep = (name) => {
    if (!fine && isStep && !isStep(name)) return;
    const disks = Object.entries(rig.disks);
    const now = Object.fromEntries(disks.map(([place, { folder }]) => [place, stampOf(folder)]));
    now.images = disks.map(([, disk]) => disk.writes()).join();
    const written = Object.keys(rig.disks).filter((place) => now[place] !== last[place]);
    if (name.startsWith("turn.")) turn++;
    // The worktree is still being filled during the first turn, so the snapshot lasts until the second.
    const part = turn < 2 ? "snapshot" : turn < replies.length || name.startsWith("turn.") ? "work" : "delivery";
    steps.push({ name, index: steps.length, phase: phase ?? part, written, synced: now.images !== last.images });
    last = now;
  };
  const ran = await rig.proffer(args, { replies, stopAt: "all", onStep });
  if (ran.status !== 0) throw new Error(`\`proffer ${args.join(" ")}\` fails without a fault:\n${ran.stderr}`);
  return steps;
}

/** With `fine`, the steps that the operation passes over are included. */
export async function casesOf(rig, operation, { fine = false } = {}) {
  const { faults: names, meets = () => true } = operations[operation];
  const steps = await stepsOf(rig, operations[operation], fine);
  return names.flatMap((fault) =>
    steps
      .filter((step) => faults[fault].at(step) && meets(fault, step))
      .flatMap((step) =>
        (faults[fault].rooms?.(step) ?? [0]).map((room) => {
          return { id: `${operation}/${fault}/${step.name}${room ? `/${room}` : ""}`, operation, fault, step, room };
        }),
      ),
  );
}

/** The order depends on ids alone, so a new step moves no other case. */
export function shuffled(cases, seed) {
  const rank = ({ id }) => createHash("sha1").update(`${seed} ${id}`).digest("hex");
  return cases.toSorted((one, other) => rank(one).localeCompare(rank(other)));
}

/** Draws one case for each operation and fault. */
export const sampleOf = (cases, seed) => [
  ...new Map(shuffled(cases, seed).map((one) => [`${one.operation}/${one.fault}`, one])).values(),
];

/** Throws if a check fails. Returns whether the step was reached, as some depend on timing. */
export async function runCase(rig, { operation, fault, step, room }) {
  const { prepare, args, replies, check } = operations[operation];
  const { cause, script } = faults[fault];
  const facts = await rig.restore(prepare);
  let reached = false;
  const onStep = (_, running) => {
    reached = true;
    return cause(rig, running, room);
  };
  const ran = await rig.proffer(args, { replies, stopAt: step.name, script, onStep });
  for (const disk of Object.values(rig.disks)) disk.free();
  try {
    await check(rig, ran, facts, step);
  } catch (error) {
    error.message += `\n--- The interrupted command ended with ${ran.status}:\n${ran.stderr}`;
    error.message += `\n--- Its calls gave:\n${ran.results.slice(1).join("\n").slice(0, 2000)}`;
    throw error;
  }
  return reached;
}
