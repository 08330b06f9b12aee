// What `proffer exec` adds to a command, in a repository of 200 files.
import { createWorld } from "../support/world.js";
import { bareNodeMs, expectStatus, median, row, timed } from "./measure.js";

const files = Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`src/${at % 10}/${at}.js`, `// ${at}\n`]));
const world = await createWorld({ files });
try {
  for (const [command, target] of [["true", "8×"], ["touch new.txt"]]) {
    const [node, exec] = [[], []];
    for (let round = 0; round < 61; round++) {
      node.push(bareNodeMs());
      const { ms, value } = await timed(() => world.proffer(["exec", "--", ...command.split(" ")]));
      expectStatus(value);
      exec.push(ms);
    }
    const ratio = median(exec.map((ms, round) => ms / node[round]));
    row(`exec -- ${command} (${median(exec).toFixed(0)} ms) against node -e 0`, `${ratio.toFixed(1)}×`, target);
  }
} finally {
  await world.close();
}
