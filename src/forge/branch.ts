/** Decides the name of a session's branch on a remote, its target branch, and whether it may be moved. */
import { ProfferError } from "../base/errors.ts";
import { parentRunOf } from "../base/ids.ts";
import { count, oneLine, shellWord } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { readRefs, updateRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { trailerOf } from "../proposal/message.ts";
import { currentBranch, type Remote, type Tips } from "./remote.ts";

/** The ref `<remote>/<branch>` below this prefix is the commit that the session last pushed there. */
export const pushRecordsOf = (session: string): string => `refs/proffer/pr/${session}/`;

/** Returns the id whose branch a commit belongs on: its session's, or for a subagent's work its own run's. */
export function ownerOf(message: string): string | undefined {
  const run = trailerOf(message, "Run") ?? "";
  return (parentRunOf(run) ? run : trailerOf(message, "Session"))?.match(/^[\w-]+$/)?.[0];
}

export async function lastPush(git: Git, session: string, remote: string): Promise<[string, string] | undefined> {
  const prefix = `${pushRecordsOf(session)}${remote}/`;
  const [record] = await readRefs(git, [prefix]);
  return record && [record[0].slice(prefix.length), record[1]];
}

export async function recordPush(
  git: Git,
  session: string,
  remote: string,
  branch: string,
  commit: string,
): Promise<void> {
  const prefix = `${pushRecordsOf(session)}${remote}/`;
  const others = [...(await readRefs(git, [prefix])).keys()].filter((ref) => ref !== prefix + branch);
  await updateRefs(git, new Map(others.map((ref) => [ref, null])));
  await updateRefs(git, new Map([[prefix + branch, commit]]));
}

/** Copies the push records of `session`, so that the sessions `heirs` can update its pull requests. */
export async function copyPushRecords(git: Git, session: string, heirs: readonly string[]): Promise<void> {
  const records = [...(await readRefs(git, [pushRecordsOf(session)]))];
  const copies = heirs.flatMap((heir) =>
    records.map(([ref, commit]) => [pushRecordsOf(heir) + ref.slice(pushRecordsOf(session).length), commit] as const),
  );
  await updateRefs(git, new Map(copies));
}

export function branchFor(title: string, session: string): string {
  const words = title
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["change"];
  const slug = words.join("-");
  return `proffer/${slug.length > 40 ? slug.slice(0, 41).replace(/-[^-]*$/, "") : slug}-${session}`;
}

export async function checkBranchName(git: Git, name: string): Promise<void> {
  const odd = /^(-|refs\/|HEAD$)|\0/.test(name);
  if (!odd && (await git.lookUp(["check-ref-format", `refs/heads/${name}`])) !== null) return;
  throw new ProfferError("usage", `"${oneLine(name, 200)}" cannot name a branch.`, "Give a name such as fix/parser.");
}

/** Lists the commits of `tip` that none of `others` has, newest first. Any of `others` that is missing is ignored. */
async function commitsBeyond(
  git: Git,
  tip: string,
  others: Iterable<string>,
): Promise<Array<{ line: string; session?: string; source?: string }>> {
  const input = `${[tip, ...[...others].map((oid) => `^${oid}`)].join("\n")}\n`;
  const format = "--format=%x00%ce %h %B";
  const log = await git.text(["rev-list", "--ignore-missing", "--max-count=1000", format, "--stdin"], input);
  return [...log.replace(/^commit \w+\n\0/gm, "\0").matchAll(/\0(\S*) ([^\0]*)/g)].map(([, committer, text = ""]) => ({
    line: oneLine(text.split("\n", 1).join(), 80),
    // Whoever amends or rebases a commit becomes its committer, and from then on it is theirs.
    session: committer === git.env.GIT_COMMITTER_EMAIL ? ownerOf(text) : undefined,
    source: trailerOf(text, "Source"),
  }));
}

/** Lists the sessions that made the commits between `pushed` and its pinned commit. */
export async function sessionsIn(git: Git, pushed: string): Promise<string[]> {
  const pinned = trailerOf(await git.text(["cat-file", "commit", pushed]), "Base");
  return (await commitsBeyond(git, pushed, pinned ? [pinned] : [])).flatMap(({ session }) => session ?? []);
}

export interface RemoteBranch {
  repository: Repository;
  remote: Remote;
  tips: Tips;
  branch: string;
  /** The session that made the proposal. */
  session: string;
}

/** Lists the remote's branches that `pinned` may have come from, the likeliest first. */
async function likelyOrigins({ repository, remote, tips, branch }: RemoteBranch, pinned: string): Promise<string[]> {
  const { git, config } = repository;
  const local = await currentBranch(repository);
  const upstream = config.get(`branch.${local}.merge`)?.replace("refs/heads/", "") ?? local;
  const prefix = `refs/remotes/${remote.name}/`;
  const tracking = [...(await readRefs(git, [`--contains=${pinned}`, prefix])).keys()].map((ref) =>
    ref.slice(prefix.length),
  );
  const there = [...tips.branches].flatMap(([name, oid]) => (oid === pinned ? name : []));
  const names = new Set([upstream, tips.defaultBranch ?? "", ...there, ...tracking]);
  return [...names].filter((name) => name !== branch && tips.branches.has(name));
}

/** Returns the branch that the work started from, if the remote has one. */
export async function targetFor(destination: RemoteBranch, pinned: string): Promise<string | undefined> {
  const { repository, remote, tips } = destination;
  const names = await likelyOrigins(destination, pinned);
  for (const name of names) {
    await remote.fetch([name], tips);
    if ((await commitsBeyond(repository.git, pinned, [tips.branches.get(name) ?? ""])).length === 0) return name;
  }
  return names[0];
}

/** Uses the remote's present refs, because a remote-tracking ref may name commits that have been removed there. */
export async function refuseUnpushedHistory(destination: RemoteBranch, pinned: string, owner: string): Promise<void> {
  const { repository, remote, tips } = destination;
  // With --base, a run can start from an earlier proposal of its session.
  const unpushed = async (): ReturnType<typeof commitsBeyond> =>
    (await commitsBeyond(repository.git, pinned, [...tips.branches.values(), ...tips.tags])).filter(
      ({ session }) => session !== owner,
    );
  if ((await unpushed()).length === 0) return;
  await remote.fetch(await likelyOrigins(destination, pinned), tips);
  const commits = await unpushed();
  if (!commits[0]) return;
  const amount = commits.length < 1000 ? count(commits.length, "commit") : "1,000 or more commits";
  const message = `That would also publish ${amount} of yours that ${remote.name} lacks, up to ${commits[0].line}`;
  throw new ProfferError("refused", message, "Push them yourself, or allow it with `proffer pr --push-history`.");
}

/** The hint names the session, because `--continue` would take another one if a task has run since. */
export function howToBuildOn({ remote, branch, session }: RemoteBranch): string {
  const [from, name, id] = [remote.name, branch, session].map(shellWord);
  return `Build on it: git fetch ${from} ${name} && proffer -p TASK --resume ${id} --base FETCH_HEAD --pr. Or pick another --branch.`;
}

/** Refuses a push that drops commits, unless proffer pushed them for `sessions` or `issue`, or another branch has them. */
export async function refuseOverwriting(
  destination: RemoteBranch,
  commit: string,
  sessions: ReadonlySet<string>,
  issue?: string,
): Promise<void> {
  const { repository, remote, tips, branch } = destination;
  const tip = tips.branches.get(branch);
  if (!tip) return;
  const others = [...tips.branches].flatMap(([name, oid]) => (name === branch ? [] : oid));
  const dropped = await commitsBeyond(repository.git, tip, [commit]);
  const lost = new Set((await commitsBeyond(repository.git, tip, [commit, ...others])).map(({ line }) => line));
  const isOurs = ({ session, source }: (typeof dropped)[number]): boolean =>
    session !== undefined && (sessions.has(session) || (issue !== undefined && source === issue));
  const foreign = dropped.find((one, at) => !isOurs(one) && (at === 0 || lost.has(one.line)));
  if (!foreign) return;
  const message = `The branch ${branch} on ${remote.name} has a commit that is not this session's: ${foreign.line}`;
  throw new ProfferError("refused", message, howToBuildOn(destination));
}
