/**
 * Finds the proposals that reached HEAD without apply: by a cherry-pick, or by a pull request that was merged or squashed.
 * `drop --applied` deletes what is found here, so a proposal that is in doubt has not landed.
 */

import { asLines, type Git } from "../git/git.ts";
import { ancestorsOf, type GitPath } from "../git/paths.ts";
import { type Change, changesOfEach, type Entry, sameEntry } from "../git/trees.ts";
import { Contents } from "./contents.ts";
import { exactCommitOf, trailerOf } from "./message.ts";
import { checkpointRef, commitsBelow, type ProposalHead } from "./refs.ts";
import { holdsChanges } from "./three-way.ts";

const maxCommits = 2000;
const maxPatchBytes = 64 * 1024 * 1024;
/** A trial merge starts a git process for each file that has other changes besides the proposal's. */
const maxTrialMerges = 100;

/** What each commit of the proposals changes. */
type ChangesOf = ReadonlyMap<string, readonly Change[] | undefined>;

interface Commit {
  id: string;
  parents: string[];
  /** The author's date, in epoch milliseconds. */
  time: number;
  /** The runs that its message names, in a trailer or in the words of a pull request's description. */
  runIds: string[];
}

/** A proposal, and the commits of HEAD that it did not start from. Only those can have brought it in. */
interface Search {
  head: ProposalHead;
  commits: Commit[];
}

const baseOf = ({ message }: ProposalHead): string | undefined =>
  trailerOf(message, "Base")?.match(/^[0-9a-f]{40,64}$/)?.[0];

async function searchesFor(git: Git, tip: string, heads: readonly ProposalHead[]): Promise<Search[]> {
  const list = ["rev-list", `--max-count=${maxCommits}`, "--ignore-missing", "--format=%at %P%n%B%x00", "--stdin"];
  const log = await git.text(list, asLines([...new Set([tip, ...heads.flatMap((head) => baseOf(head) ?? [])])]));
  const recent = new Map<string, Commit>();
  for (const [, id = "", time, parents = "", message = ""] of log.matchAll(/commit (\w+)\n(\d+) (.*)\n([^\0]*)\0/g)) {
    const names = message.matchAll(/(?<=^[ \t*]*Proffer-Run: | in proffer run ` )\S+/gm);
    recent.set(id, { id, parents: parents.split(" "), time: Number(time) * 1000, runIds: [...names].flat() });
  }
  const historyOf = (start: string | undefined): Set<string | undefined> => {
    const found = new Set([start]);
    for (const id of found) for (const parent of recent.get(id ?? "")?.parents ?? []) found.add(parent);
    return found;
  };
  const ofHead = historyOf(tip);
  const since = new Map<string | undefined, Commit[]>();
  for (const base of new Set(heads.map(baseOf))) {
    const earlier = historyOf(base);
    since.set(
      base,
      [...recent.values()].filter(({ id }) => ofHead.has(id) && !earlier.has(id)),
    );
  }
  return heads.map((head) => ({ head, commits: since.get(baseOf(head)) ?? [] }));
}

/** Maps each commit to the lines that it adds and removes, each with its sign. */
async function changedLinesOf(git: Git, commits: readonly string[]): Promise<Map<string, Set<string>>> {
  const format = ["-r", "-p", "-U0", "--no-renames", "--no-ext-diff", "--no-textconv"];
  const input = asLines([...new Set(commits)]);
  const { stdout } = await git.attempt(["diff-tree", "--stdin", ...format], { input, outputLimit: maxPatchBytes });
  const parts = stdout.toString("latin1").split(/^([0-9a-f]{40,64})\n/m);
  const lines = new Map<string, Set<string>>();
  for (let at = 1; at < parts.length; at += 2) lines.set(parts[at] ?? "", new Set(parts[at + 1]?.match(/^[-+].*/gm)));
  return lines;
}

/** A commit that touches every file of a proposal. `files` are those files as the commit leaves them. */
interface Candidate {
  head: ProposalHead;
  changes: readonly Change[];
  commit: Commit;
  files: ReadonlyMap<GitPath, Entry | null>;
}

async function candidatesFor(git: Git, searches: readonly Search[], changesOf: ChangesOf): Promise<Candidate[]> {
  const ids = new Set<string>();
  for (const commits of new Set(searches.map((one) => one.commits))) for (const { id } of commits) ids.add(id);
  const filesOf = new Map<string, Candidate["files"]>();
  for (const [id, changes] of await changesOfEach(git, [...ids]))
    filesOf.set(id, new Map(changes.map(({ path, after }) => [path, after])));
  return searches.flatMap(({ head, commits }) => {
    const changes = changesOf.get(head.commit) ?? [];
    const paths = new Set(changes.map(({ path }) => path));
    // If a filter failed, the proposal has a change that git did not store, and that no commit can have brought in.
    const isStored = ({ path }: Change): boolean => [path, ...ancestorsOf(path)].some((one) => paths.has(one));
    if (changes.length === 0 || !changesOf.get(exactCommitOf(head))?.every(isStored)) return [];
    return commits.flatMap((commit) => {
      const files = filesOf.get(commit.id);
      return files && changes.every(({ path }) => files.has(path)) ? { head, changes, commit, files } : [];
    });
  });
}

/**
 * Finds the proposals that a commit names, whatever a reviewer has changed in it. A run keeps its id when a prompt
 * replaces its proposal, so the name may stand for an earlier version. A cherry-pick keeps the date of its version.
 * A squash does not, so it counts only if the session's checkpoints show that there was no other.
 */
async function namedAmong(git: Git, candidates: readonly Candidate[]): Promise<Set<ProposalHead>> {
  const naming = candidates.filter(({ head, commit }) => commit.runIds.includes(head.runId));
  const checkpoints = naming.length > 0 ? await commitsBelow(git, checkpointRef("")) : [];
  const isOnlyVersion = ({ runId, commit }: ProposalHead): boolean => {
    const versions = checkpoints.filter(({ message }) => trailerOf(message, "Run") === runId);
    return versions.length > 0 && versions.every((version) => version.commit === commit);
  };
  return new Set(naming.flatMap(({ head, commit }) => (commit.time === head.time || isOnlyVersion(head) ? head : [])));
}

/** Finds the proposals whose whole change one commit makes, perhaps among other changes. */
async function madeAmong(git: Git, candidates: readonly Candidate[]): Promise<Set<ProposalHead>> {
  const isExact = ({ changes, files }: Candidate): boolean =>
    changes.every(({ path, after }) => sameEntry(after, files.get(path) ?? null));
  const made = new Set(candidates.filter(isExact).map(({ head }) => head));
  const rest = candidates.filter(({ head }) => !made.has(head));
  if (rest.length === 0) return made;
  // The lines only spare most of the merges. They prove nothing, since the same lines may be in another place.
  const linesOf = await changedLinesOf(git, [
    ...rest.map(({ head }) => head.commit),
    ...rest.map(({ commit }) => commit.id),
  ]);
  const contents = new Contents(git);
  let trials = 0;
  for (const { head, changes, commit, files } of rest) {
    const [own = [], others] = [linesOf.get(head.commit), linesOf.get(commit.id)];
    if (made.has(head) || !others || !allIn(own, others)) continue;
    if (++trials > maxTrialMerges) break;
    if (await holdsChanges(contents, files, changes)) made.add(head);
  }
  return made;
}

function allIn(lines: Iterable<string>, others: ReadonlySet<string>): boolean {
  for (const line of lines) if (!others.has(line)) return false;
  return true;
}

/** Returns those `heads` that a recent commit of HEAD names, or whose change it makes. */
export async function landedAmong(
  git: Git,
  heads: readonly ProposalHead[],
  changesOf: ChangesOf,
): Promise<Set<ProposalHead>> {
  const tip = heads.length > 0 && (await git.lookUp(["rev-parse", "--verify", "--quiet", "HEAD"]));
  if (!tip) return new Set();
  const searches = (await searchesFor(git, tip, heads)).filter(({ commits }) => commits.length > 0);
  const candidates = searches.length > 0 ? await candidatesFor(git, searches, changesOf) : [];
  const named = await namedAmong(git, candidates);
  const rest = candidates.filter(({ head }) => !named.has(head));
  return new Set([...named, ...(await madeAmong(git, rest))]);
}
