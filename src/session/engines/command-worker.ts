/** The worker of `proffer exec`. It runs one command of the user's in the sandbox, and asks no model. */
import { constants } from "node:os";
import type { Conversation } from "../../agent/conversation.ts";
import { type Ending, type Progress, pastDeadline } from "../../agent/loop.ts";
import { onAbort, withTimeout } from "../../base/concurrency.ts";
import { ProfferError } from "../../base/errors.ts";
import { oneLine, shellWord, someOf } from "../../base/text.ts";
import { isTask, note } from "../../model/messages.ts";
import { recogniseAgent } from "../../other-agents/agent.ts";
import type { Confinement } from "../../sandbox/spawn.ts";
import type { ToolReply } from "../../tools/connection.ts";
import type { Streams, Wiring } from "../../tools/protocol.ts";
import { ownEngine, type PreparedFiles, type WorkerName } from "../backends/backend.ts";
import type { Workspace } from "../backends/workspace.ts";
import type { CommandResult } from "../events.ts";
import { supervise } from "../supervise.ts";
import { admitAgent } from "./admit-agent.ts";
import { commandLine, commandReport } from "./command-message.ts";
import type { Engine, Outcome } from "./engine.ts";
import type { Limits, Prompt, Worker, WorkerServices } from "./worker.ts";

/** The host's ends of a command's input and output. */
export interface Link {
  streams: Streams;
  /** Whether a launcher gives the command pipes and a terminal. Without one it has only the first three sockets. */
  hasRelay: boolean;
  /** Holds every process of the run still during `action`. */
  whilePaused(action: () => Promise<void>): Promise<void>;
}

/** The front end's side of a command. */
export interface CommandIo {
  connect(link: Link): Promise<Wiring>;
  /** Is called once every process has ended and all output has been read. */
  disconnect(): Promise<void>;
  /** Whether the last key that the command got was Ctrl+C. */
  readonly wasInterrupted: boolean;
  readonly lastOutput: string;
}

export interface CommandPlan {
  command: readonly string[];
  /** The proposal's message. */
  message?: string;
  io: CommandIo;
  /** Is told how the command ended, if it started. */
  onEnd(result: CommandResult): void;
}

export const commandEngine = "exec";

/** This is a little longer than a cancelled command has to end. */
const lastOutputMs = 2500;
const interruptedCode = 128 + constants.signals.SIGINT;

function cannotRun(program: string, why: string): ProfferError {
  const hint = /[\s|&;<>*$=]/.test(program)
    ? "The command gets no shell. For one, run `proffer exec -- sh -c '…'`."
    : "Check its name. Your shell's aliases and functions are not there, and neither are most files that git ignores.";
  return new ProfferError("usage", `Cannot run ${oneLine(shellWord(program), 80)}: ${oneLine(why, 200)}.`, hint);
}

/** Returns the rest of a sentence that starts with "The command". */
function describeEnd({ exitCode, killedBy, text, failed }: ToolReply): string {
  if (killedBy && !failed) return `was ended by ${killedBy}`;
  if (typeof exitCode === "number") return `exited with code ${exitCode}`;
  // The rest of the text is advice for a model.
  const [cause = ""] = oneLine(text, 500).split(/, so all of them|\. /);
  return `was ended: ${cause.replace(/^The commands/, "it").replace(/^The/, "the")}`;
}

const launcherOf = ({ tier }: Confinement): string | null => ("launcher" in tier ? tier.launcher : null);

export class CommandWorker implements Worker {
  name: WorkerName = { engine: commandEngine, model: "", endpoint: "" };
  readonly takesTaskAsTyped = true;
  conversation: Conversation;
  /** The command as it is shown and stored. */
  readonly #line: string;

  constructor(
    private readonly plan: CommandPlan,
    private readonly services: WorkerServices,
  ) {
    this.conversation = services.history.conversation();
    this.#line = commandLine(plan.command, (word) => services.reporter.redactor.text(word));
  }

  work({ signal }: Prompt, files: PreparedFiles, { deadline }: Limits): Promise<Outcome> {
    let ending: Promise<Ending> | undefined;
    // A command cannot be asked to repair its work, so it never runs a second time.
    const engine: Engine = {
      work: (progress, stop) => (ending ??= this.#work(files, progress, stop, deadline)),
      tell() {},
    };
    const { verify } = files;
    const verifyOnce: typeof verify =
      verify &&
      (async (stop) => {
        const check = await verify(stop);
        const { passed, command } = check.verification;
        if (!passed) this.conversation.add(note(`proffer then ran \`${command}\` and it failed.\n\n${check.output}`));
        return { ...check, needsRepair: false };
      });
    return supervise(engine, { ...files, verify: verifyOnce }, { signal, deadline });
  }

  async #work(files: PreparedFiles, progress: Progress, signal: AbortSignal, deadline?: number): Promise<Ending> {
    const { command, message, io } = this.plan;
    const { conversation } = this;
    const workspace = files.workspace as Workspace;
    await files.ready;
    const stop = deadline === undefined ? signal : withTimeout(signal, Math.max(0, deadline - Date.now()));
    if (signal.aborted) return { kind: "cancelled" };

    const { standing } = workspace;
    // A command on top of an agent's work does not make that work its own.
    if (standing?.model !== undefined)
      this.name = { ...this.name, engine: standing.engine ?? ownEngine, model: standing.model };
    const folder = workspace.plan.repository.subfolder;
    if (files.news && conversation.messages.some(isTask)) conversation.add(note(`(${files.news})`));
    conversation.add(note(`The user ran \`${this.#line}\` on your files${folder && `, in ${folder}`}.`));
    Object.assign(progress, { turns: 1, answer: commandReport(this.#line, folder, message, standing?.description) });

    const { reply, confinement } = await this.#run(workspace, stop);
    if (reply.notStarted) {
      Object.assign(progress, { turns: 0, answer: null });
      conversation.add(note(`It did not start: ${reply.text}.`));
      return signal.aborted
        ? { kind: "cancelled" }
        : { kind: "failed", error: cannotRun(command[0] ?? "", reply.text) };
    }
    const { exitCode = null, killedBy = null } = reply;
    this.plan.onEnd({ args: [...command], exit_code: exitCode, signal: killedBy });
    const output = exitCode === 0 ? "" : this.services.reporter.redactor.text(io.lastOutput.trim());
    conversation.add(note(`It ${describeEnd(reply)}.${output && ` The end of its output:\n${output}`}`));
    if (signal.aborted || (io.wasInterrupted && (killedBy === "SIGINT" || exitCode === interruptedCode)))
      return { kind: "cancelled" };
    if (stop.aborted) return pastDeadline;
    if (exitCode === 0) return { kind: "finished" };
    const error = new ProfferError(
      "failed",
      `The command ${describeEnd(reply)}.`,
      await adviceOn(output, confinement, workspace.plan.repository.root),
    );
    return { kind: "failed", error };
  }

  /** Resolves once nothing that the command started runs any more, and the terminal is the user's again. */
  async #run(workspace: Workspace, signal: AbortSignal): Promise<{ reply: ToolReply; confinement: Confinement }> {
    const { tools, plan } = workspace;
    const { io } = this.plan;
    const { notify } = this.services.reporter;
    const { confinement } = tools.sandbox;
    const launcher = launcherOf(confinement);
    const folder = plan.repository.subfolder;
    const agent = recogniseAgent(this.plan.command, this.services.context.env);
    const store = agent && (await admitAgent(agent, { confinement, workspace, folder }, this.services));
    const { command } = store ?? this.plan;
    let streams: Streams | undefined;
    // After a cancellation, a reader that takes no more output must not keep the work from being saved.
    const discard = (): void => {
      for (const stream of Object.values(streams ?? {})) stream.destroy();
    };
    const stopListening = onAbort(signal, () => setTimeout(discard, lastOutputMs).unref());
    try {
      streams = await tools.attach(store?.confinement);
      const problems = store ? await tools.startServices(signal) : "";
      if (problems) notify(problems);
      const whilePaused = (action: () => Promise<void>): Promise<void> => tools.whilePaused(action);
      const wiring = await io.connect({ streams, hasRelay: launcher !== null, whilePaused });
      const reply = await tools.runAttached({ ...wiring, command, folder, launcher }, signal);
      const jobs = tools.services.length > 0 || signal.aborted ? [] : await tools.jobs();
      if (jobs.length > 0) notify(`The command left these running, and they were ended: ${someOf(jobs, 5)}`);
      return { reply, confinement: store?.confinement ?? confinement };
    } finally {
      await workspace.withToolsStopped(async () => {
        stopListening();
        store?.close();
        await io.disconnect();
      });
    }
  }
}

/** Returns the hint for a failed command. If the sandbox stopped it, the hint says how to allow it. */
async function adviceOn(output: string, confinement: Confinement, checkout: string): Promise<string> {
  const denial = (await import("../../tools/denials.ts")).denialIn(output, confinement, checkout);
  return denial ? oneLine(denial.advice) : "Whatever it had changed by then is saved as a partial proposal.";
}
