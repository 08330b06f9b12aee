import { existsSync } from "node:fs";
import { ProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { findLauncher } from "./launcher.ts";
import { seatbeltProgram } from "./seatbelt.ts";

export const tierNames = ["namespace", "landlock", "seatbelt", "off"] as const;
export type TierName = (typeof tierNames)[number];

export type Tier =
  | { name: "namespace"; launcher: string; abi: number }
  | { name: "landlock"; launcher: string; abi: number; noNamespaces: string }
  | { name: "seatbelt" }
  /** On Linux the launcher, if available, still kills every process when the run ends. */
  | { name: "off"; launcher: string | null };

/** Before this ABI, Landlock cannot stop truncation of files outside. The namespace tier's read-only root can. */
const minimumAbi = 3;

function unavailable(reason: string, remedy: string): ProfferError {
  const hint = `${remedy} To run without confinement, pass --no-sandbox.`;
  return new ProfferError("usage", `No sandbox is available: ${reason}.`, hint);
}

/** The tier that was asked for, or the best that this machine has. It never falls back to `off`. */
export async function chooseTier(wanted: TierName | "auto", buildFolder: string, env: Env): Promise<Tier> {
  if (process.platform !== "linux") {
    if (wanted === "off") return { name: "off", launcher: null };
    if (wanted !== "auto" && wanted !== "seatbelt")
      throw unavailable(`${wanted} needs Linux`, "Unset PROFFER_SANDBOX.");
    if (!existsSync(seatbeltProgram)) throw unavailable(`${seatbeltProgram} is missing`, "Use Linux or macOS.");
    return { name: "seatbelt" };
  }
  if (wanted === "seatbelt") throw unavailable("seatbelt needs macOS", "Unset PROFFER_SANDBOX.");

  const launcher = await findLauncher(buildFolder, env, wanted === "auto" || wanted === "namespace");
  if (wanted === "off") return { name: "off", launcher: typeof launcher === "string" ? null : launcher.path };
  if (typeof launcher === "string") {
    const remedy = "Install a C compiler and run `proffer workspace setup`.";
    throw unavailable(`the launcher cannot be built (${launcher})`, remedy);
  }
  const { path, abi, noNamespaces } = launcher;
  if (noNamespaces === null && abi > 0) return { name: "namespace", launcher: path, abi };
  if (noNamespaces === null || abi < minimumAbi) {
    const found = abi === 0 ? "no Landlock" : `Landlock ABI ${abi} and no user namespaces`;
    throw unavailable(`this kernel offers ${found}`, "Use Linux 6.2 or later with Landlock enabled.");
  }
  if (wanted === "namespace") {
    throw unavailable(`the namespace tier was asked for, but ${noNamespaces}`, "Unset PROFFER_SANDBOX.");
  }
  return { name: "landlock", launcher: path, abi, noNamespaces };
}

interface NetworkLimits {
  noNetwork?: boolean;
  allowHosts?: object;
}

/** Landlock's own rules name ports and no addresses, so the proxy's port would be open on every host. */
export const controlsNetwork = ({ name }: Pick<Tier, "name">): boolean => name === "namespace" || name === "seatbelt";

/** Refuses `--no-network` and `--allow-host` in a tier that cannot enforce them. */
export function requireNetworkControl(tier: Tier, { noNetwork, allowHosts }: NetworkLimits): void {
  if (!(noNetwork || allowHosts) || controlsNetwork(tier)) return;
  const [flag, setting] = noNetwork ? ["--no-network", "noNetwork"] : ["--allow-host", "allowHosts"];
  const [why, remedy] =
    tier.name === "landlock"
      ? [`the landlock tier cannot cut the network (${tier.noNamespaces})`, "Use the namespace tier (docs/sandbox.md)"]
      : ["the sandbox is off", "Turn the sandbox on"];
  const hint = `${remedy}, or drop ${flag} and the setting \`${setting}\`.`;
  throw new ProfferError("usage", `${flag} cannot be enforced: ${why}.`, hint);
}

/** What a command can still do in this tier. */
export function gapsOf(tier: Tier, { noNetwork, allowHosts }: NetworkLimits): string[] {
  const everywhere = ["read most files that you can read"];
  const isOpen = !(noNetwork || allowHosts) || !controlsNetwork(tier);
  if (isOpen) everywhere.push("use the network, local ports included");
  else if (allowHosts) everywhere.push("send data to the allowed hosts, and to sites that share their servers");
  switch (tier.name) {
    case "off":
      return ["do anything that you can do"];
    case "seatbelt":
      return [
        ...everywhere,
        "leave a daemon running after the run, still confined",
        ...(noNetwork ? [] : ["talk to the security server, which TLS needs; your keychain's files stay hidden"]),
      ];
    case "namespace":
      return [
        ...everywhere,
        ...(tier.abi < 6 && isOpen ? ["connect to abstract Unix sockets"] : []),
        ...(tier.abi < 9 ? ["connect to Unix sockets outside, but for those of Docker, D-Bus and key agents"] : []),
      ];
    case "landlock":
      return [
        ...everywhere,
        "change the mode, times and extended attributes of your files outside the worktree (chmod, touch)",
        "list your processes, and the names in hidden folders such as ~/.ssh",
        "read and write /dev/shm and your other terminals (/dev/pts)",
        ...(tier.abi < 6 ? ["signal your other processes and connect to abstract Unix sockets"] : []),
        ...(tier.abi < 9 ? ["connect to Unix sockets outside, such as Docker's, an SSH agent's or proffer's"] : []),
      ];
  }
}
