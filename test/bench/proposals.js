// How long `proffer proposals` takes for 1,000 proposals. Run `node build.js` first. Exits 1 over the target.
import { createWorld } from "../support/world.js";

const [count, targetMs] = [1000, 1000];
const text = (at) => `export const value = ${at};\n`.repeat(100);
const data = (content) => `data ${content.length}\n${content}\n`;
const pathOf = (at) => `src/folder-${at % 50}/file-${at % 2000}.js`;

const w = await createWorld({
  files: Object.fromEntries(Array.from({ length: 2000 }, (_, at) => [pathOf(at), text(at)])),
});
try {
  // Written directly, in the form that a run gives them: each changes three files.
  const commits = Array.from({ length: count }, (_, at) => {
    const files = [at, at + 500, at + 1000].map(
      (file) => `M 100644 inline ${pathOf(file)}\n${data(`${text(file)}// ${at}\n`)}`,
    );
    const message = `Change ${at}\n\nStatus: done\n${"Why it changed. ".repeat(50)}\n\nProffer-Run: run${at}\nProffer-Format: 1\n`;
    return `commit refs/proffer/agent/run${at}\ncommitter p <p> ${1e9 + at} +0000\n${data(message)}from refs/heads/main\n${files.join("")}`;
  });
  // Runs leave loose objects and loose refs, which are the slower to read.
  w.exec("git", ["-c", "fastimport.unpackLimit=1000000", "fast-import", "--quiet"], { input: commits.join("") });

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
