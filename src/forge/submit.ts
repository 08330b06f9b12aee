import { ProfferError } from "../base/errors.ts";
import { aroundOwnPart, describe, type Facts } from "./description.ts";
import type { Forge, PullRequest } from "./forge.ts";

/** The open pull request from `branch`. One that was closed with this very commit is not opened a second time. */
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

interface Wish extends Facts {
  title: string;
  branch: string;
  commit: string;
  target: string;
  draft: boolean;
}

/** Updates the `old` pull request, which moves only to a `target` that the user has named, or opens one. */
export async function submit(
  forge: Forge,
  old: PullRequest | undefined,
  wish: Wish,
  options: { target?: string; notify?(message: string): void },
): Promise<[PullRequest, created: boolean]> {
  const around = old ? aroundOwnPart(old.body) : ["", ""];
  const { text, cut } = describe(wish, forge.bodyLimit - Buffer.byteLength(around?.join("") ?? ""));
  if (cut && around)
    options.notify?.("The report is too long for the description and is cut there. The commit has it all.");
  // A pull request that a person wrote keeps their words.
  const wording =
    old && !around ? { title: old.title, body: old.body } : { title: wish.title, body: around?.join(text) ?? text };
  if (old) return [await forge.update(old, { ...wording, target: options.target, draft: wish.draft }), false];
  try {
    return [await forge.create({ ...wish, ...wording }), true];
  } catch (error) {
    // The answer may have been lost on its way, or another process was quicker.
    const twin = await openRequest(forge, wish.branch, wish.commit).catch(() => undefined);
    if (!twin) throw error;
    return [twin, false];
  }
}
