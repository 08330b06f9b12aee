/** The picker of `/resume` and of a bare `--resume`. It opens with the titles, and the rest is filled in as it is read. */
import { count, oneLine } from "../../base/text.ts";
import type { Listed } from "../../operations/proposals.ts";
import { promptsOfSession, proposalsBySession } from "../../operations/session-overview.ts";
import { findSession, listSessions, type SessionInfo } from "../../sessions/store.ts";
import type { CommandContext } from "../command-context.ts";
import type { Choice } from "../state.ts";
import { span } from "../text/line.ts";
import type { Role } from "../theme.ts";
import { tell } from "../transcript.ts";
import { ago, switchSession } from "./sessions.ts";

interface Known {
  info: SessionInfo;
  /** Null if the session cannot be read. */
  prompts?: string[] | null;
  proposal?: Listed;
}

const states: Record<Listed["state"], [text: string, role: Role]> = {
  applies: ["◆ proposal", "accent"],
  applied: ["✓ applied", "good"],
  conflicts: ["✗ conflicts", "warning"],
  superseded: ["◇ superseded", "muted"],
};

function choiceOf({ info, prompts, proposal }: Known, presentId: string | undefined): Choice {
  const { id, title, updated, forked_from } = info;
  const [state, role] = proposal ? states[proposal.state] : ["", "muted" as const];
  const size = prompts ? count(prompts.length, "prompt") : prompts === null ? "damaged" : "";
  const label = title || "(no name)";
  const remark = id === presentId ? "this one: " : forked_from ? "fork: " : "";
  const said = (prompts ?? []).map((prompt) => `› ${oneLine(prompt.slice(0, 500))}`);
  const changes = proposal ? ` · ${count(proposal.size.files, "file")}: ${proposal.subject}` : "";
  return {
    ...{ value: id, label, detail: [id, state, remark, ...said].join(" ") },
    row: {
      left: [span(remark, "muted"), span(label)],
      right: [span(state.padEnd(12), role), span(size.padStart(11) + ago(updated).padStart(13), "muted")],
    },
    preview: [id + changes, ...said.slice(-3)].join("\n"),
  };
}

/** Gives the id that the user picks, undefined if they go back, and null if there is none to pick. */
export async function askForSession(ui: CommandContext): Promise<string | null | undefined> {
  const { interactive, presenter } = ui;
  const { context, repository } = interactive;
  const all = listSessions(context.folders.data, repository).map((info): Known => ({ info }));
  if (all.length === 0) {
    tell(ui.state, `There are no sessions for project ${repository.project}.`);
    return null;
  }
  const presentId = interactive.storedId;
  const choices = all.map((known) => choiceOf(known, presentId));
  let isOpen = true;
  const addProposals = async (): Promise<void> => {
    const proposals = await proposalsBySession(context);
    for (const [at, known] of all.entries()) {
      known.proposal = proposals.get(known.info.id);
      choices[at] = choiceOf(known, presentId);
    }
    presenter.refresh();
  };
  const addPrompts = async (): Promise<void> => {
    for (const [at, known] of all.entries()) {
      if (!isOpen) return;
      known.prompts = await promptsOfSession(known.info).catch(() => null);
      choices[at] = choiceOf(known, presentId);
      presenter.refresh();
    }
  };
  Promise.all([addProposals(), addPrompts()]).catch((error) => ui.report(error));
  const question = { title: "Resume a session", placeholder: "Type to search the titles and prompts" };
  const id = await ui.dialogs.pick(question, choices, all.find(({ info }) => info.id !== presentId)?.info.id);
  isOpen = false;
  return id;
}

export async function resume(ui: CommandContext, typed: string): Promise<void> {
  const { interactive } = ui;
  const id = typed ? findSession(interactive.context.folders.data, typed).id : await askForSession(ui);
  if (id && id !== interactive.storedId) switchSession(ui, `/resume ${id}`, () => ({ kind: "resume", id }));
}
