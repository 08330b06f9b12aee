/** Gives a run and each of its services a port, and words what the model and the user are told about them. */
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { ProfferError } from "../../base/errors.ts";
import type { Confinement } from "../../sandbox/spawn.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Service } from "../../tools/protocol.ts";

const defaultTimeoutSecs = 60;

export interface ServicePlan {
  services: Service[];
  /** The variables that every command of the run gets. */
  env: Record<string, string>;
  /** What the model is told, if there are services. */
  note?: string;
}

/** The kernel picks them at random among its unused ones, so runs that start together get different ports. */
async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  try {
    await Promise.all(servers.map((server) => once(server, "listening")));
    return servers.map((server) => (server.address() as AddressInfo).port);
  } catch {
    // A sandbox around proffer may forbid listening.
    return [];
  } finally {
    for (const server of servers) server.close();
  }
}

export async function planServices(settings: Settings, { env, policy, tier }: Confinement): Promise<ServicePlan> {
  if (settings.readOnly) return { services: [], env: {} };
  const declared = Object.entries(settings.services ?? {});
  const [own, ...ports] = await freePorts(declared.length + 1);
  const hasOwnNetwork = (policy.noNetwork || policy.network) && tier.name === "namespace";
  if (own) policy.network?.ownPorts.push(own, ...ports);
  const plan: ServicePlan = { services: [], env: {} };
  const told: string[] = [];
  for (const [index, [name, service]] of declared.entries()) {
    const [port, folder] = [ports[index], join(env.TMPDIR ?? "/tmp", "services", name)];
    if (!port) {
      const hint = "Allow proffer to listen on 127.0.0.1, or remove `services` from the settings.";
      throw new ProfferError("usage", `There is no free port for the service ${name}.`, hint);
    }
    const { command, ready, timeoutSecs = defaultTimeoutSecs } = service;
    plan.services.push({ name, command, ready, timeoutSecs, port, folder });
    const filled = (value: string): string =>
      value.replace(/\$(?:(PORT|SERVICE_DIR)\b|\{(PORT|SERVICE_DIR)\})/g, (_, bare, braced) =>
        (bare ?? braced) === "PORT" ? String(port) : folder,
      );
    const variables = Object.entries({ [`${name.toUpperCase().replaceAll("-", "_")}_PORT`]: "$PORT", ...service.env });
    for (const [variable, value] of variables) plan.env[variable] = filled(value);
    told.push(`${name} (${variables.map(([variable]) => `$${variable}`).join(", ")}; log: ${join(folder, "log")})`);
  }
  if (own && !hasOwnNetwork && !settings.passEnv.includes("PORT")) plan.env.PORT ??= String(own);
  if (told.length > 0)
    plan.note = `These services are kept up for your commands and for the check: ${told.join(", ")}.`;
  return plan;
}

export function serviceFailure(problems: string): ProfferError {
  const hint = "Fix its entry under `services` in the settings. It runs in the sandbox, at the root, and gets $PORT.";
  return new ProfferError("failed", problems, hint);
}
