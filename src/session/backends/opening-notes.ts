/** What the model is told of its files when a run begins. */
import { someOf } from "../../base/text.ts";
import { type GitPath, showPath } from "../../git/paths.ts";
import { unfinishedOperation } from "../../git/repository.ts";
import { type Message, wordsOf } from "../../model/messages.ts";
import { deniedReason } from "../../permissions/rules.ts";
import type { ProposalHistory } from "../../sessions/proposal-history.ts";
import type { Workspace } from "./workspace.ts";

export const namesOf = (paths: readonly GitPath[]): string => someOf(paths.map(showPath), 50);

async function followUpNotes(workspace: Workspace, past: ProposalHistory, carries: boolean): Promise<string[]> {
  const given = carries ? "plus your earlier changes" : "with only those changes of yours that they took";
  const rejected = await past.rejected();
  const advice = "Do not make those changes again unless you are asked to.";
  return [
    `This is a new copy of the user's present files, ${given}. Jobs have ended.`,
    ...workspace.losses,
    ...(rejected.length > 0
      ? [`The user rejected all or some of your changes to: ${namesOf(rejected)}. ${advice}`]
      : []),
  ];
}

/** Asks for a report in the shape of the repository's template, if the proposal is likely to become a pull request. */
async function pullRequestNote({ plan, snapshot }: Workspace): Promise<string | undefined> {
  const { pinned } = snapshot.baseline;
  if (!pinned || !(plan.context.settings.pr || plan.identity.source)) return undefined;
  const { templateAt, templateNote } = await import("../../forge/template.ts");
  return templateNote((await templateAt(plan.repository.git, pinned)) ?? "");
}

function deniedNote({ snapshot, plan }: Workspace): string {
  const paths = snapshot.leftOut.flatMap(({ path, reason }) => (reason.startsWith(deniedReason) ? path : []));
  const edits = plan.context.settings.rules.filter(({ kind, effect }) => kind === "edit" && effect === "deny");
  const texts = [...new Set(edits.map(({ text }) => text))];
  return [
    paths.length > 0 &&
      `The user's permission rules keep these from you, so your copy lacks them: ${namesOf(paths)}. Do without them.`,
    texts.length > 0 &&
      `The user denies ${someOf(texts, 20)}. No change to those files is delivered, not even a command's.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** `messages` are the conversation so far, and `carries` says whether the run was given the session's earlier changes. */
export async function openingNotes(
  workspace: Workspace,
  messages: readonly Message[],
  past: ProposalHistory,
  carries: boolean,
): Promise<string[]> {
  const { absentNote, services, plan } = workspace;
  const { repository, context } = plan;
  const wasSaid = (note: string): boolean => messages.some((one) => one.role === "user" && wordsOf(one).includes(note));
  const operation = context.settings.readOnly && !context.settings.base && unfinishedOperation(repository);
  const denied = deniedNote(workspace);
  return [
    denied && !wasSaid(denied) && denied,
    repository.subfolder && `The user is in the subfolder ${repository.subfolder}.`,
    absentNote && !wasSaid(absentNote) && absentNote,
    ...(messages.length > 0 ? await followUpNotes(workspace, past, carries) : []),
    services.note,
    messages.length === 0 && (await pullRequestNote(workspace)),
    operation && `The user is in the middle of a ${operation.name}, so files may hold conflict markers.`,
  ].flatMap((note) => note || []);
}
