import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { isWithin } from "../base/files.ts";
import { packageFile } from "../base/installation.ts";
import type { Env } from "../base/programs.ts";
import type { HomeSetup } from "./home-mirror.ts";
import { landlockArguments, namespaceArguments } from "./launcher-arguments.ts";
import type { Policy } from "./policy.ts";
import { seatbeltArguments, seatbeltEnvironment, seatbeltProgram } from "./seatbelt.ts";
import type { Tier } from "./tiers.ts";

export interface Confinement {
  tier: Tier;
  policy: Policy;
  env: Env;
  /** The variables whose values were withheld. */
  emptied?: readonly string[];
  home?: HomeSetup;
  /** The worktree's lock, which the launcher holds until the last process has exited. Else the program holds it. */
  lockFd: number;
}

function prefixFor(tier: Tier, policy: Policy): string[] {
  switch (tier.name) {
    case "namespace":
      return [tier.launcher, ...namespaceArguments(policy), "--"];
    case "landlock":
      return [tier.launcher, ...landlockArguments(policy), "--"];
    case "seatbelt":
      return [
        seatbeltProgram,
        ...seatbeltArguments(readFileSync(packageFile("native-sandbox", "seatbelt.sb"), "utf8"), policy),
      ];
    case "off":
      return tier.launcher ? [tier.launcher, "--"] : [];
  }
}

/** Starts a confined program in a new session without a terminal. Closing its stdin kills everything it started. */
export function spawnConfined(command: readonly string[], confinement: Confinement): ChildProcessWithoutNullStreams {
  const { tier, lockFd } = confinement;
  const env = tier.name === "seatbelt" ? seatbeltEnvironment(confinement.env) : confinement.env;
  const { needed, hidden } = confinement.policy;
  const policy = { ...confinement.policy, hidden: hidden.filter((path) => !needed.some((one) => isWithin(one, path))) };
  const [program = "", ...args] = [...prefixFor(tier, policy), ...command];
  // A launcher takes requests to pause on one more descriptor, which it keeps from the program.
  const control = "launcher" in tier && tier.launcher ? ["pipe" as const] : [];
  const child = spawn(program, args, {
    env,
    cwd: "/",
    detached: true,
    stdio: ["pipe", "pipe", "pipe", lockFd, ...control],
  });
  return child as ChildProcessWithoutNullStreams;
}
