/** Finds what `--verify` can see and no proposal holds: changes to what the run was given, and undeclared packages. */
import type { GitPath } from "../../git/paths.ts";
import { withoutReinstalled } from "../../lending/conventions.ts";
import { type AddedPackage, addedPackages, undeclaredAmong } from "../../lending/undeclared.ts";
import { listInWorktree, outsideBaseline, watchFiles } from "../../lending/watch.ts";
import type { Slot } from "../../workspace/slot.ts";
import type { SandboxSetup } from "../confinement/sandbox-setup.ts";

/** Given the paths that the proposal changes, lists the changes that it lacks. Nothing may be running in the worktree. */
export type Undelivered = (delivered: readonly GitPath[]) => Promise<GitPath[]>;

interface Given extends Pick<SandboxSetup, "packages" | "environments"> {
  checkout: string;
  /** The paths of earlier work that was merged in. */
  carried: ReadonlySet<GitPath>;
}

/** Runs `setUp`, whose files and packages count as given, and watches from then on. */
export async function watchUndelivered(
  slot: Slot,
  { checkout, carried, packages, environments }: Given,
  setUp?: () => Promise<void>,
): Promise<Undelivered> {
  const added = (): Promise<AddedPackage[]> => addedPackages(slot, checkout, environments);
  const listing = setUp && (await listInWorktree(slot, await outsideBaseline(slot)));
  const earlier = new Set((setUp ? await added() : []).map(({ shown }) => shown));
  await setUp?.();
  const bySetUp = new Set((setUp ? await added() : []).flatMap(({ shown }) => (earlier.has(shown) ? [] : shown)));
  const watch = await watchFiles(slot, await outsideBaseline(slot), { checkout, listing });
  return async (delivered) => {
    const inProposal = new Set([...delivered, ...carried]);
    const altered = [...(await watch()), ...((await packages?.edited()) ?? [])].filter((path) => !inProposal.has(path));
    const byAgent = (await added()).filter(({ shown }) => !bySetUp.has(shown));
    return [...(await undeclaredAmong(byAgent, slot, delivered)), ...withoutReinstalled(slot.tree, altered, delivered)];
  };
}
