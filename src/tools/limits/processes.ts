/** Finds the processes that a run's commands started, and how much memory they hold. It looks from outside the sandbox. */
import { readdirSync, readFileSync, statfsSync } from "node:fs";
import { attempt } from "../../base/files.ts";
import { runProgram, signalGroup } from "../../base/programs.ts";
import type { Tier } from "../../sandbox/tiers.ts";

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** Only Linux gives it. It serves to order processes by age. */
  startedAt?: number;
  /** Only `ps` gives it. */
  residentKb?: number;
}

/** A process may end at any moment, and then has no files. */
function procFile(pid: number | string, name: string): string {
  return attempt(() => readFileSync(`/proc/${pid}/${name}`, "latin1")) ?? "";
}

function listFromProc(): ProcessEntry[] {
  return readdirSync("/proc").flatMap((name) => {
    const stat = /^\d+$/.test(name) ? procFile(name, "stat") : "";
    if (!stat) return [];
    // "PID (NAME) STATE PARENT GROUP …", as in proc_pid_stat(5). The name may hold anything.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return [{ pid: Number(name), parent: Number(fields[1]), group: Number(fields[2]), startedAt: Number(fields[19]) }];
  });
}

export async function listFromPs(): Promise<ProcessEntry[]> {
  const columns = ["pid=", "ppid=", "pgid=", "rss="].flatMap((column) => ["-o", column]);
  const { status, stdout, stderr } = await runProgram("ps", ["-A", ...columns], { env: {} });
  if (status !== 0) throw new Error(`ps failed: ${stderr}`);
  return [...stdout.toString().matchAll(/^ *(\d+) +(\d+) +(\d+) +(\d+)/gm)].map((row) => {
    return { pid: Number(row[1]), parent: Number(row[2]), group: Number(row[3]), residentKb: Number(row[4]) };
  });
}

/** How many processes of the launcher stand above the tool process. */
function launchersIn(tier: Tier): number {
  if (tier.name === "namespace") return 2;
  return "launcher" in tier && tier.launcher ? 1 : 0;
}

/**
 * Lists the descendants of `root`, without proffer's own: the launcher, the tool process and the helpers in its
 * process group. The launcher adopts orphans, so daemons are among them.
 */
export async function commandProcesses(root: number, tier: Tier): Promise<ProcessEntry[]> {
  const children = new Map<number, ProcessEntry[]>();
  for (const entry of process.platform === "linux" ? listFromProc() : await listFromPs()) {
    if (!children.get(entry.parent)?.push(entry)) children.set(entry.parent, [entry]);
  }
  // Each of proffer's own processes leads a group, and is its parent's oldest child.
  const own = [root];
  for (let level = 0; level < launchersIn(tier); level++) {
    const [oldest] = children.get(own[level] ?? root)?.sort((a, b) => Number(a.startedAt) - Number(b.startedAt)) ?? [];
    if (!oldest) return [];
    own.push(oldest.pid);
  }
  const descendants = new Set(children.get(root));
  for (const { pid } of descendants) for (const child of children.get(pid) ?? []) descendants.add(child);
  return [...descendants].filter(({ pid, group }) => !own.includes(pid) && !own.includes(group));
}

/** Kills whole groups, so that a process cannot get away by forking. A command's group holds only the run's processes. */
export function killAll(processes: readonly ProcessEntry[]): void {
  for (const group of new Set(processes.map(({ group }) => group))) if (group > 1) signalGroup(group, "SIGKILL");
}

const fieldKb = (text: string, name: string): number =>
  Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(text)?.[1] ?? 0);
const sum = (numbers: number[]): number => numbers.reduce((total, one) => total + one, 0);

/** The files in the run's own `/dev/shm`, which are memory whether or not a process maps them. */
function sharedFilesKb([first]: readonly ProcessEntry[], tier: Tier): number {
  if (!first || tier.name !== "namespace") return 0;
  try {
    const { blocks, bfree, bsize } = statfsSync(`/proc/${first.pid}/root/dev/shm`);
    return ((blocks - bfree) * bsize) / 1024;
  } catch {
    return 0;
  }
}

/** On Linux, this counts the pages that no file backs, in memory or in swap. Reserved address space does not count. */
export function holdMoreThan(limitKb: number, processes: readonly ProcessEntry[], tier: Tier): boolean {
  if (process.platform !== "linux") return sum(processes.map(({ residentKb = 0 }) => residentKb)) > limitKb;
  const inFiles = sharedFilesKb(processes, tier);
  const total = (usage: Array<{ own: number; shared: number }>): number =>
    sum(usage.map(({ own }) => own)) + Math.max(inFiles, sum(usage.map(({ shared }) => shared)));
  const rough = processes.map(({ pid }) => {
    const status = procFile(pid, "status");
    return { pid, own: fieldKb(status, "RssAnon") + fieldKb(status, "VmSwap"), shared: fieldKb(status, "RssShmem") };
  });
  if (total(rough) <= limitKb) return false;
  // Forked workers share pages, which the figures above count once for each. The exact ones are slower to get.
  const exact = rough.map((usage) => {
    const text = procFile(usage.pid, "smaps_rollup");
    if (!text.includes("Pss_Anon:")) return usage;
    return { own: fieldKb(text, "Pss_Anon") + fieldKb(text, "SwapPss"), shared: fieldKb(text, "Pss_Shmem") };
  });
  return total(exact) > limitKb;
}
