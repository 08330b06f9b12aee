// `npm run bench` runs the usual benchmarks; `npm run bench -- NAME [ARG…]` runs one. Those that need an argument or
// take long, such as `sequences` and `faults`, run only by name.
import { spawnSync } from "node:child_process";
import { cpus } from "node:os";
import { join } from "node:path";

const usual = [
  "peers",
  "sessions",
  "kills",
  "scale",
  "lending",
  "large-repository",
  "proposals",
  "landing",
  "attempts",
  "control",
  "exec",
  "ui",
  "dashboard",
  "customising",
  "orientation",
  "network",
];
const [chosen, ...args] = process.argv.slice(2);

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}. Gateways are scripted and instant.`);
for (const name of chosen ? [chosen] : usual) {
  console.log(`\n# ${name}`);
  const { status } = spawnSync(process.execPath, [join(import.meta.dirname, `${name}.js`), ...args], {
    stdio: "inherit",
  });
  if (status !== 0) process.exitCode = 1;
}
