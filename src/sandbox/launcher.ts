import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../base/files.ts";
import { packageFile } from "../base/installation.ts";
import { type Env, runProgram } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import type { Mount } from "./policy.ts";

export interface Launcher {
  path: string;
  abi: number;
  /** Why namespaces cannot be used, or null when they can. */
  noNamespaces: string | null;
}

const name = `proffer-launcher-${process.platform}-${process.arch}`;

/** Asks the launcher for the Landlock ABI, inside the sandbox that `flags` describe. A string is an error message. */
async function queryAbi(path: string, flags: readonly string[]): Promise<number | string> {
  const args = flags.length > 0 ? [...flags, "--", path, "--abi"] : ["--abi"];
  const finished = await runProgram(path, args, { env: {} }).catch(() => undefined);
  if (finished?.status === 0 && /^\d+\n$/.test(finished.stdout.toString())) return Number(finished.stdout);
  return oneLine(finished?.stderr.replace("proffer-launcher: ", "cannot ") || "the launcher does not run");
}

/**
 * Tries the complete setup, since Ubuntu allows a namespace but refuses its uid map, and Docker refuses a new /proc.
 */
async function probe(path: string, withNamespaces: boolean): Promise<Launcher | null> {
  const inside = withNamespaces ? await queryAbi(path, ["--namespaces"]) : "the landlock tier was asked for";
  if (typeof inside === "number") return { path, abi: inside, noNamespaces: null };
  const abi = await queryAbi(path, []);
  return typeof abi === "number" ? { path, abi, noNamespaces: inside } : null;
}

/**
 * Returns the packaged launcher if it runs here, and otherwise one that is compiled once into `buildFolder`. Returns
 * the reason as a string if neither works.
 */
export async function findLauncher(buildFolder: string, env: Env, withNamespaces: boolean): Promise<Launcher | string> {
  const packed = await probe(packageFile("native-sandbox", "build", name), withNamespaces);
  if (packed) return packed;

  const sources = createHash("sha256");
  for (const file of namesIn(packageFile("native-sandbox"))) {
    if (/\.[ch]$/.test(file)) sources.update(readFileSync(packageFile("native-sandbox", file)));
  }
  const path = join(buildFolder, `${name}-${sources.digest("hex").slice(0, 12)}`);
  const earlier = await probe(path, withNamespaces);
  if (earlier) return earlier;
  const { stderr } = await runProgram("/bin/sh", [packageFile("native-sandbox", "build.sh"), path], { env });
  return (await probe(path, withNamespaces)) ?? (stderr || "the compiled program does not run");
}

/** Whether these mounts can be made. Overlay support depends on the file systems of both the source and the target. */
export async function canMount(launcher: string, mounts: readonly Mount[]): Promise<boolean> {
  const flags = mounts.flatMap(({ kind, source, target }) => [`--${kind}`, source, target]);
  return typeof (await queryAbi(launcher, ["--namespaces", ...flags])) === "number";
}
