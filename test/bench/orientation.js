// How much later the first request leaves because the first message describes the repository.
//   npm run bench -- orientation [TASKS.jsonl [SET]]
import { withClone } from "../eval/clone.js";
import { readTasks, selectTasks } from "../eval/tasks.js";
import { done } from "../support/gateway.js";
import { createWorld } from "../support/world.js";
import { expectStatus, median, row } from "./measure.js";

const rounds = Number(process.env.ROUNDS ?? 21);
const task = "parseItem7x3 in src/7/module7.js drops the last item, and so does parseItem12x1.";

/** Modules of about 100 bytes for each function. */
function sources(count, functions) {
  const definition = (at, place) =>
    `export function parseItem${at}x${place}(text) {\n  return text.split(",").map((item) => item.trim()).slice(${place});\n}\n`;
  const module = (at) => Array.from({ length: functions }, (_, place) => definition(at, place)).join("\n");
  return Object.fromEntries(Array.from({ length: count }, (_, at) => [`src/${at % 20}/module${at}.js`, module(at)]));
}

const cases = {
  "20 files": sources(20, 10),
  "200 files, 2 MB": sources(200, 100),
  "2,500 files, 10 MB": sources(2500, 40),
  "10,000 files": sources(10_000, 5),
};

async function measure(name, world, task) {
  const firstRequestMs = async (args) => {
    const started = performance.now();
    const ran = await world.run([done()], { task, args });
    expectStatus(ran);
    return ran.requests[0].at - started;
  };
  world.write({ "untracked.txt": "new\n" });
  // The first runs fill the pool and the code cache.
  for (let round = 0; round < 3; round++) await firstRequestMs([]);
  const delays = [];
  for (let round = 0; round < rounds; round++) {
    const times = {};
    for (const side of round % 2 ? ["on", "off"] : ["off", "on"])
      times[side] = await firstRequestMs(side === "off" ? ["--no-orientation"] : []);
    delays.push(times.on - times.off);
  }
  row(`${name}, median of ${rounds} pairs`, `${median(delays).toFixed(0)} ms later`, "50 ms");
}

const [taskFile, set] = process.argv.slice(2);
if (taskFile) {
  for (const one of selectTasks(readTasks(taskFile), { set }))
    await withClone({ ...one, setup: undefined }, ({ world }) => measure(one.id, world, one.task));
} else {
  for (const [name, files] of Object.entries(cases)) {
    const world = await createWorld({ files: { ...files, "package.json": '{"scripts":{"test":"node --test"}}' } });
    await measure(name, world, task).finally(() => world.close());
  }
}
