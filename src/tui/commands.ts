/** The one table of slash commands. Completion and `/help` are derived from it. */
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { changeEndpoint, changeModel } from "./actions/gateway.ts";
import { compact, send, steer } from "./actions/prompts.ts";
import { apply, askForReview, openPullRequest, resolve, showDiff, undo } from "./actions/proposal.ts";
import { toolRows, usageRows } from "./actions/reports.ts";
import { exportPage, rename, switchSession } from "./actions/sessions.ts";
import { reload } from "./actions/settings.ts";
import { hasModel, setUp } from "./actions/setup.ts";
import type { CommandContext } from "./command-context.ts";
import { type Action, actions, keysFor } from "./input/bindings.ts";
import { returnToEditor } from "./input/editor.ts";
import type { Choice, PageRow } from "./state.ts";
import { clearTranscript } from "./transcript.ts";

interface SlashCommand {
  name: string;
  aliases?: string[];
  /** The command's arguments, if it takes any: `TEXT` is required and `[TEXT]` is optional. */
  words?: string;
  about: string;
  run(ui: CommandContext, words: string): unknown;
}

const usageOf = ({ name, words }: SlashCommand): string => `/${name} ${words ?? ""}`.trim();

/** The user's own commands. One that has the name of a built-in command is hidden by it. */
async function ownCommands({ interactive }: CommandContext): Promise<Choice[]> {
  const { commands } = await interactive.customisations();
  return commands
    .filter(({ name }) => !commandNamed(name))
    .map(({ name, about }) => ({ value: `/${name}`, label: `/${name} [words]`, detail: about }));
}

async function help(ui: CommandContext): Promise<void> {
  const { state, dialogs } = ui;
  const own = await ownCommands(ui);
  return dialogs.page("Help", [
    "Commands",
    ...slashCommands.map(
      (command): PageRow => [[usageOf(command), ...(command.aliases ?? [])].join(", /"), command.about],
    ),
    ["!CMD", "run a command in the sandbox; the model hears of it"],
    ["!!CMD", "the same, without telling the model"],
    ["@FILE", "pick a file, and attach it"],
    ...(own.length > 0 ? ["Your commands", ...own.map(({ value, detail = "" }): PageRow => [value, detail])] : []),
    "Keys",
    ...(Object.keys(actions) as Action[]).map(
      (action): PageRow => [keysFor(state.bindings, action).slice(0, 3).join(", "), actions[action].about],
    ),
  ]);
}

export const slashCommands: readonly SlashCommand[] = [
  { name: "help", about: "commands and keys", run: help },
  { name: "diff", about: "review the changes: comment, reject, apply", run: showDiff },
  {
    name: "apply",
    words: "[FLAG]",
    about: "write the proposal into your checkout; takes --3way, --strict and --commit",
    run: apply,
  },
  { name: "undo", about: "take the last apply back out of your checkout", run: undo },
  {
    name: "pr",
    words: "[FLAG]",
    about: "push the proposal and open its pull request; takes --draft",
    run: openPullRequest,
  },
  { name: "review", words: "[TEXT]", about: "have a fresh context look for bugs in the proposal", run: askForReview },
  { name: "resolve", words: "[TEXT]", about: "have the agent resolve conflicts with your files", run: resolve },
  { name: "steer", words: "TEXT", about: "reach the model after the running tool calls", run: steer },
  {
    name: "tree",
    about: "go back to an earlier prompt, with the files as they were then",
    run: async (ui) => (await import("./actions/tree.ts")).goBack(ui),
  },
  {
    name: "jobs",
    about: "watch, steer or stop subagents and background commands",
    run: async (ui) => (await import("./inbox/jobs-screen.ts")).openOwnJobs(ui),
  },
  {
    name: "proposals",
    about: "this repository's runs and proposals: watch, compare, land or drop",
    run: async (ui) => (await import("./inbox/inbox-screen.ts")).openInbox(ui),
  },
  {
    name: "background",
    words: "TASK",
    about: "start another run, which goes on if you leave",
    run: async (ui, task) => (await import("./actions/background.ts")).startInBackground(ui, task),
  },
  {
    name: "plan",
    words: "[TASK]",
    about: "turn read-only plan mode on or off, or plan TASK",
    run: async (ui, task) => (await import("./actions/plan.ts")).plan(ui, task),
  },
  {
    name: "go",
    words: "[TEXT]",
    about: "leave plan mode, and have the plan carried out",
    run: async (ui, more) => (await import("./actions/plan.ts")).goAhead(ui, more),
  },
  { name: "model", words: "[NAME]", about: "pick from the models of your providers", run: changeModel },
  { name: "endpoint", words: "[URL]", about: "set and check the gateway's URL", run: changeEndpoint },
  { name: "setup", about: "edit and save the gateway, the model and other settings", run: setUp },
  {
    name: "resume",
    aliases: ["sessions"],
    words: "[ID]",
    about: "search the sessions, and go on with one",
    run: async (ui, id) => (await import("./actions/resume.ts")).resume(ui, id),
  },
  { name: "name", words: "TITLE", about: "rename this session", run: rename },
  { name: "new", about: "start a new session", run: (ui) => switchSession(ui, "/new", () => ({ kind: "new" })) },
  {
    name: "fork",
    about: "go on in a copy of this session, from now or an earlier prompt",
    run: async (ui) => (await import("./actions/tree.ts")).fork(ui),
  },
  { name: "clear", about: "clear the screen and keep the context", run: ({ state }) => clearTranscript(state) },
  { name: "compact", words: "[TEXT]", about: "summarise older messages; TEXT says what to keep", run: compact },
  {
    name: "copy",
    about: "copy a message or a code block",
    run: async (ui) => (await import("./actions/copy.ts")).copy(ui),
  },
  { name: "export", words: "[FILE]", about: "write the session as an HTML page", run: exportPage },
  {
    name: "usage",
    about: "this session's tokens",
    run: (ui) => ui.dialogs.page("Usage", usageRows(ui.interactive.meter, ui.interactive.messages, ui.state.footer)),
  },
  {
    name: "tools",
    about: "this session's tool calls",
    run: (ui) => ui.dialogs.page("Tool calls", ui.interactive.redactor.data(toolRows(ui.interactive.messages))),
  },
  { name: "reload", about: "read settings, instructions, skills and themes again", run: reload },
  { name: "exit", aliases: ["quit", "q"], about: "leave, and print the proposal", run: (ui) => ui.leave() },
];

export const commandNamed = (name: string): SlashCommand | undefined =>
  slashCommands.find((one) => [one.name, ...(one.aliases ?? [])].includes(name.toLowerCase()));

export async function commandChoices(ui: CommandContext): Promise<Choice[]> {
  const builtIn = slashCommands.flatMap((command) =>
    [command.name, ...(command.aliases ?? [])].map((name) => ({
      value: `/${name}`,
      label: usageOf({ ...command, name }),
      detail: command.about,
    })),
  );
  return [...builtIn, ...(await ownCommands(ui))];
}

/** A line such as `/etc/hosts is wrong` is a prompt. */
export const isSlashCommand = (text: string): boolean => /^\/[\p{L}\p{N}_:.-]*(\s|$)/u.test(text.slice(0, 200));

export async function runSlashCommand(ui: CommandContext, text: string): Promise<void> {
  const [name = "", rest = ""] = text.slice(1).split(/\s(.*)/s);
  const words = rest.trim();
  const command = commandNamed(name);
  // The session expands these itself.
  if (!command && (await ownCommands(ui)).some(({ value }) => value === `/${name}`))
    return (await hasModel(ui)) ? send(ui, text) : returnToEditor(ui.state.editor, [text]);
  if (!command)
    throw new ProfferError(
      "usage",
      `There is no command /${oneLine(name, 40)}.`,
      "/help lists them. Up brings back what you typed.",
    );
  if (words ? !command.words : /^[A-Z]/.test(command.words ?? "")) {
    throw new ProfferError(
      "usage",
      `/${command.name} ${words ? "takes no words" : `needs ${command.words}`}.`,
      `Type ${usageOf(command)}`,
    );
  }
  await command.run(ui, words);
}
