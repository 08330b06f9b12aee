/** What the sandbox can do for the paths that the user's permission rules deny, and what it cannot. */

import { dirname, join, relative } from "node:path";
import { entryAt, existing, isWithin, withHome } from "../../base/files.ts";
import { oneLine, someOf } from "../../base/text.ts";
import { textOf } from "../../git/paths.ts";
import type { Repository } from "../../git/repository.ts";
import { literalStart } from "../../permissions/path-patterns.ts";
import { coveredBelow, pathRules } from "../../permissions/paths.ts";
import type { PathRule } from "../../permissions/rules.ts";
import type { Mount } from "../../sandbox/policy.ts";
import type { Tier } from "../../sandbox/tiers.ts";
import { accessOf, type Context } from "../../settings/context.ts";
import { installation } from "./policy.ts";

export interface DeniedPaths {
  /** The denied paths that are not lent to the run. */
  withheld: string[];
  /** What the sandbox hides. */
  hidden: string[];
  mounts: Mount[];
  /** Says where the rules are only advisory. */
  notices: string[];
}

/** Each becomes an argument of the launcher, and a mount or some rules. */
const maxPaths = 300;
const maxFoldersOutside = 200;
const system = /^\/(private\/)?((etc|usr|s?bin|lib\w*|proc|sys|dev|System|Library)(\/|$)|(tmp|var|run|opt)$)/;

/** Installed packages and `.git` are never hidden. A rule on them only saves tokens, and commands need them. */
const isInstalled = (path: string): boolean =>
  /\/(node_modules|\.git)(\/|$)/.test(path) ||
  [path, dirname(path)].some((folder) => entryAt(join(folder, "pyvenv.cfg")));

/** The existing paths that the rules cover, and the rules that reach too far to be searched outside `folder`. */
function find(rules: readonly PathRule[], folder: string): { paths: string[]; tooWide: string[] } {
  const paths = coveredBelow(folder, rules).found;
  const tooWide: string[] = [];
  for (const rule of rules) {
    for (const { start, rest } of rule.patterns.map(literalStart)) {
      // A link has a pattern of its own for where it leads.
      if (isWithin(start, folder) || existing([start])[0] !== start) continue;
      const { found, isWhole } =
        rest.length > 0
          ? coveredBelow(start, [rule], { maxFolders: maxFoldersOutside })
          : { found: [start], isWhole: true };
      if (isWhole) paths.push(...found);
      else tooWide.push(`${rule.text} outside the project`);
    }
  }
  return { paths: [...new Set(paths)], tooWide };
}

function advisory(what: string, places: readonly string[], folder: string, { settings }: Context): string[] {
  if (places.length === 0 || accessOf(settings) !== "full") return [];
  const names = places.map((path) => oneLine(isWithin(path, folder) ? relative(folder, path) : path, 100));
  return [`Permission rules are advisory here, since a command can still ${what}: ${someOf([...new Set(names)], 5)}`];
}

/** `canHide` says whether the tier can hide a path that commands could do without. */
function forReading(context: Context, tier: Tier, folder: string, canHide = (_: string) => true): DeniedPaths {
  const { settings, folders, env } = context;
  const rules = pathRules(settings.rules, "read", "deny");
  if (rules.length === 0) return { withheld: [], hidden: [], mounts: [], notices: [] };
  const { paths, tooWide } = find(rules, folder);
  const [data = folders.data] = existing([folders.data]);
  const programs = env.PATH?.split(":").filter((path) => path.startsWith("/")) ?? [];
  const needed = existing([folder, folders.home, data, installation(), process.execPath, ...programs]);
  const writable = existing(settings.writable.map((path) => withHome(path, folders.home)));
  const isNeeded = (path: string): boolean =>
    isInstalled(path) ||
    needed.some((one) => isWithin(one, path)) ||
    (!isWithin(path, folder) && (system.test(path) || isWithin(path, data)));
  const spare = paths.filter((path) => !isNeeded(path));
  // Landlock cannot deny a path below one that it allows.
  const isAllowed = (path: string): boolean => tier.name === "landlock" && writable.some((one) => isWithin(path, one));
  const hidden =
    tier.name === "off" ? [] : spare.filter((path) => canHide(path) && !isAllowed(path)).slice(0, maxPaths);
  const open = [...paths.filter((path) => !hidden.includes(path)), ...tooWide];
  return { withheld: spare, hidden, mounts: [], notices: advisory("read", open, folder, context) };
}

/** For a run in a worktree. Changes need no guard here: the host keeps them out of the proposal. */
export function deniedInWorktree(context: Context, tier: Tier, checkout: string): DeniedPaths {
  return forReading(context, tier, checkout);
}

/** For a folder that is edited in place. A tracked file is never hidden there, or git would take it for deleted. */
export async function deniedInPlace(
  context: Context,
  tier: Tier,
  { folder, repository }: { folder: string; repository?: Repository },
): Promise<DeniedPaths> {
  const rules = pathRules(context.settings.rules, "edit", "deny");
  const listed = rules.length > 0 && repository ? await repository.git.records(["ls-files", "-z"]) : [];
  const tracked = listed.map((path) => join(repository?.root ?? "", textOf(path)));
  const canHide = (path: string): boolean =>
    !isWithin(path, folder) || (tier.name !== "landlock" && !tracked.some((one) => isWithin(one, path)));
  const reading = forReading(context, tier, folder, canHide);
  const visible = coveredBelow(folder, rules).found.filter((path) => !reading.hidden.includes(path));
  const canMount = (path: string): boolean =>
    tier.name === "namespace" && !isInstalled(path) && !entryAt(path)?.isSymbolicLink();
  const guarded = visible.filter(canMount).slice(0, maxPaths);
  const open = visible.filter((path) => !guarded.includes(path));
  return {
    ...reading,
    mounts: guarded.map((path) => ({ kind: "ro-bind", source: path, target: path })),
    notices: [...reading.notices, ...advisory("change", open, folder, context)],
  };
}
