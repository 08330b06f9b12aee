import { type ChildProcessWithoutNullStreams, type StdioOptions, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { isWithin } from "../base/files.ts";
import { packageFile } from "../base/installation.ts";
import type { Env } from "../base/programs.ts";
import type { HomeSetup } from "./home-mirror.ts";
import { landlockArguments, namespaceArguments, networkArguments } from "./launcher-arguments.ts";
import type { Policy } from "./policy.ts";
import { seatbeltArguments, seatbeltEnvironment, seatbeltProgram } from "./seatbelt.ts";
import { requireNetworkControl, type Tier } from "./tiers.ts";

export interface Confinement {
  tier: Tier;
  policy: Policy;
  env: Env;
  /** The variables whose values were withheld. */
  emptied?: readonly string[];
  home?: HomeSetup;
  /** The worktree's lock, which the launcher holds until the last process has exited. Else the program holds it. */
  lockFd: number;
  /** How many more sockets the program gets, from descriptor 5 on. */
  streams?: number;
}

function prefixFor(tier: Tier, policy: Policy, descriptors: number, network: readonly string[]): string[] {
  const passed = ["--descriptors", String(descriptors)];
  switch (tier.name) {
    case "namespace":
      return [tier.launcher, ...passed, ...namespaceArguments(policy), ...network, "--"];
    case "landlock":
      return [tier.launcher, ...passed, ...landlockArguments(policy), "--"];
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
  const { needed, hidden, network } = confinement.policy;
  requireNetworkControl(tier, { allowHosts: network });
  const ownEnv = network?.environment(confinement.env) ?? confinement.env;
  const env = tier.name === "seatbelt" ? seatbeltEnvironment(ownEnv) : ownEnv;
  const policy = { ...confinement.policy, hidden: hidden.filter((path) => !needed.some((one) => isWithin(one, path))) };
  // A launcher takes requests to pause on one more descriptor, which it keeps from the program.
  const control = "launcher" in tier && tier.launcher ? "pipe" : "ignore";
  const streams = Array<"pipe">(confinement.streams ?? 0).fill("pipe");
  const stdio: StdioOptions = ["pipe", "pipe", "pipe", lockFd, control, ...streams];
  const entrance = tier.name === "namespace" ? network?.enter() : undefined;
  // The launcher closes both before it starts the program.
  if (entrance) stdio.push("ipc", entrance.fd ?? "ignore");
  const prefix = prefixFor(tier, policy, stdio.length, entrance ? networkArguments(entrance, stdio.length - 1) : []);
  const [program = "", ...args] = [...prefix, ...command];
  const child = spawn(program, args, { env, cwd: "/", detached: true, stdio });
  entrance?.serve(child);
  return child as ChildProcessWithoutNullStreams;
}
