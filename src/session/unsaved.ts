import type { RunResult } from "./events.ts";

/** Whether a prompt of a session that stays open left its changes in a worktree alone. The next prompt rescues them. */
export const leftUnsaved = (result: RunResult | null): boolean => Boolean(result?.worktree && !result.proposal_ref);
