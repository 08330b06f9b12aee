import { ProfferError } from "../base/errors.ts";
import { aroundOwnPart, block, type DescriptionInput, describe, escapeMarkers, reportIn } from "./description.ts";
import type { Forge, PullRequest, Wording } from "./forge.ts";
import { aroundDescription, sectionsOf, withoutSections, withSections } from "./template.ts";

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
  template?: string;
  /** Whether the commit only adds to a pull request that has a subject of its own. */
  adds?: boolean;
}

export function whyClosedToPushes({ state, isFork, url }: PullRequest): string | undefined {
  if (state !== "open") return `${url} is ${state}, so nothing can be added to it.`;
  return isFork ? `The branch of ${url} is in another repository, and proffer does not push there.` : undefined;
}

function wordingFor(
  forge: Forge,
  old: PullRequest | undefined,
  submission: Submission,
  notify?: (message: string) => void,
): Wording {
  const around = old ? aroundOwnPart(withoutSections(old.body)) : aroundDescription(submission.template);
  // A pull request that a person wrote keeps its title and body.
  if (!around || (old && submission.adds)) return { title: old?.title ?? "", body: old?.body ?? "" };
  const report = reportIn(submission.message);
  const isShort = Buffer.byteLength(report) < forge.bodyLimit / 4;
  const { rest, sections } = sectionsOf(report, isShort ? around.join("") : "");
  const blocks = new Map([...sections].map(([key, text]) => [key, escapeMarkers(block(text))]));
  const filled = around.map((part) => withSections(part, blocks));
  const room = forge.bodyLimit - Buffer.byteLength(filled.join(""));
  const { text, cut } = describe(submission, room, sections.size > 0 ? rest : report);
  if (cut) notify?.("The report is too long for the description and is cut there. The commit has it all.");
  return { title: submission.title, body: filled.join(text) };
}

/** Updates the `old` pull request or opens a new one. An old one's target changes only if the user has named one. */
export async function submit(
  forge: Forge,
  old: PullRequest | undefined,
  submission: Submission,
  options: { target?: string; notify?(message: string): void },
): Promise<[PullRequest, created: boolean]> {
  const wording = wordingFor(forge, old, submission, options.notify);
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
