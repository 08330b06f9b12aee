import { ProfferError, toProfferError } from "../../base/errors.ts";
import type { Client } from "../../control/client.ts";
import type * as Remote from "../../control/remote.ts";
import type { ServeOptions } from "../../control/serve.ts";
import { errorEvent, failedStart } from "../../session/events.ts";
import { refuseNesting } from "../../session/preconditions.ts";
import { readStdin } from "../../terminal/input.ts";
import { printJson } from "../../terminal/print.ts";
import { type Command, type Invocation, jsonFlag, textFlag } from "../command.ts";
import { wrongUsage } from "../parse.ts";
import { originOf, runFlags } from "./run.ts";

/** These settings apply only to the single result of a headless run. */
const headlessOnly: readonly string[] = ["diff", "attempts", "pr"];

const hostFlags = {
  settings: runFlags.settings.filter((name) => !headlessOnly.includes(name)),
  flags: {
    ...runFlags.flags,
    "idle-timeout-secs": { about: "quit when no prompt has run for this many seconds (default: never)", value: "N" },
  },
} satisfies Partial<Command>;

function serveOptionsOf(command: Command, invocation: Invocation): ServeOptions {
  const typed = textFlag(invocation, "idle-timeout-secs")?.trim() ?? "0";
  if (!/^\d+$/.test(typed)) throw wrongUsage(command, "--idle-timeout-secs must be a whole number.");
  return { ...invocation.context(), origin: originOf(invocation), idleSecs: Number(typed) };
}

/** With --json, prints a failure as JSON too. A command that streams events ends with a `result`, as a run does. */
function failAsJson({ flags }: Invocation, streams: boolean): (cause: unknown) => never {
  return (cause) => {
    const error = toProfferError(cause);
    if (flags.json) (streams ? failedStart(error) : [errorEvent(error)]).forEach(printJson);
    throw error;
  };
}

type Act = (
  remote: typeof Remote,
  client: Client,
  json: boolean,
  invocation: Invocation,
) => Promise<number | undefined>;

function remoteCommand(command: Omit<Command, "run">, act: Act): Command {
  const run = async (invocation: Invocation): Promise<number | undefined> => {
    const { words, flags, env } = invocation;
    refuseNesting({ env });
    const remote = await import("../../control/remote.ts");
    return act(
      remote,
      await remote.Client.connect(invocation.context().folders.data, words[0] ?? ""),
      !!flags.json,
      invocation,
    );
  };
  return {
    words: "ID",
    ...command,
    flags: { ...command.flags, ...jsonFlag },
    run: (invocation) => run(invocation).catch(failAsJson(invocation, !!invocation.flags.wait)),
  };
}

const questionsFlag = {
  questions: { about: "while this command runs, let questions wait for `agent answer` instead of answering no" },
};

export const controlCommands: Command[] = [
  {
    name: "agent serve",
    words: "[TASK] [@FILE…]",
    about: "keep one session open on a Unix socket, for `agent send` and related commands",
    ...hostFlags,
    more: "It prints `session: ID` on stderr once it listens. Each finished prompt updates the proposal.",
    run(invocation) {
      return import("../../control/serve.ts")
        .then(({ serve }) => serve(invocation.words, serveOptionsOf(this, invocation)))
        .catch(failAsJson(invocation, true));
    },
  },
  remoteCommand({ name: "agent status", about: "say what a running session is doing" }, (remote, client, json) =>
    remote.status(client, json),
  ),
  remoteCommand(
    {
      name: "agent send",
      words: "ID TEXT…",
      about: "queue a prompt in a served session; `-` reads it from stdin",
      flags: {
        wait: { about: "show the prompt's events until it ends, and exit with the code that -p would give" },
        steer: { about: "give the text to the model during the running prompt; also works with a -p run or the UI" },
        ...questionsFlag,
        source: { about: "a label for the sender (default: remote)", value: "LABEL" },
      },
    },
    async (remote, client, json, invocation) => {
      const typed = invocation.words.slice(1).join(" ");
      const text = typed === "-" ? await readStdin(new AbortController().signal) : typed;
      const prompt = { text, source: textFlag(invocation, "source") };
      const { wait, steer, questions } = invocation.flags;
      if (wait) return (steer ? remote.steerAndWait : remote.sendAndWait)(client, json, prompt, !!questions);
      if (questions)
        throw new ProfferError(
          "usage",
          "--questions needs --wait.",
          "Add --wait, or use `proffer agent attach ID --questions`.",
        );
      return (steer ? remote.steer : remote.send)(client, json, prompt);
    },
  ),
  remoteCommand(
    {
      name: "agent attach",
      about: "watch a running session until it closes",
      flags: {
        "since-start": { about: "first replay all events since the session's process started" },
        ...questionsFlag,
      },
    },
    (remote, client, json, { flags }) =>
      remote.attach(client, json, { since_start: !!flags["since-start"], questions: !!flags.questions }),
  ),
  remoteCommand(
    {
      name: "agent interrupt",
      about: "cancel the running prompt at a safe point; its changes are kept",
      flags: { clear: { about: "also drop the queued prompts" } },
    },
    (remote, client, json, { flags }) => remote.interrupt(client, json, !!flags.clear),
  ),
  remoteCommand(
    { name: "agent sync", about: "merge your checkout's edits into a served session's files" },
    (remote, client, json) => remote.sync(client, json),
  ),
  remoteCommand(
    { name: "agent rewind", words: "ID [POINT]", about: "list a served session's earlier prompts, or go back to one" },
    (remote, client, json, { words }) => remote.rewind(client, json, words[1]?.trim()),
  ),
  remoteCommand(
    { name: "agent answer", words: "ID QUESTION ANSWER", about: "answer a question with yes, no, a choice or a text" },
    (remote, client, json, { words: [, question = "", typed = ""] }) => {
      if (!/^\d{1,9}$/.test(question.trim()))
        throw new ProfferError(
          "usage",
          "Give the question's number, then the answer.",
          "Use: proffer agent answer ID 1 yes",
        );
      return remote.answer(client, json, Number(question), typed);
    },
  ),
  remoteCommand({ name: "agent quit", about: "end a served session and print its proposal" }, (remote, client, json) =>
    remote.quit(client, json),
  ),
  {
    name: "agent rpc",
    about: "keep one session open, with the control protocol on stdin and stdout",
    ...hostFlags,
    async run(invocation) {
      return (await import("../../control/serve.ts")).rpc(serveOptionsOf(this, invocation));
    },
  },
];
