import { posix } from "node:path";
import { elisionIn } from "../base/elision.ts";
import { isTestFile } from "../base/test-files.ts";
import { readBlobs, sizesOf } from "../git/blobs.ts";
import type { Git } from "../git/git.ts";
import { textOf } from "../git/paths.ts";
import { type Change, isRegular, symlinkMode } from "../git/trees.ts";
import { inlineTests, testChange } from "./test-changes.ts";

/** A change that a reviewer should look at before the others. */
export interface Flag {
  path: string;
  reason: string;
}

/** Files that some program runs or obeys without being asked to. */
const runsByItself: ReadonlyArray<readonly [reason: string, pattern: RegExp]> = [
  [
    "CI workflow",
    /^\.(github|gitea|forgejo)\/(workflows|actions)\/|^\.(circleci|buildkite|woodpecker|gitlab|ci)\/|(^|\/)(Jenkinsfile|(action|\.gitlab-ci|\.travis|\.drone|\.woodpecker|\.?appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild)\.ya?ml)$/i,
  ],
  [
    "git hook or hook manager",
    /(^|\/)(\.husky\/|\.githooks\/|\.lefthook\/|\.huskyrc|\.?lefthook(-local)?\.\w+$|\.pre-commit-config\.ya?ml$|\.overcommit\.yml$|\.lintstagedrc|lint-staged\.config\.|\.?simple-git-hooks\.)/i,
  ],
  [
    "install script",
    /(^|\/)(setup\.py|build\.rs|binding\.gyp|extconf\.rb|\.pnpmfile\.[cm]js|\.npmrc|\.yarnrc(\.yml)?|\.cargo\/config(\.toml)?|(pre|post)?install\.(sh|[cm]?js|ps1))$/i,
  ],
  [
    "editor task or setting",
    /(^|\/)(\.vscode\/(tasks|launch|settings)\.json$|\.zed\/|\.idea\/|\.devcontainer(\/|\.json$)|\.(exrc|nvim\.lua|dir-locals\.el)$)|\.code-workspace$/i,
  ],
  ["runs on entering the folder", /(^|\/)(\.envrc|\.?mise\.toml)$/i],
  [
    "agent instructions",
    /(^|\/)((AGENTS|CLAUDE|GEMINI)(\.\w+)?\.md$|copilot-instructions\.md$|\.(cursor|windsurf|cline)rules|\.mcp\.json$|\.(claude|agents|cursor|codex)\/)/i,
  ],
  ["proffer settings", /(^|\/)\.proffer(\/|$)/i],
];

/** Returns the parts of a package.json that run on install or on commit. */
function automaticParts(content: Buffer | undefined): string {
  const text = content ? new TextDecoder().decode(content) : "{}";
  try {
    const manifest = JSON.parse(text);
    const scripts = Object.entries(manifest.scripts ?? {}).filter(([name]) =>
      /^((pre|post)?(install|prepare|dependencies)|prepublish)$/.test(name),
    );
    return JSON.stringify([scripts.sort(), manifest.husky, manifest["simple-git-hooks"], manifest["lint-staged"]]);
  } catch {
    return text;
  }
}

/** A `..` after a name may follow another symlink anywhere, so it counts as leaving. */
function leavesRepository(path: string, target: string): boolean {
  const resolved = posix.join(posix.dirname(path), target);
  return (
    target.startsWith("/") ||
    /^(\.\.|\.git)(\/|$)/i.test(resolved) ||
    /(^|\/)(?!\.\.?\/)[^/]+\/+(\.\/+)*\.\.(\/|$)/.test(target)
  );
}

/** GitHub warns about a file of this size, and refuses one of twice as much. */
const largeBytes = 50 * 1024 * 1024;

/** The two texts of a changed file are compared only within these limits. */
const compared = { files: 500, bytes: 512 * 1024 };

/** Finds the reasons to flag a file in its two versions. A test file that was not read counts as changed. */
function reasonsInText(path: string, before: Buffer | undefined, after: Buffer | undefined): string[] {
  if (!before || !after || before.includes(0)) return isTestFile(path) ? ["existing test changed"] : [];
  const [old, now] = [before, after].map((bytes) => new TextDecoder().decode(bytes)) as [string, string];
  const [oldTests, newTests] = isTestFile(path) ? [old, now] : [inlineTests(path, old), inlineTests(path, now)];
  return [
    oldTests !== "" && oldTests !== newTests && testChange(path, oldTests, newTests),
    elisionIn(old, now) && "code replaced by a placeholder",
  ].flatMap((reason) => reason || []);
}

/** `knownSizes` has the size of each new blob. It saves a git process. */
export async function flagChanges(
  git: Git,
  changes: readonly Change[],
  knownSizes?: ReadonlyMap<string, number>,
): Promise<Flag[]> {
  const testsFirst = (one: Change, other: Change): number =>
    Number(isTestFile(other.path)) - Number(isTestFile(one.path));
  const edited = changes
    .filter(({ before, after }) => isRegular(before) && isRegular(after))
    .sort(testsFirst)
    .slice(0, compared.files);
  const unknown = [...edited.map(({ before }) => before), ...(knownSizes ? [] : changes.map(({ after }) => after))];
  const unknownOids = unknown.flatMap((entry) => entry?.oid ?? []);
  const sizes = new Map([...(knownSizes ?? []), ...(await sizesOf(git, unknownOids))]);
  const isSmall = ({ before, after }: Change): boolean =>
    [before, after].every((entry) => (sizes.get(entry?.oid ?? "") ?? Number.POSITIVE_INFINITY) <= compared.bytes);
  const hasShrunk = ({ before, after }: Change): boolean =>
    (sizes.get(after?.oid ?? "") ?? 0) < (sizes.get(before?.oid ?? "") ?? 0);
  const toCompare = new Set(
    edited.filter((one) => isSmall(one) && (isTestFile(one.path) || one.path.endsWith(".rs") || hasShrunk(one))),
  );
  const needsContent = (change: Change): boolean =>
    change.after !== null &&
    (change.after.mode === symlinkMode || posix.basename(change.path) === "package.json" || toCompare.has(change));
  const oids = changes.filter(needsContent).flatMap(({ before, after }) => [before?.oid ?? [], after?.oid ?? []]);
  const blobs = await readBlobs(git, oids.flat());
  const flags: Flag[] = [];
  for (const change of changes) {
    const { before, after } = change;
    const path = textOf(change.path);
    const flag = (reason: string): number => flags.push({ path, reason });
    const [old, now] = toCompare.has(change) ? [before, after].map((entry) => blobs.get(entry?.oid ?? "")) : [];
    if (before && after) reasonsInText(path, old, now).forEach(flag);
    else if (before && isTestFile(path)) flag("existing test deleted");
    for (const [reason, pattern] of runsByItself) if (pattern.test(path)) flag(reason);
    const size = sizes.get(after?.oid ?? "") ?? 0;
    if (size >= largeBytes) flag(`large file: ${Math.round(size / 1024 / 1024)} MB`);
    if (after?.mode === symlinkMode) {
      if (leavesRepository(path, String(blobs.get(after.oid)))) flag("symlink leaves the repository");
    } else if (after && posix.basename(path) === "package.json") {
      if (automaticParts(blobs.get(before?.oid ?? "")) !== automaticParts(blobs.get(after.oid))) flag("install script");
    }
  }
  return flags;
}
