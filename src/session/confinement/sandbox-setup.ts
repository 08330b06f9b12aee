import { statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { together } from "../../base/concurrency.ts";
import { existing, isWithin } from "../../base/files.ts";
import { someOf } from "../../base/text.ts";
import { type GitPath, liesBelow, showPath, textOf } from "../../git/paths.ts";
import { projectKey, type Repository } from "../../git/repository.ts";
import type { LentPaths } from "../../lending/choose.ts";
import { KeptPackages, keptPackagesFolder } from "../../lending/kept-packages.ts";
import { Loan } from "../../lending/loan.ts";
import { miseTrust } from "../../lending/mise-trust.ts";
import { PoetryLoan } from "../../lending/poetry.ts";
import { type Move, repointEnvironment } from "../../lending/repoint.ts";
import type { Environment } from "../../lending/undeclared.ts";
import type { RunNetwork } from "../../network/run-network.ts";
import { deniedReason } from "../../permissions/rules.ts";
import { linkMounts, throughLink } from "../../sandbox/checkout-link.ts";
import { canMount } from "../../sandbox/launcher.ts";
import type { Mount } from "../../sandbox/policy.ts";
import type { Tier } from "../../sandbox/tiers.ts";
import { accessOf, type Context } from "../../settings/context.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import type { ToolProcessOptions } from "../../tools/tool-process.ts";
import { agentGitConfig } from "../../workspace/agent-git.ts";
import { hiddenBelow, hiddenReason, noteHidden } from "../../workspace/hidden-files.ts";
import type { Slot } from "../../workspace/slot.ts";
import { deniedInWorktree } from "./denied-paths.ts";
import { withoutHidden } from "./lendable.ts";
import { networkFor } from "./network.ts";
import { confinementFor, installation } from "./policy.ts";
import { type PrivateHome, privateHomeFor } from "./private-home.ts";

/** Limits the lent paths that the tool process is told of. They go in one argument, and are only used in messages. */
const maxNamedLent = 500;

/** The sandbox, the lent files and the private HOME of one run. */
export interface SandboxSetup {
  tools: ToolProcessOptions;
  loan: Pick<Loan, "lend" | "absent">;
  home: Pick<PrivateHome, "isNew" | "release">;
  /** Only a session's own runs have it, and not a subagent's. */
  packages?: KeptPackages;
  /** The Python environments outside the worktree that the run can install into. */
  environments: Environment[];
  network?: Pick<RunNetwork, "close">;
  /** Call it once no tool runs, before the slot goes back to the pool. */
  clear(): void;
}

/** Root loses its privileges in the sandbox, and with them the way through another user's closed folder. */
async function isReachable(launcher: string, folder: string): Promise<boolean> {
  const isRoots = (path: string): boolean => statSync(path).uid === 0 && (path === "/" || isRoots(dirname(path)));
  if (process.geteuid?.() !== 0 || isRoots(folder)) return true;
  return canMount(launcher, [{ kind: "bind", source: folder, target: folder }]);
}

/** Works out what the tools of one run may write, may not read, are lent, and find in their environment. */
export async function sandboxSetupFor(
  context: Context,
  tier: Tier,
  repository: Repository,
  slot: Slot,
  { runId, sessionId, keepsPackages }: { runId: string; sessionId: string; keepsPackages?: boolean },
  lending: Promise<LentPaths>,
): Promise<SandboxSetup> {
  const { env, folders, settings } = context;
  const network = await networkFor(context, tier);
  const { root: checkout } = repository;
  const data = ensureDataFolder(folders);
  const essential = existing([data, installation(), process.execPath]);
  const home = existing([folders.home]);
  const plainCopies = settings.worktreeBackend === "copy";
  const [chosen, privateHome] = await together([
    lending,
    privateHomeFor(context, tier, { checkout, project: projectKey(repository), sessionId, slot }),
  ]);

  // The worktree takes the checkout's path, unless that would cover something that the run cannot do without.
  const covers = [...essential, ...home, "/tmp"].some((path) => isWithin(path, checkout));
  const atCheckout = tier.name === "namespace" && !covers && (await isReachable(tier.launcher, checkout));
  const root = atCheckout ? checkout : slot.tree;
  const packages = keepsPackages
    ? new KeptPackages(keptPackagesFolder(data, sessionId), slot, { checkout, root })
    : undefined;
  const own = packages?.paths ?? [];
  const poetry = atCheckout || settings.noLend ? undefined : await PoetryLoan.find(repository, slot, env, folders.home);
  const moves: Move[] = atCheckout ? privateHome.moves : [[checkout, root], ...privateHome.moves];
  const worktree: Mount = { kind: settings.readOnly ? "ro-bind" : "bind", source: slot.tree, target: checkout };
  const denied = deniedInWorktree(context, tier, checkout);
  const confinement = confinementFor(context, tier, {
    ...{ runId, repository, worktree: root, gitConfig: agentGitConfig(slot) },
    ...{ files: slot.tree, own: slot.folder, scratch: slot.scratch, writable: [slot.outputs] },
    env: atCheckout
      ? env
      : { ...repointEnvironment(env, checkout, root), ...miseTrust(env, folders.home, checkout, root) },
    home: privateHome,
    network,
    denied: denied.hidden,
    mounts: atCheckout ? [worktree, ...linkMounts(slot.folder, checkout)] : [],
  });
  const { policy } = confinement;
  const hidden = hiddenBelow(
    checkout,
    policy.hidden.filter((path) => !denied.hidden.includes(path)),
  );
  noteHidden(slot, hidden);
  const outsideData = chosen.paths.filter((path) => !isWithin(data, join(checkout, textOf(path))));
  const unhidden = withoutHidden(checkout, outsideData, hidden);
  const { lent, withheld } = withoutHidden(checkout, unhidden.lent, hiddenBelow(checkout, denied.withheld));
  const notLent = (paths: GitPath[], reason: string): string[] =>
    paths.length > 0 ? [`Not lent (${reason}): ${someOf(paths.map(showPath))}`] : [];
  const notices = [...notLent(unhidden.withheld, hiddenReason), ...notLent(withheld, deniedReason), ...denied.notices];
  if (atCheckout) policy.hidden = policy.hidden.map((path) => throughLink(slot.folder, checkout, path));
  const needed = lent.filter((path) => !own.some((one) => one === path || liesBelow(path, one)));
  const loan = new Loan(slot, checkout, { ...chosen, paths: needed }, moves, plainCopies);
  const prefixes = [join(home[0] ?? folders.home, ".local"), ...existing([env.VIRTUAL_ENV, env.CONDA_PREFIX])];
  const environments = [...new Set(prefixes)].flatMap((users) => {
    const written = isWithin(users, checkout) ? undefined : privateHome.written(users);
    return written ? { label: join("~", relative(home[0] ?? folders.home, users)), own: written, users } : [];
  });
  return {
    tools: {
      confinement: { ...confinement, lockFd: slot.lock.fd },
      root,
      // The tools treat a path below this other folder as the same path below the root.
      checkout: atCheckout ? slot.tree : checkout,
      outputs: slot.outputs,
      guard: { rules: settings.rules, top: checkout },
      access: accessOf(settings),
      commandTimeoutSecs: settings.commandTimeoutSecs,
      lent: lent.slice(0, maxNamedLent).map(textOf),
    },
    loan: {
      absent: loan.absent,
      async lend(filling, signal) {
        const problems = await loan.lend(filling, signal);
        await poetry?.lend(signal, plainCopies, own);
        return [...notices, ...problems];
      },
    },
    ...{ home: privateHome, packages, environments, network },
    clear(): void {
      loan.takeBack();
      poetry?.takeBack();
    },
  };
}
