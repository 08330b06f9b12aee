import { ProfferError } from "../base/errors.ts";
import { aroundOwnPart, type DescriptionInput, describe } from "./description.ts";
import type { Forge, PullRequest } from "./forge.ts";

/** Finds the open pull request from `branch`. One that was closed with this very commit is not opened a second time. */
export async function openRequest(forge: Forge, branch: string, commit: string): Promise<PullRequest | undefined> {
  const all = await forge.from(branch);
  const open = all.find(({ state }) => state === "open");
  const ended = !open && all.find((request) => request.commit === commit);
  if (!ended) return open;
  throw new ProfferError(
    "refused",
    `This change was ${ended.state} as ${ended.url}.`,
    "To propose it again, pick another --branch.",
  );
}

interface Submission extends DescriptionInput {
  title: string;
  branch: string;
  commit: string;
  target: string;
  draft: boolean;
}

/** Updates the `old` pull request or opens a new one. An old one's target changes only if the user has named one. */
export async function submit(
  forge: Forge,
  old: PullRequest | undefined,
  submission: Submission,
  options: { target?: string; notify?(message: string): void },
): Promise<[PullRequest, created: boolean]> {
  const around = old ? aroundOwnPart(old.body) : ["", ""];
  const { text, cut } = describe(submission, forge.bodyLimit - Buffer.byteLength(around?.join("") ?? ""));
  if (cut && around)
    options.notify?.("The report is too long for the description and is cut there. The commit has it all.");
  // A pull request that a person wrote keeps its title and body.
  const wording =
    old && !around
      ? { title: old.title, body: old.body }
      : { title: submission.title, body: around?.join(text) ?? text };
  if (old) return [await forge.update(old, { ...wording, target: options.target, draft: submission.draft }), false];
  try {
    return [await forge.create({ ...submission, ...wording }), true];
  } catch (error) {
    // The pull request may exist anyway, if the response was lost or another process opened it first.
    const existing = await openRequest(forge, submission.branch, submission.commit).catch(() => undefined);
    if (!existing) throw error;
    return [existing, false];
  }
}
