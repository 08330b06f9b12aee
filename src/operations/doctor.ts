import { together } from "../base/concurrency.ts";
import { toProfferError } from "../base/errors.ts";
import { runProgram } from "../base/programs.ts";
import { Git } from "../git/git.ts";
import { openRepository, refuseUnfinishedOperation } from "../git/repository.ts";
import { listModels, listsModels } from "../model/catalogue.ts";
import type { Api } from "../model/profiles.ts";
import { controlsNetwork, gapsOf, requireNetworkControl } from "../sandbox/tiers.ts";
import { redactorFor } from "../sessions/redact.ts";
import { type Context, tierFor } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { gatewayOf, gatewayOutline } from "../settings/gateways.ts";

export interface Diagnosis {
  /** Whether a run could start here, not counting the gateway. */
  ok: boolean;
  /** `why` says what keeps the `namespace` tier from being used, and `gaps` what a command can still do. */
  sandbox: {
    tier: string | null;
    why: string | null;
    problem: string | null;
    gaps: string[];
    controls_network: boolean;
  };
  git: { version: string | null; repository: string | null; problem: string | null };
  /** `provider` is the built-in one whose rules it follows. It is not `asked` if that provider has no model list. */
  gateway: {
    endpoint: string;
    provider: string | null;
    api: Api;
    model: string | null;
    asked: boolean;
    problem: string | null;
  };
  disk: { folder: string; bytes: number };
}

/** What went wrong in `check` and what to do about it, or null. */
async function problemOf(check: () => Promise<void>): Promise<string | null> {
  try {
    await check();
    return null;
  } catch (cause) {
    const { message, hint } = toProfferError(cause);
    return `${message} ${hint}`;
  }
}

export async function doctor(context: Context): Promise<Diagnosis> {
  const { cwd, env, folders, settings } = context;
  let gateway = gatewayOutline(settings, env);
  const setUpProblem = await problemOf(async () => {
    gateway = gatewayOf(settings, env);
  });
  const { endpoint, profile: provider = null, api } = gateway;
  const model = gateway.model || null;
  const asked = !setUpProblem && listsModels(gateway);
  const sandbox: Diagnosis["sandbox"] = { tier: null, why: null, problem: null, gaps: [], controls_network: false };
  const git: Diagnosis["git"] = { version: null, repository: null, problem: null };
  const folder = ensureDataFolder(folders);
  const [sandboxProblem, gitProblem, gatewayProblem, usage] = await together([
    problemOf(async () => {
      const tier = await tierFor(context);
      const why = tier.name === "landlock" ? tier.noNamespaces : null;
      Object.assign(sandbox, {
        tier: tier.name,
        why,
        gaps: gapsOf(tier, settings),
        controls_network: controlsNetwork(tier),
      });
      requireNetworkControl(tier, settings);
    }),
    problemOf(async () => {
      git.version = (await Git.asUser(cwd, env).text(["version"])).replace("git version ", "");
      const repository = await openRepository(cwd, env);
      git.repository = repository.root;
      refuseUnfinishedOperation(repository);
    }),
    setUpProblem
      ? Promise.resolve(setUpProblem)
      : problemOf(async () => void (await listModels(gateway, AbortSignal.timeout(5000)))),
    runProgram("du", ["-sk", folder], { env }),
  ]);
  const problem = gatewayProblem ?? (model ? null : "No model is set. Set PROFFER_MODEL.");
  return {
    ok: !sandboxProblem && git.version !== null,
    sandbox: { ...sandbox, problem: sandboxProblem },
    git: { ...git, problem: gitProblem },
    gateway: redactorFor(context).data({ endpoint, provider, api, model, asked, problem }),
    disk: { folder, bytes: (Number.parseInt(usage.stdout.toString(), 10) || 0) * 1024 },
  };
}
