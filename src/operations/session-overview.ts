/** What helps a person to tell stored sessions apart, beyond their titles. */
import { readRecords } from "../sessions/reader.ts";
import { promptsIn } from "../sessions/rewind-points.ts";
import type { SessionInfo } from "../sessions/store.ts";
import { type Listed, listProposals, type Place } from "./proposals.ts";

/** The prompts of the session's present branch. It reads the whole session. */
export async function promptsOfSession({ path }: SessionInfo): Promise<string[]> {
  return promptsIn(await readRecords(path)).flatMap(({ prompt, abandoned }) => (abandoned ? [] : prompt));
}

/** The newest proposal of each session that has one, by the session's id. */
export async function proposalsBySession(place: Place): Promise<Map<string | null, Listed>> {
  const oldestFirst = (await listProposals(place)).toReversed();
  const superseded = oldestFirst.filter(({ state }) => state === "superseded");
  const others = oldestFirst.filter(({ state }) => state !== "superseded");
  return new Map([...superseded, ...others].map((proposal) => [proposal.session_id, proposal]));
}
