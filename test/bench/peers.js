// proffer, with sandbox and self-check, beside pi, Claude Code and Codex: the same 21-turn task, interleaved. Linux only.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { offline } from "../support/offline.js";
import { folder } from "../support/pinned.js";
import { createWorld } from "../support/world.js";
import { contestants, install, instantGateway, prefixOf } from "./contestants.js";
import { bareNodeMs, diskMiB, expectStatus, median, peakMiB, row } from "./measure.js";

if (process.argv[2] !== "--offline") {
  install();
  const [program, args, options] = offline(import.meta.filename, ["--offline"], { PROFFER_PEERS_FOLDER: folder });
  process.exit(spawnSync(program, args, { ...options, stdio: "inherit" }).status ?? 1);
}

const rounds = 15;
const commands = Array.from(
  { length: 20 },
  (_, turn) => `echo turn ${turn} >> out.txt; echo printed $((${turn} + 1000))`,
);

async function runOnce(name, world, list, { memory } = {}) {
  world.sh("rm -f out.txt");
  const gateway = await instantGateway(contestants[name], list);
  const [program, args, env] = contestants[name].start(world, gateway.url);
  const start = performance.now();
  const child = spawn(program, args, { cwd: world.repo, env, stdio: ["ignore", "ignore", "pipe"] });
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr += chunk));
  const finished = once(child, "close");
  const peak = memory && (await peakMiB(child.pid, finished, memory));
  const [status] = await finished;
  const total = performance.now() - start;
  gateway.close();
  expectStatus({ status, stderr });
  const { requests } = gateway;
  if (!requests.at(-1).body.includes("printed 1019")) throw new Error(`${name} did not run its commands:\n${stderr}`);
  const { system, instructions, tools, input = [] } = JSON.parse(requests[0].body);
  return {
    first: requests[0].at - start,
    turn: (requests.at(-1).at - requests[1].at) / (requests.length - 2),
    total,
    peak,
    prompt: Buffer.byteLength(
      JSON.stringify([system, instructions, tools, input.filter(({ role }) => role === "developer")]),
    ),
  };
}

const names = Object.keys(contestants);
const worlds = {};
for (const name of names) {
  worlds[name] = await createWorld({ files: { "a.txt": "one\n", "b.txt": "two\n" } });
  worlds[name].write({ "a.txt": "edited\n", "untracked.txt": "new\n" });
}
try {
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  const bare = [];
  for (let round = 0; round <= rounds; round++) {
    for (const name of names) samples[name].push(await runOnce(name, worlds[name], commands));
    bare.push(bareNodeMs());
  }
  const figures = {};
  for (const name of names) {
    // The first round only warms caches.
    const of = (field) => median(samples[name].slice(1).map((sample) => sample[field]));
    const peakOf = async (memory) => {
      const peaks = [];
      for (let round = 0; round < 3; round++)
        peaks.push((await runOnce(name, worlds[name], commands, { memory })).peak);
      return median(peaks);
    };
    const manifest = join(prefixOf(name), "node_modules", contestants[name].package ?? name, "package.json");
    const { version } = JSON.parse(readFileSync(manifest, "utf8"));
    const numbers = {
      first: of("first"),
      turn: of("turn"),
      total: of("total"),
      peak: await peakOf({}),
      anonymous: await peakOf({ anonymous: true }),
      prompt: of("prompt"),
      disk: diskMiB(prefixOf(name)),
    };
    figures[name] = {
      version,
      ...Object.fromEntries(Object.entries(numbers).map(([key, value]) => [key, Number(value.toFixed(1))])),
    };
  }
  console.log(`Medians of ${rounds}; ms, MiB and bytes. \`node -e 0\` took ${median(bare).toFixed(1)} ms.`);
  console.table(figures);

  const { proffer, ...peers } = figures;
  const besideBest = (label, field, target) => {
    const [name, best] = Object.entries(peers).sort(([, one], [, other]) => one[field] - other[field])[0];
    row(`${label}, of the best peer (${name})`, `${(proffer[field] / best[field]).toFixed(2)}×`, target);
  };
  besideBest("start to first request", "first", "0.85×");
  besideBest("a shell turn", "turn");
  besideBest("21 turns and the proposal", "total", "0.45×");
  besideBest("peak memory", "peak", "0.8×");
  besideBest("peak memory without pages of files", "anonymous");
  besideBest("prompt and schema", "prompt");
  besideBest("installed size", "disk");
  row("installed size, MiB", proffer.disk, "60");
  const flood = await runOnce("proffer", worlds.proffer, ["head -c 200000000 /dev/urandom", ...commands], {
    memory: {},
  });
  row("peak memory with 200 MB of output, MiB", flood.peak.toFixed(0), "150");
} finally {
  for (const world of Object.values(worlds)) await world.close();
}
