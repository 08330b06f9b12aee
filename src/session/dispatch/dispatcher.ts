/** Takes each call of the model to its runner: past the user's permission and the gates, by one table of verbs. */
import { isDeepStrictEqual } from "node:util";
import type { Conversation } from "../../agent/conversation.ts";
import { exitCodes, toProfferError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { AgentDefinition } from "../../customising/agents.ts";
import { folderInstructions, foldersTouchedBy, type Instructions } from "../../customising/instructions.ts";
import { type Call, note, type UserMessage, wordsOf } from "../../model/messages.ts";
import { inputSchema } from "../../tools/definition.ts";
import { maxResultBytes } from "../../tools/protocol.ts";
import type { Preview, ToolResult } from "../../tools/tool-process.ts";
import { verbNamed } from "../../tools/verb-table.ts";
import { type Runner, type RunnerContext, runnersFor } from "./runners.ts";

/** Asks whether a call may run. For an edit, the preview says what it would do. It never rejects. */
export type Permit = (call: Call, preview: Preview | undefined, signal: AbortSignal) => Promise<boolean>;

interface DispatchContext extends RunnerContext {
  conversation: Conversation;
  /** Set if the calls are a subagent's. */
  definition?: AgentDefinition;
  permit?: Permit;
}

const denied =
  "The user did not allow this call, and it was not run. Do not try it in another way: ask, or go on without it.";
const changedMeanwhile = "Not run: the files changed while the user was looking at this edit. Read them again.";

const failure = (...lines: Array<string | false>): ToolResult => ({
  text: lines.filter(Boolean).join("\n"),
  failed: true,
});

export class Dispatcher {
  readonly #runners: Map<string, Runner>;
  readonly #touched = new Set<string>();
  /** The instructions of each folder that a call has worked in. */
  readonly #found = new Map<string, Instructions[]>();

  constructor(private readonly context: DispatchContext) {
    this.#runners = runnersFor(context, context.customisations.verbsOf(context.definition));
  }

  /** Never rejects. */
  async dispatch(call: Call, number: number, signal: AbortSignal): Promise<ToolResult> {
    const { files, conversation } = this.context;
    // If the files could not be prepared, the signal has aborted by the time that this goes on.
    await files.ready.catch(() => {});
    const earlier = (wanted: number): string | undefined => conversation.resultOf(wanted);
    const inSandbox = (): Promise<ToolResult> => files.tools.call(call.input, { number, signal, earlier });
    if (signal.aborted) return inSandbox();
    const refusal = await this.#refusalByUser(call, signal);
    if (refusal) return failure(refusal);
    const args = inputSchema.safeParse(call.input).data?.args;
    // The tool process runs nothing of a malformed call, and explains what is wrong with it.
    if (!args) return inSandbox();
    const [name = ""] = args;
    const runner = this.#runners.get(name);
    if (runner) return this.#run(runner, { id: call.id, args, signal, inSandbox });
    const problem = this.#whyNot(name);
    return problem ? failure(problem, "Verbs:", ...[...this.#runners.values()].map(({ usage }) => usage)) : inSandbox();
  }

  /** The instructions of the folders that the last calls worked in, unless the model can see them already. */
  takeNotes(): UserMessage[] {
    const { customisations, reporter, conversation } = this.context;
    const texts = [...this.#touched].flatMap((folder) => {
      if (customisations.collection.instructed.includes(folder)) return [];
      const notices: string[] = [];
      const found = this.#found.get(folder) ?? folderInstructions(customisations.root, folder, notices);
      this.#found.set(folder, found);
      notices.forEach(reporter.notify);
      return found.map(({ text }) => text);
    });
    this.#touched.clear();
    if (texts.length === 0) return [];
    const seen = conversation.view().flatMap((message) => (message.role === "user" ? wordsOf(message) : []));
    // A resumed session has its messages as they were stored, which is redacted.
    return texts.filter((text) => !seen.includes(text) && !seen.includes(reporter.redactor.text(text))).map(note);
  }

  async #refusalByUser(call: Call, signal: AbortSignal): Promise<string | undefined> {
    const { permit, files } = this.context;
    if (!permit) return undefined;
    const shown = await files.tools.preview(call.input, signal);
    const allowed = !signal.aborted && (await permit(call, shown, signal));
    // The user allowed the diff that was shown, and may have saved the file since.
    const same = allowed && isDeepStrictEqual(shown, await files.tools.preview(call.input, signal));
    if (signal.aborted) return "Cancelled before it started.";
    return same ? undefined : allowed ? changedMeanwhile : denied;
  }

  async #run(runner: Runner, call: Parameters<Runner["run"]>[0]): Promise<ToolResult> {
    const { customisations, files } = this.context;
    const { args, signal } = call;
    try {
      const veto = await customisations.collection.extensions?.veto(args, customisations.asking(signal));
      if (veto) return await this.#paged(failure(veto), signal);
      for (const folder of foldersTouchedBy(args, customisations.root, files.workspace?.slot.tree)) {
        this.#touched.add(folder);
      }
      const result = await runner.run(call);
      return runner.pagesItself ? result : await this.#paged(result, signal);
    } catch (cause) {
      const { message, hint, exitCode } = toProfferError(cause);
      const usage = exitCode === exitCodes.usage && `Usage: ${runner.usage}`;
      return failure(oneLine(message, 4000), exitCode !== exitCodes.failed && hint, usage);
    }
  }

  /** Undefined where the run's access is the reason, since the tool process explains that itself. */
  #whyNot(name: string): string | undefined {
    const { customisations, definition } = this.context;
    if (definition && customisations.verbsOf().some((verb) => verb.name === name)) {
      return `This subagent may not use ${name}.`;
    }
    if (name === "fetch") return "fetch is not available: this run is --no-network.";
    if (name === "remember") return "remember is off in this run: the setting `memory` turns it on.";
    if (name === "skill") return "There are no skills.";
    if (verbNamed(name)) return undefined;
    return `There is no verb "${oneLine(name, 60)}". The verb and each argument are separate items of args.`;
  }

  /** A long answer is stored as a command's output is, and the model gets its first page. */
  async #paged({ text, failed }: ToolResult, signal: AbortSignal): Promise<ToolResult> {
    const whole = text.trim() ? text.toWellFormed() : "(no output)";
    if (Buffer.byteLength(whole) <= maxResultBytes) return { text: whole, failed };
    const number = this.context.customisations.outputNumber();
    const args = ["expand", `agent-output-${number}`];
    const page = await this.context.files.tools.call({ args }, { number, signal, earlier: () => whole });
    return { text: page.text, failed: failed || page.failed };
  }
}
