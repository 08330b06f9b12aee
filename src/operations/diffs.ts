/** Reads proposals as a reviewer needs them: file by file and line by line. */

import { ProfferError } from "../base/errors.ts";
import { type FileDiff, splitPatch } from "../proposal/file-diffs.ts";
import type { Flag } from "../proposal/flags.ts";
import { descriptionOf, verificationIn } from "../proposal/message.ts";
import type { Verification } from "../proposal/verification.ts";
import { compareProposals, type Place, showProposal } from "./proposals.ts";

export interface Diff {
  /** The proposal that can be landed as it is shown. A comparison has none, nor has work in progress. */
  proposal: { ref: string; commit: string; files: number; applied: boolean } | null;
  /** The subject and the body. */
  description: string;
  verify: Verification | null;
  flags: Flag[];
  files: FileDiff[];
}

export const maxDiffBytes = 8 * 1024 * 1024;
export const noDiff: Diff = { proposal: null, description: "", verify: null, flags: [], files: [] };

/** `command` prints the patch if it is too long to be split. */
export function filesIn(patch: Buffer | null, command: string): FileDiff[] {
  if (patch && patch.length <= maxDiffBytes) return splitPatch(patch.toString());
  throw new ProfferError("usage", "The diff is over 8 MB, too long for this screen.", `Read it with: ${command}`);
}

export async function diffOfProposal(options: Place & { ref: string }): Promise<Diff> {
  const { ref, commit, state, size, message, flags, patch } = await showProposal(options);
  return {
    proposal: { ref, commit, files: size.files, applied: state === "applied" },
    description: descriptionOf(message),
    verify: verificationIn(message),
    flags,
    files: filesIn(patch, `git show ${ref}`),
  };
}

export async function diffBetween(place: Place, names: readonly [string, string]): Promise<Diff> {
  const { from, to, patch } = await compareProposals(place, names);
  const [one, other] = [from, to].map((ref) => ref.split("/").at(-1));
  return { ...noDiff, description: `From ${one} to ${other}`, files: filesIn(patch, `git diff ${from} ${to}`) };
}
