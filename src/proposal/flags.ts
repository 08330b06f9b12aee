import { posix } from "node:path";
import { readBlobs, sizesOf } from "../git/blobs.ts";
import type { Git } from "../git/git.ts";
import { textOf } from "../git/paths.ts";
import { type Change, symlinkMode } from "../git/trees.ts";

/** A change that a reviewer should look at before the others. */
export interface Flag {
  path: string;
  reason: string;
}

const testFile =
  /(^|\/)([Tt]ests?|__tests__|__snapshots__|specs?|e2e|testdata)\/|(^|\/)(tests?([_.-][^/]*)?|conftest)\.\w+$|[._-](test|spec)s?\.\w+(\.snap)?$|[a-z0-9](Tests?|Spec|IT)\.(java|kt|scala|cs|php|swift)$/;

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

/** `knownSizes` has the size of each new blob. It saves a git process. */
export async function flagChanges(
  git: Git,
  changes: readonly Change[],
  knownSizes?: ReadonlyMap<string, number>,
): Promise<Flag[]> {
  const sizes =
    knownSizes ??
    (await sizesOf(
      git,
      changes.flatMap(({ after }) => after?.oid ?? []),
    ));
  const needsContent = ({ path, after }: Change): boolean =>
    after !== null && (after.mode === symlinkMode || posix.basename(path) === "package.json");
  const oids = changes.filter(needsContent).flatMap(({ before, after }) => [before?.oid ?? [], after?.oid ?? []]);
  const blobs = await readBlobs(git, oids.flat());
  const flags: Flag[] = [];
  for (const { before, after, ...change } of changes) {
    const path = textOf(change.path);
    const flag = (reason: string): number => flags.push({ path, reason });
    if (before && testFile.test(path)) flag(after ? "existing test changed" : "existing test deleted");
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
