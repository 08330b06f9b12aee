/** Records a proposal that a rescue made in its session, so that a rewind can return to it and a drop is noticed. */
import type { Git } from "../git/git.ts";
import { readRefs, updateRefs } from "../git/refs.ts";
import type { Version } from "../proposal/ledger.ts";
import { checkpointRef, rawRef } from "../proposal/refs.ts";
import type { Entry, SessionRecord } from "./records.ts";

/** The name under `refs/proffer/checkpoint/` for a session's next save. */
export const checkpointName = (sessionId: string, records: readonly SessionRecord[]): string =>
  `${sessionId}/${records.length}`;

/** Keeps the commit under `name`, and gives the entry to append. It gives none if the session has that entry already. */
export async function checkpointFor(
  git: Git,
  version: Version,
  records: readonly SessionRecord[],
  name: string | undefined,
): Promise<Entry | undefined> {
  if (records.findLast((one) => one.type === "checkpoint")?.commit === version.commit) return undefined;
  if (name) {
    const raw = (await readRefs(git, [rawRef(version.runId)])).get(rawRef(version.runId)) ?? null;
    await updateRefs(git, new Map([[checkpointRef(`${name}.raw`), raw]]).set(checkpointRef(name), version.commit));
  }
  return { type: "checkpoint", run_id: version.runId, commit: version.commit };
}
