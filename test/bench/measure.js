import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export const median = (values) => values.toSorted((one, other) => one - other)[values.length >> 1];

export async function timed(action) {
  const start = performance.now();
  const value = await action();
  return { ms: performance.now() - start, value };
}

export function bareNodeMs() {
  const start = performance.now();
  spawnSync(process.execPath, ["-e", "0"], { env: {} });
  return performance.now() - start;
}

export const diskMiB = (...paths) =>
  Number.parseInt(
    execFileSync("du", ["-skc", ...paths], { encoding: "utf8" })
      .trimEnd()
      .split("\n")
      .at(-1),
    10,
  ) / 1024;

/**
 * The resident memory of a process and all its descendants. Pages that they share count once for each. With `anonymous`,
 * pages that come from files, such as the program's own code, are left out. Linux only.
 */
function treeMiB(root, anonymous) {
  const processes = readdirSync("/proc").flatMap((pid) => {
    try {
      const fields = /^\d/.test(pid) && readFileSync(`/proc/${pid}/stat`, "latin1").replace(/.*\) /s, "").split(" ");
      // Between fork and exec a child still shows all of its parent's pages.
      const justForked = fields[6] & 0x40 && fields[21] > 2048;
      if (!fields) return [];
      const [, resident, ofFiles] = readFileSync(`/proc/${pid}/statm`, "latin1").split(" ").map(Number);
      const pages = justForked ? 0 : resident - (anonymous ? ofFiles : 0);
      return [{ pid: Number(pid), parent: Number(fields[1]), pages }];
    } catch {
      return [];
    }
  });
  const below = (one) =>
    processes.filter(({ parent }) => parent === one.pid).reduce((sum, child) => sum + below(child), one.pages);
  return below(processes.find(({ pid }) => pid === root) ?? { pages: 0 }) / 256;
}

/** Samples until `finished` settles. It takes CPU time, so time nothing in the same run. */
export async function peakMiB(pid, finished, { anonymous } = {}) {
  let peak = 0;
  const timer = setInterval(() => {
    peak = Math.max(peak, treeMiB(pid, anonymous));
  }, 10);
  await finished.finally(() => clearInterval(timer));
  return peak;
}

export function expectStatus({ status, stderr }, wanted = 0) {
  if (status !== wanted) throw new Error(`Exit code ${status}:\n${stderr}`);
}

export function row(label, value, target = "") {
  console.log(`${label.padEnd(62)} ${String(value).padStart(12)}   ${target && `target ${target}`}`.trimEnd());
}
