/** Makes a run ready for another agent's program, whether `--with` starts that or the command of `exec`. */

import { join } from "node:path";
import { toGitPath } from "../../git/paths.ts";
import { exclude } from "../../lending/placing.ts";
import type { OtherAgent } from "../../other-agents/agent.ts";
import type { AgentStore } from "../../other-agents/store.ts";
import type { Confinement } from "../../sandbox/spawn.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import type { Workspace } from "../backends/workspace.ts";
import type { WorkerServices } from "./worker.ts";

interface Admission {
  confinement: Confinement;
  workspace: Workspace | undefined;
  /** Where in the worktree it starts. */
  folder: string;
  /** The worktree as the agent sees it, if proffer may ask it to continue a conversation there. */
  root?: string;
}

/** Lets it reach its hosts, keeps its own files out of the proposal, and lends it its log-in. */
export async function admitAgent(
  agent: OtherAgent,
  { confinement, workspace, folder, root }: Admission,
  { context: { env, folders, settings }, history, reporter }: WorkerServices,
): Promise<AgentStore> {
  confinement.policy.network?.allow(agent.hosts);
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
