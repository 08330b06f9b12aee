/** What a proposal's session remembers of it, beyond the commit. */
import { oneLine } from "../base/text.ts";
import { sizesOf } from "../git/blobs.ts";
import type { Repository } from "../git/repository.ts";
import { trailerOf } from "../proposal/message.ts";
import type { StoredProposal } from "../proposal/stored.ts";
import { branchTo, readRecords } from "../sessions/reader.ts";
import type { SessionRecord } from "../sessions/records.ts";
import { promptIn } from "../sessions/rewind-points.ts";
import { sessionFile } from "../sessions/store.ts";
import type { Context } from "../settings/context.ts";

export interface EarlierVersion {
  commit: string;
  time: string;
  /** The start of the prompt that led to it. */
  prompt: string;
}

export interface Past {
  earlier: EarlierVersion[];
  verifyOutput: string | null;
  /** The cost and the time of the proposal's own run. */
  cost: number | null;
  elapsed_ms: number | null;
}

/** The records that lead to the proposal, from the run in which its work began. */
async function recordsOf({ folders }: Context, { project }: Repository, { message, commit }: StoredProposal) {
  const id = trailerOf(message, "Session")?.match(/^\w+$/)?.[0];
  // A proposal can be reviewed without its session, which may be deleted, damaged or on another machine.
  const records = id ? await readRecords(sessionFile(folders.data, project, id)).catch(() => []) : [];
  const last = records.findLast((record) => record.type === "checkpoint" && record.commit === commit);
  const branch: SessionRecord[] = last ? branchTo(records, last.id) : [];
  const start = branch.findLastIndex((record) => record.type === "run" && !record.carries);
  return branch.slice(Math.max(0, start));
}

export async function pastOf(context: Context, repository: Repository, proposal: StoredProposal): Promise<Past> {
  const versions = new Map<string, EarlierVersion>();
  const past: Omit<Past, "earlier"> = { verifyOutput: null, cost: null, elapsed_ms: null };
  let [prompt, startedAt] = ["", 0];
  for (const record of await recordsOf(context, repository, proposal)) {
    const { time } = record;
    prompt = promptIn(record) ?? prompt;
    if (record.type === "run") [startedAt, past.cost] = [Date.parse(time), null];
    if (record.type === "message" && record.message.role === "assistant" && record.message.cost !== undefined)
      past.cost = (past.cost ?? 0) + record.message.cost;
    if (record.type !== "checkpoint") continue;
    const { commit } = record;
    past.verifyOutput = record.verify_output ?? past.verifyOutput;
    past.elapsed_ms = Date.parse(time) - startedAt;
    if (commit && !versions.has(commit)) versions.set(commit, { commit, time, prompt: oneLine(prompt, 80) });
  }
  versions.delete(proposal.commit);
  const kept = await sizesOf(repository.git, [...versions.keys()]);
  return { ...past, earlier: [...versions.values()].filter(({ commit }) => kept.has(commit)) };
}
