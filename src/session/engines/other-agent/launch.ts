/** Starts another agent's program in a run, with its log-in and the user's MCP servers. */
import type { McpServer } from "@agentclientprotocol/sdk";
import { type Placement, placementOf } from "../../../mcp-client/placement.ts";
import { type Server, whyBarred } from "../../../mcp-client/server.ts";
import { StdioLink } from "../../../mcp-client/stdio-link.ts";
import type { RunNetwork } from "../../../network/run-network.ts";
import type { AgentSession } from "../../../other-agents/acp-client/agent-session.ts";
import { Connection } from "../../../other-agents/acp-client/connection.ts";
import type { OtherAgent } from "../../../other-agents/agent.ts";
import type { AgentStore } from "../../../other-agents/store.ts";
import { plainMcpName, rulesForMcp } from "../../../permissions/tools.ts";
import type { Tier } from "../../../sandbox/tiers.ts";
import type { Settings } from "../../../settings/settings.ts";
import type { PreparedFiles } from "../../backends/backend.ts";
import { gateFor, networkFor } from "../../confinement/network.ts";
import { admitAgent } from "../admit-agent.ts";
import type { WorkerServices } from "../worker.ts";

/** The agent calls a server by itself, so a server whose use proffer would have to restrict is not passed on. */
function whyWithheld(server: Server, settings: Settings): string | undefined {
  const { name, launch, enabledTools, disabledTools } = server;
  const prefix = `mcp__${plainMcpName(name)}`.toLowerCase();
  const isRuled = settings.rules.some((rule) => rule.kind === "tool" && rule.pattern.toLowerCase().startsWith(prefix));
  if (settings.readOnly) return "its tools may change things";
  if (enabledTools || disabledTools?.length || isRuled || rulesForMcp(settings.rules, name).length > 0)
    return "only some of its tools are allowed";
  if (launch.type === "stdio" && !launch.confined) return "it has to run outside the sandbox";
  if (launch.type === "stdio" && launch.cwd) return "ACP cannot name its folder";
  return whyBarred(server, settings);
}

const pairs = (values: Record<string, string | undefined>): Array<{ name: string; value: string }> =>
  Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : { name, value }));

/** An agent cannot work without its model, so under `--no-network` it gets a way to its own hosts, and to no others. */
async function networkForModel(
  { hosts }: OtherAgent,
  { context, reporter }: WorkerServices,
  tier: Tier,
): Promise<RunNetwork | undefined> {
  if (!context.settings.noNetwork || hosts.length === 0) return undefined;
  const narrowed = { ...context, settings: { ...context.settings, noNetwork: false, allowHosts: [] } };
  return networkFor({ ...narrowed, gate: await gateFor(narrowed, reporter.notify) }, tier);
}

/** The set-up of an agent for one run. A verification ends its program, so that may be started several times. */
export class Launch {
  private constructor(
    private readonly agent: OtherAgent,
    private readonly services: WorkerServices,
    readonly tools: PreparedFiles["tools"],
    readonly store: AgentStore,
    private readonly servers: ReadonlyArray<Server & { placement?: Placement }>,
    readonly ownNetwork: RunNetwork | undefined,
  ) {}

  static async prepare(agent: OtherAgent, services: WorkerServices, files: PreparedFiles): Promise<Launch> {
    const { context, customisations, reporter } = services;
    const { settings } = context;
    const { tools, workspace } = files;
    const { notify } = reporter;
    const site = { context, tools, notify, checkout: customisations.root, worktree: workspace?.slot.tree };
    const servers = customisations.serversOf().flatMap((server) => {
      const { name, launch } = server;
      const reason = whyWithheld(server, settings);
      if (reason) notify(`The MCP server ${name} is not passed on to ${agent.name}: ${reason}.`);
      return reason
        ? []
        : { ...server, placement: launch.type === "stdio" ? placementOf(name, launch, site) : undefined };
    });
    const { confinement } = tools.sandbox;
    const { policy } = confinement;
    const ownNetwork = await networkForModel(agent, services, confinement.tier);
    const network = ownNetwork ?? policy.network;
    // Unlike an MCP server, it writes to the tools' own HOME, so that a verification finds what it has installed.
    const view = policy.view && {
      ...policy.view,
      kept: [
        ...policy.view.kept,
        ...servers.flatMap(({ placement }) => placement?.confinement.policy.view?.kept ?? []),
      ],
    };
    const own = { ...confinement, policy: { ...policy, view, network, noNetwork: policy.noNetwork && !network } };
    const admission = { confinement: own, workspace, folder: "", root: tools.sandbox.root };
    const store = await admitAgent(agent, admission, services).catch((error) => {
      ownNetwork?.close();
      throw error;
    });
    return new Launch(agent, services, tools, store, servers, ownNetwork);
  }

  /** Call it once the agent has ended. */
  close(): void {
    this.store.close();
    this.ownNetwork?.close();
  }

  /** The worktree, as the agent sees it. */
  get root(): string {
    return this.tools.sandbox.root;
  }

  /** The program is paused and ended with the run's tools, and counts towards their limits. */
  connect(): Connection {
    const { agent, root, tools } = this;
    const { confinement } = this.store;
    const [command = "", ...args] = this.store.command;
    const variables = { NODE_OPTIONS: confinement.env.NODE_OPTIONS, ...tools.sandbox.variables };
    const setup = { command, args, cwd: root, variables, home: confinement.home };
    return new Connection(new StdioLink({ confinement, setup, root }, tools.companions, true), agent);
  }

  serversFor({ capabilities }: AgentSession): McpServer[] {
    return this.servers.flatMap(({ name, launch, placement }): McpServer | [] => {
      if (launch.type === "stdio") {
        const { command, args, variables } = (placement as Placement).setup;
        return { name, command, args, env: pairs(variables) };
      }
      const { type, url, headers } = launch;
      if (capabilities.mcpCapabilities?.[type]) return { type, name, url, headers: pairs(headers) };
      this.services.reporter.notify(
        `The MCP server ${name} is not passed on to ${this.agent.name}: it takes no ${type} server.`,
      );
      return [];
    });
  }
}
