import { together } from "../base/concurrency.ts";
import { sizesOf } from "../git/blobs.ts";
import type { GitPath } from "../git/paths.ts";
import { readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, changesOfEach } from "../git/trees.ts";
import { planApply } from "./apply-plan.ts";
import { checkoutOf, type Found } from "./destination.ts";
import { commitToShow, type Size, sizeOfEach } from "./diff.ts";
import { rawCommitOf, trailerOf, type Verdict, verdictOf } from "./message.ts";
import { appliedPrefix, appliedRef, type ProposalHead } from "./refs.ts";

export interface Listed {
  ref: string;
  run_id: string;
  commit: string;
  created_at: string;
  /** In seconds. */
  age: number;
  subject: string;
  verdict: Verdict | null;
  verify: string | null;
  size: Size;
  /** `conflicts` means that apply without `--3way` would refuse. */
  state: "applied" | "applies" | "conflicts";
}

/** Describes any number of proposals with the same few git processes, and reads each touched file once. */
export async function describeProposals(repository: Repository, heads: readonly ProposalHead[]): Promise<Listed[]> {
  const { git } = repository;
  const twins = heads.flatMap(({ message }) => rawCommitOf(message) ?? []);
  const commits = [...heads.map(({ commit }) => commit), ...(await sizesOf(git, twins)).keys()];
  const [changesOf, sizeOf, records] = await together([
    changesOfEach(git, commits),
    sizeOfEach(git, commits),
    readRefs(git, [appliedPrefix]),
  ]);
  const checkout = checkoutOf(repository);
  const seen = new Map<GitPath, Found>();

  function stateOf(head: ProposalHead, changes: Change[] | undefined): Listed["state"] {
    if (!changes) return "conflicts";
    const { pending, obstacles } = planApply(checkout, changes, seen);
    if (obstacles.length > 0) return records.has(appliedRef(head)) ? "applied" : "conflicts";
    return pending.length > 0 ? "applies" : "applied";
  }

  return heads.map((head) => {
    const { ref, runId, commit, message, time } = head;
    const raw = rawCommitOf(message);
    const [subject = "", ...body] = message.split("\n");
    const shown = commitToShow(commit, changesOf.get(commit) ?? [], raw);
    return {
      ...{ ref, run_id: runId, commit },
      created_at: new Date(time).toISOString(),
      age: Math.max(0, Math.round((Date.now() - time) / 1000)),
      subject,
      verdict: verdictOf(body.join("\n")),
      verify: trailerOf(message, "Verify") ?? null,
      size: sizeOf.get(shown) ?? { files: 0, added: 0, removed: 0 },
      state: stateOf(head, changesOf.get(raw ?? commit)),
    };
  });
}
