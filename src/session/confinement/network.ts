/** Sets up what `--allow-host` needs. A run without it loads none of that. */
import type { Gate } from "../../network/gate.ts";
import { registriesPreset } from "../../network/hosts.ts";
import type { RunNetwork } from "../../network/run-network.ts";
import { requireNetworkControl, type Tier } from "../../sandbox/tiers.ts";
import type { Context } from "../../settings/context.ts";
import type { Questions } from "../questions.ts";

/** Undefined unless the network is narrowed. */
export async function gateFor(
  { settings, folders, env }: Context,
  notify: (message: string) => void,
): Promise<Gate | undefined> {
  if (!settings.allowHosts) return undefined;
  const [{ Gate }, { registryHosts }] = await Promise.all([
    import("../../network/gate.ts"),
    import("../../network/registries.ts"),
  ]);
  const hosts = settings.allowHosts.flatMap((one) =>
    one === registriesPreset ? registryHosts(folders.home, env) : one,
  );
  return new Gate(hosts, notify);
}

/** It refuses a tier that cannot close the network. A run that belongs to no session gets a gate of its own. */
export async function networkFor(context: Context, tier: Tier): Promise<RunNetwork | undefined> {
  requireNetworkControl(tier, context.settings);
  const gate = context.gate ?? (await gateFor(context, () => {}));
  if (!gate) return undefined;
  const { RunNetwork } = await import("../../network/run-network.ts");
  return RunNetwork.open(gate, tier.name === "namespace" ? tier.launcher : undefined);
}

/** Runs `work`. Meanwhile the user, if there is one, is asked about each host that would be refused. */
export function askingAboutHosts<T>(gate: Gate | undefined, questions: Questions, work: () => Promise<T>): Promise<T> {
  const ask = async (text: string, over: AbortSignal): Promise<boolean | undefined> =>
    (await questions.put({ text, from: "approval" }, over)).yes;
  return gate ? gate.offering(ask, work) : work();
}
