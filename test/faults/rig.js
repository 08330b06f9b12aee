// A world whose repository and data folder are each on a disk, and in which the command can be stopped at a step.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { createDisk } from "../support/disk.js";
import { createWorld, until } from "../support/world.js";

const preload = join(import.meta.dirname, "preload.cjs");
const hangMs = 60_000;

function readProc(path) {
  try {
    return fs.readFileSync(`/proc/${path}`, "latin1");
  } catch {
    return "";
  }
}

function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended already.
  }
}

/** Stops a process and all that descend from it, and returns their ids. */
function freeze(pid) {
  signal(pid, "SIGSTOP");
  return [pid, ...readProc(`${pid}/task/${pid}/children`).split(" ").filter(Boolean).map(Number).flatMap(freeze)];
}

async function killAll(pid) {
  const pids = freeze(pid);
  for (const one of pids) signal(one, "SIGKILL");
  await until(() => pids.every((one) => !/\) [^ZX] /.test(readProc(`${one}/stat`))));
}

/** `bin` is another installation's command. */
export async function createRig(bin) {
  const world = await createWorld({ files: null, bin });
  const places = ["repo", "data"];
  const saved = new Map();
  const unmount = () => {
    for (const place of places) rig.disks[place]?.close();
    rig.disks = {};
  };
  const rig = {
    world,
    disks: {},
    /** Set once the power has been cut. */
    boot: undefined,

    /** Mounts new copies of the disks as `prepare` leaves them. It runs only once, and its result is returned. */
    async restore(prepare) {
      unmount();
      rig.boot = undefined;
      if (!saved.has(prepare)) {
        for (const place of places) rig.disks[place] = createDisk(world[place], { megabytes: 48, inodes: 3072 });
        const facts = await prepare(rig);
        const images = Object.fromEntries(places.map((place) => [place, join(world.dir, `${place}-${saved.size}`)]));
        for (const place of places) rig.disks[place].save(images[place]);
        saved.set(prepare, { facts, images });
        unmount();
      }
      const { facts, images } = saved.get(prepare);
      for (const place of places) rig.disks[place] = createDisk(world[place], { from: images[place] });
      return facts;
    },

    cutPower(options) {
      for (const place of places) rig.disks[place].cutPower(options);
      rig.boot = { id: randomUUID(), at: Date.now() };
    },

    /**
     * Runs the command, with the model's `replies`. At the step `stopAt` it waits for `onStep`, and a program that
     * starts there runs inside the shell `script`. With `stopAt` "none", `onStep` hears of every step. Besides those
     * of the preload, each request to the model is a step, and so is the moment after the exit.
     */
    async proffer(args, { replies = [], stopAt, script, onStep } = {}) {
      const env = { ...world.env, FAULT_PLAN: JSON.stringify({ stopAt, script, boot: rig.boot }) };
      const options = { cwd: world.repo, env, detached: true, stdio: ["ignore", "pipe", "pipe", "pipe"] };
      const child = spawn(process.execPath, ["--require", preload, world.bin, ...args], options);
      const running = {
        pid: child.pid,
        killAll: async () => child.exitCode === null && (await killAll(child.pid)),
      };
      const pending = [];
      const reach = (step) => {
        if (stopAt === step || stopAt === "none") pending.push((async () => onStep(step, running))());
        return Promise.allSettled(pending);
      };
      const channel = child.stdio[3];
      createInterface({ input: channel })
        .on("error", () => {})
        .on("line", (step) => reach(step).then(() => step === stopAt && channel.write("\n")));
      channel.on("error", () => {});

      let turns = 0;
      let results = [];
      world.gateway.requests.length = world.gateway.rejections.length = 0;
      world.gateway.script = async (request) => {
        const turn = ++turns;
        results = turn === 1 ? [] : request.results.slice(1 - turn);
        await reach(`turn.${turn}`);
        return replies[Math.min(turn, replies.length) - 1];
      };
      let hung = false;
      const timer = setTimeout(() => {
        hung = true;
        running.killAll();
      }, hangMs);
      const [stdout, stderr, status] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        new Promise((resolve) => child.on("close", (code, name) => resolve(code ?? name))),
      ]);
      clearTimeout(timer);
      await reach("exit");
      await Promise.all(pending);
      if (hung) throw new Error(`\`proffer ${args.join(" ")}\` hangs\n${stderr}`);
      return { status, stdout, stderr, output: stdout + stderr, results };
    },

    async close() {
      unmount();
      await world.close();
    },
  };
  return rig;
}
