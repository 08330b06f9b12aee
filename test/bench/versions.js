// Start-up and exit of this build beside other builds, taking turns on the same small task.
//   npm run bench -- versions OTHER/dist/proffer.cjs…
import { bash, done } from "../support/gateway.js";
import { createWorld } from "../support/world.js";
import { expectStatus, median } from "./measure.js";

const rounds = Number(process.env.ROUNDS ?? 41);
const files = Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`src/${at % 10}/${at}.js`, `// ${at}\n`]));
const bins = [undefined, ...process.argv.slice(2)];
const worlds = [];

async function measure(world) {
  const started = performance.now();
  const ran = await world.run([bash(`echo ${started} >out.txt`), done()]);
  const ended = performance.now();
  expectStatus(ran);
  const [first, last] = ran.requests.map(({ at }) => at);
  return { "first request": first - started, "first result": last - started, exit: ended - last };
}

try {
  for (const bin of bins) {
    const world = await createWorld({ files, bin });
    worlds.push(world);
    world.write({ "src/0/0.js": "edited\n", "untracked.txt": "new\n" });
    // The first runs fill the pool and the code cache.
    for (let round = 0; round < 3; round++) await measure(world);
  }
  const samples = worlds.map(() => []);
  for (let round = 0; round < rounds; round++) {
    // The order turns, since a run can pay for what the kernel cleans up after the one before it.
    for (const at of worlds.map((_, place) => (place + round) % worlds.length))
      samples[at].push(await measure(worlds[at]));
  }
  const describe = (all, field) => {
    const ratio = median(all.map((sample, round) => samples[0][round][field] / sample[field]));
    const fastest = Math.min(...all.map((sample) => sample[field])).toFixed(0);
    return `${fastest}, ${median(all.map((sample) => sample[field])).toFixed(0)} ms${all === samples[0] ? "" : `, ${ratio.toFixed(2)}×`}`;
  };
  console.log(
    `The fastest and the median of ${rounds}. A ratio is this build's time over the other's, within each round.`,
  );
  const rowOf = (all) => Object.fromEntries(Object.keys(all[0]).map((field) => [field, describe(all, field)]));
  console.table(Object.fromEntries(samples.map((all, at) => [bins[at] ?? "this build", rowOf(all)])));
} finally {
  for (const world of worlds) await world.close();
}
