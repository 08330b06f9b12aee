/** Makes a run ready for another agent's program, whether `--with` starts that or the command of `exec`. */

import { join } from "node:path";
import { shellWord } from "../../base/text.ts";
import { toGitPath } from "../../git/paths.ts";
import { exclude } from "../../lending/placing.ts";
import { showEntry } from "../../network/hosts.ts";
import type { OtherAgent } from "../../other-agents/agent.ts";
import { gatewaysInSettings } from "../../other-agents/gateways.ts";
import type { AgentStore } from "../../other-agents/store.ts";
import type { Confinement } from "../../sandbox/spawn.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import type { Workspace } from "../backends/workspace.ts";
import type { WorkerServices } from "./worker.ts";

const maxNotices = 5;

interface Admission {
  confinement: Confinement;
  workspace: Workspace | undefined;
  /** Where in the worktree it starts. */
  folder: string;
  /** The worktree as the agent sees it, if proffer may ask it to continue a conversation there. */
  root?: string;
}

/** An agent that cannot reach its model tries again for minutes without a word, so the user is told beforehand. */
async function allowHosts(agent: OtherAgent, { policy }: Confinement, services: WorkerServices): Promise<void> {
  const { network, writable } = policy;
  if (!network) return;
  const { context, customisations, reporter } = services;
  const places = { home: context.folders.home, env: context.env, checkout: customisations.root, writable };
  const named = agent.known ? await gatewaysInSettings(agent.known, places) : [];
  const own = named.filter(({ isUsersOwn }) => isUsersOwn).map(({ target }) => showEntry(target));
  const hosts = [...new Set([...own, ...agent.hosts])];
  network.allow(hosts);
  if (context.settings.noNetwork) {
    reporter.notify(
      `With --no-network, ${agent.name} and its commands still reach the hosts that it needs: ${hosts.join(", ")}. ` +
        "To allow another, use --allow-host in place of --no-network.",
    );
  }
  for (const { file, target } of named.filter(({ target }) => !network.gate.lists(target)).slice(0, maxNotices)) {
    const host = showEntry(target);
    reporter.notify(
      `${agent.name} cannot reach the gateway ${host}, since a repository or a run may have written ${file}, which ` +
        `names it. To allow it, pass --allow-host ${shellWord(host)}.`,
    );
  }
}

/** Lets it reach its hosts, keeps its own files out of the proposal, and lends it its log-in. */
export async function admitAgent(
  agent: OtherAgent,
  { confinement, workspace, folder, root }: Admission,
  services: WorkerServices,
): Promise<AgentStore> {
  const { context, history, reporter } = services;
  const { env, folders, settings } = context;
  await allowHosts(agent, confinement, services);
  if (workspace) {
    const litter = agent.litter.map((path) => toGitPath(join(folder, path)));
    const submodules = workspace.snapshot.baseline.submodules.map(({ path }) => path);
    exclude(workspace.slot, litter, submodules);
  }
  const { openAgentStore } = await import("../../other-agents/store.ts");
  return openAgentStore(agent, {
    ...{ confinement, root, env, home: folders.home, data: ensureDataFolder(folders), id: history.id },
    keepsSessions: !settings.noSession,
    notify: reporter.notify,
  });
}
