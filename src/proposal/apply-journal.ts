/** The record of an apply that is under way. If it outlives its process, that apply was killed or lost power. */

import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { bytesOf } from "../base/files.ts";
import { parseJson } from "../base/text.ts";
import type { Repository } from "../git/repository.ts";
import type { Change } from "../git/trees.ts";
import type { Write } from "./apply-plan.ts";
import { syncPaths } from "./apply-write.ts";

export interface Journal {
  runId: string;
  commit: string;
  writes: readonly Write[];
  /** What records the writes once they are made. Null deletes a ref. */
  refs: Record<string, string | null>;
  /** Whether the writes take an apply back. */
  undoes?: boolean;
}

interface StoredJournal extends Omit<Journal, "writes"> {
  version: number;
  /** `merged` is in base64. */
  writes: Array<Change & { merged?: string }>;
}

export const journalPath = ({ gitDir }: Repository): string => join(gitDir, "proffer-apply.json");

export async function writeJournal(repository: Repository, { writes, ...rest }: Journal): Promise<void> {
  const encoded = writes.map((write) => ({ ...write, merged: write.merged?.toString("base64") }));
  const stored: StoredJournal = { version: 1, ...rest, writes: encoded };
  writeFileSync(journalPath(repository), JSON.stringify(stored), { mode: 0o600 });
  await syncPaths([journalPath(repository), repository.gitDir]);
}

/** Returns null if the journal is incomplete. Its apply had then not touched the checkout. */
export function readJournal(repository: Repository): Journal | null {
  const stored = parseJson(bytesOf(journalPath(repository)).toString()) as StoredJournal | undefined;
  if (stored === undefined) return null;
  if (stored?.version !== 1) {
    const message = `A newer proffer was interrupted during an apply, as ${journalPath(repository)} shows.`;
    throw new ProfferError("refused", message, "Run that apply again with the newer version.");
  }
  const writes = stored.writes.map(({ merged, ...change }) =>
    merged === undefined ? change : { ...change, merged: Buffer.from(merged, "base64") },
  );
  return { ...stored, writes };
}

export const removeJournal = (repository: Repository): void => rmSync(journalPath(repository), { force: true });
