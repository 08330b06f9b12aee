/** Finds the proposals that reached HEAD without apply: by a cherry-pick, or by a pull request that was merged or squashed. */

import { createHash } from "node:crypto";
import { together } from "../base/concurrency.ts";
import type { Git } from "../git/git.ts";
import { asLines } from "../git/git.ts";
import type { ProposalHead } from "./refs.ts";

const maxCommits = 2000;
const maxPatchBytes = 64 * 1024 * 1024;
/** The clock of a forge may lag behind ours. */
const slackSecs = 600;

/** Maps each commit to a digest of the lines that it adds and removes. Unlike git's patch id, it counts white space. */
async function digestsOf(git: Git, commits: readonly string[]): Promise<Map<string, string>> {
  const format = ["-r", "-p", "-U0", "--no-renames", "--full-index", "--no-ext-diff", "--no-textconv"];
  const input = asLines(commits);
  const { stdout } = await git.attempt(["diff-tree", "--stdin", ...format], { input, outputLimit: maxPatchBytes });
  const parts = stdout.toString("latin1").split(/^([0-9a-f]{40,64})\n/m);
  const digests = new Map<string, string>();
  for (let at = 1; at < parts.length; at += 2) {
    // A binary file has no lines, so its ids stay.
    const lines = (parts[at + 1] ?? "").replace(/^index .*\n(?=---)|^@@.*\n/gm, "");
    digests.set(parts[at] ?? "", createHash("sha256").update(lines, "latin1").digest("hex"));
  }
  return digests;
}

/** Returns the run ids of those `heads` that a recent commit of HEAD names, or whose very change it makes. */
export async function landedAmong(git: Git, heads: readonly ProposalHead[]): Promise<Set<string>> {
  if (heads.length === 0) return new Set();
  const oldest = Math.floor(heads.reduce((least, { time }) => Math.min(least, time), Date.now()) / 1000);
  const limits = [`--max-count=${maxCommits}`, `--max-age=${Math.max(0, oldest - slackSecs)}`, "--ignore-missing"];
  const log = await git.text(["rev-list", ...limits, "--format=%at%n%B%x00", "HEAD", "--"]);
  const commits = [...log.matchAll(/commit (\w+)\n(\d+)\n([^\0]*)\0/g)].map(([, commit = "", time, message = ""]) => ({
    ...{ commit, time: Number(time) * 1000 },
    runIds: [...message.matchAll(/^[\s*]*Proffer-Run: (\S+)/gm)].map(([, runId]) => runId),
  }));
  if (commits.length === 0) return new Set();
  const digests = (all: ReadonlyArray<{ commit: string }>) =>
    digestsOf(
      git,
      all.map(({ commit }) => commit),
    );
  const [own, others] = await together([digests(heads), digests(commits)]);
  const made = new Set(others.values());
  // A commit that is older than the proposal holds an earlier version of it.
  const isNamed = ({ runId, time }: ProposalHead): boolean =>
    commits.some((commit) => commit.runIds.includes(runId) && commit.time >= time);
  return new Set(heads.flatMap((head) => (isNamed(head) || made.has(own.get(head.commit) ?? "") ? head.runId : [])));
}
