// How long `proffer proposals` takes for 1,000 proposals. Run `node build.js` first. Exits 1 over the target.
import { createWorld } from "../support/world.js";
import { addProposals, filesToChange } from "./many-proposals.js";

const [count, targetMs] = [1000, 1000];
const w = await createWorld({ files: filesToChange() });
try {
  addProposals(w, count);

  const times = [];
  for (let round = 0; round < 5; round++) {
    const started = performance.now();
    const { stdout, stderr } = await w.proffer(["agent", "proposals", "list", "--json"]);
    times.push(performance.now() - started);
    const right = JSON.parse(stdout).filter(({ state, size }) => state === "applies" && size.added === 3);
    if (right.length !== count) throw new Error(`Only ${right.length} proposals are listed rightly. ${stderr}`);
  }
  const median = times.sort((one, other) => one - other)[2];
  console.log(`${count} proposals list in ${median.toFixed(0)} ms, the median of 5 (target: ${targetMs} ms)`);
  process.exitCode = median > targetMs ? 1 : 0;
} finally {
  await w.close();
}
