/** Notices that the agent merged, rebased onto or checked out commits of the user's, which its files then hold. */
import { count, oneLine, someOf } from "../base/text.ts";
import { sizesOf } from "../git/blobs.ts";
import { storeOf } from "../git/repository.ts";
import { headsOf } from "../workspace/agent-refs.ts";
import type { Slot } from "../workspace/slot.ts";
import { AgentObjects, unlessTemporary } from "./agent-commits.ts";
import type { Recipient } from "./import.ts";

const maxCommits = 1000;

/** Returns a sentence that names those commits, if there are any. It starts no process unless HEAD has moved. */
export async function mergedHistory(slot: Slot, to: Recipient): Promise<string | undefined> {
  const { refs, heads } = headsOf(slot);
  if (!refs || heads.every((head) => head === to.commit)) return undefined;
  const objects = new AgentObjects(slot, to);
  try {
    await objects.open(refs);
    const listing = ["rev-list", `--max-count=${maxCommits}`, "--pretty=oneline"];
    const lines = (await objects.git.text([...listing, ...heads, `^${to.commit}`])).split("\n").filter(Boolean);
    const idOf = (line: string): string => line.replace(/ .*/s, "");
    const known = await sizesOf(storeOf(to.commonDir, slot.env), lines.map(idOf));
    const users = lines.filter((line) => known.has(idOf(line)));
    if (users.length === 0) return undefined;
    const named = users.map((line) => oneLine(line.replace(/^(\w{7})\w+/, "$1"), 60));
    return (
      `The agent merged or rebased, so these changes include ${count(users.length, "commit")} that it did not write ` +
      `(${someOf(named, 3)}). Only files are delivered: merge or rebase yourself, then ask for the rest again.`
    );
  } catch (error) {
    return unlessTemporary(error);
  } finally {
    objects.close();
  }
}
