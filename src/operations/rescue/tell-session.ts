import { existsSync } from "node:fs";
import type { Env } from "../../base/programs.ts";
import { storeOf } from "../../git/repository.ts";
import { checkpointFor, checkpointName } from "../../sessions/checkpoints.ts";
import { ProposalHistory } from "../../sessions/proposal-history.ts";
import { Redactor } from "../../sessions/redact.ts";
import { sessionFile } from "../../sessions/store.ts";
import { SessionWriter } from "../../sessions/writer.ts";
import type { RunRecord } from "../../workspace/record.ts";

/**
 * Records a rescued proposal in its session. Otherwise, once it is dropped, the run would look as if it had saved
 * nothing, and the session would go on from the proposal before it.
 */
export async function tellSession(data: string, record: RunRecord, env: Env): Promise<void> {
  const { project, sessionId, commonDir, runId } = record;
  const path = sessionFile(data, project, sessionId);
  if (!existsSync(path)) return;
  const writer = new SessionWriter(new Redactor(env));
  writer.keptWhenEmpty = true;
  await writer.open(path, env);
  try {
    const { records } = writer;
    const git = storeOf(commonDir, env);
    const { standing } = (await ProposalHistory.read(git, records)).ledger;
    if (standing?.runId !== runId) return;
    const entry = await checkpointFor(git, standing, records, checkpointName(sessionId, records));
    if (entry) writer.append(entry);
  } finally {
    writer.close();
  }
}
