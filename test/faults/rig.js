// A world whose repository and data folder are each on a disk, and in which the command can be stopped at a step.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { buildSync } from "esbuild";
import { createDisk } from "../support/disk.js";
import { createWorld, projectRoot, until } from "../support/world.js";
import { shapeOf } from "./states.js";

const preload = join(import.meta.dirname, "preload.cjs");
const hangMs = 60_000;

// The benchmark runs in plain Node, which cannot import TypeScript.
const bundling = {
  entryPoints: [join(projectRoot, "src/base/mount.ts")],
  bundle: true,
  platform: "node",
  format: "esm",
};
const [{ contents }] = buildSync({ ...bundling, write: false }).outputFiles;
const { mountIdOf } = await import(`data:text/javascript;base64,${Buffer.from(contents).toString("base64")}`);

/** A copy of a disk is another mount, on which proffer would trust no worktree. This marks them as made on the copy. */
function hideRemount({ folder }) {
  const inside = (path) => (fs.existsSync(path) ? fs.readdirSync(path).map((name) => join(path, name)) : []);
  const slots = [join(folder, "workspace/runs"), ...inside(join(folder, "workspace/pool"))].flatMap(inside);
  for (const mark of slots.map((slot) => join(slot, "mount")).filter(fs.existsSync)) {
    fs.writeFileSync(mark, mountIdOf(folder), { flush: true });
  }
}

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
  const recovered = new Set();
  const unmount = () => {
    const { repo, data } = rig.disks;
    rig.disks = {};
    try {
      repo?.close();
    } finally {
      data?.close();
    }
  };
  const rig = {
    world,
    disks: {},
    /** Set once the power has been cut. */
    boot: undefined,
    recoveries: 0,

    /**
     * Mounts new copies of the disks as `prepare` leaves them. It runs only once, and its result is returned. If that
     * has `rebooted`, the command finds that the disks were mounted again.
     */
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
      if (!facts.rebooted) hideRemount(rig.disks.data);
      return facts;
    },

    /**
     * Most faults leave the disks as some other fault did. This runs `recover`, unless it has passed before with the
     * same `expectations` on disks of the same shape.
     */
    async oncePerState(expectations, recover) {
      const state = JSON.stringify([expectations, Boolean(rig.boot), places.map((place) => shapeOf(world[place]))]);
      if (recovered.has(state)) return;
      rig.recoveries++;
      await recover();
      recovered.add(state);
    },

    cutPower(options) {
      for (const place of places) rig.disks[place].cutPower(options);
      rig.boot = { id: randomUUID(), at: Date.now() };
    },

    /**
     * Runs the command, with the model's `replies`. At the step `stopAt` it waits for `onStep`, and a program that
     * starts there runs inside the shell `script`. With `stopAt` "all", it waits at every step. Besides those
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
        if (stopAt === step || stopAt === "all") pending.push((async () => onStep(step, running))());
        return Promise.allSettled(pending);
      };
      const channel = child.stdio[3];
      createInterface({ input: channel })
        .on("error", () => {})
        .on("line", (step) => reach(step).then(() => channel.write("\n")));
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
      try {
        unmount();
      } finally {
        await world.close();
      }
    },
  };
  return rig;
}
