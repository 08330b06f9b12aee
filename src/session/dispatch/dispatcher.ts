/** Sends each call of the model to its runner, after the permission rules and the extensions' gates allow it. */

import { exitCodes, toProfferError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { pathsTouchedBy } from "../../customising/touched-paths.ts";
import { type Call, note, type UserMessage, wordsOf } from "../../model/messages.ts";
import { deniedBy, whatToDoInstead } from "../../permissions/rules.ts";
import { denying } from "../../permissions/tools.ts";
import { inputSchema } from "../../tools/definition.ts";
import { maxResultBytes } from "../../tools/protocol.ts";
import type { ToolResult } from "../../tools/tool-process.ts";
import { verbNamed } from "../../tools/verb-table.ts";
import { askUser, mayAsk, type PermissionContext, verdictOn } from "./permission.ts";
import { refusalInPlanMode } from "./plan-mode.ts";
import { withoutRepeats } from "./repeats.ts";
import { type Runner, runnersFor } from "./runners.ts";

const failure = (...lines: Array<string | false>): ToolResult => ({
  text: lines.filter(Boolean).join("\n"),
  failed: true,
});

export class Dispatcher {
  readonly #runners: Map<string, Runner>;
  /** The instructions for the paths that the last calls have named. */
  readonly #touched = new Set<string>();

  constructor(private readonly context: PermissionContext) {
    this.#runners = runnersFor(context, context.customisations.verbsOf(context.definition));
  }

  /** Never rejects. */
  async dispatch(call: Call, number: number, signal: AbortSignal): Promise<ToolResult> {
    const { files, conversation } = this.context;
    // If the files could not be prepared, the signal has aborted by the time that this goes on.
    await files.ready.catch(() => {});
    const earlier = (wanted: number): string | undefined => conversation.resultOf(wanted);
    const send = (approved: boolean): Promise<ToolResult> =>
      files.tools.call(call.input, { number, signal, earlier, approved });
    if (signal.aborted) return send(false);
    const args = inputSchema.safeParse(call.input).data?.args;
    const [name = ""] = args ?? [];
    const { plans, customisations } = this.context;
    const refusal = plans && this.#runners.has(name) && refusalInPlanMode(name, customisations.isAdded(name));
    if (refusal) return failure(refusal);
    const verdict = await verdictOn(call, this.#runners.has(name) ? args : undefined, this.context, signal);
    if ("refusal" in verdict) return failure(verdict.refusal);
    const inSandbox = async (): Promise<ToolResult> => {
      const { asks, ...result } = await send(verdict.approved);
      if (!asks) return result;
      const answer = await askUser(call, args, `the rule ${oneLine(asks)}`, this.context, signal);
      return "refusal" in answer ? failure(answer.refusal) : send(true);
    };
    // The tool process runs nothing of a malformed call, and explains what is wrong with it.
    if (!args) return inSandbox();
    const runner = this.#runners.get(name);
    if (runner) return this.#withRefusedHosts(name, await this.#run(runner, { id: call.id, args, signal, inSandbox }));
    const problem = this.#whyNot(name);
    return problem ? failure(problem, "Verbs:", ...[...this.#runners.values()].map(({ usage }) => usage)) : inSandbox();
  }

  /** Whether a call may start before the calls in front of it have ended, provided that those may too. */
  mayOverlap({ input }: Call): boolean {
    // Questions to the user come one at a time, and `expand` may need the result of the call before it.
    if (mayAsk(this.context) || this.context.customisations.hasGates) return false;
    const name = inputSchema.safeParse(input).data?.args[0] ?? "";
    return name !== "expand" && verbNamed(name)?.effect === "reads" && this.#runners.get(name)?.pagesItself === true;
  }

  /** Counts these paths as read, so that the instructions of their folders are among the next notes. */
  async touch(args: readonly string[]): Promise<void> {
    const { customisations, files, reporter } = this.context;
    const paths = pathsTouchedBy(args, customisations.root, files.workspace?.slot.tree);
    const found = await customisations.collection.instructions.forPaths(paths, reporter.notify);
    for (const { text } of found) this.#touched.add(text);
  }

  /** The instructions of the folders that the last calls worked in, unless the model can see them already. */
  takeNotes(): UserMessage[] {
    const { reporter, conversation } = this.context;
    const texts = [...this.#touched];
    this.#touched.clear();
    if (texts.length === 0) return [];
    const seen = conversation.view().flatMap((message) => (message.role === "user" ? wordsOf(message) : []));
    // A resumed session has its messages as they were stored, which is redacted.
    return texts.filter((text) => !seen.includes(text) && !seen.includes(reporter.redactor.text(text))).map(note);
  }

  async #run(runner: Runner, call: Parameters<Runner["run"]>[0]): Promise<ToolResult> {
    const { customisations, conversation } = this.context;
    const { args, signal } = call;
    try {
      const veto = await customisations.collection.extensions?.veto(args, customisations.asking(signal));
      if (veto) return await this.paged(failure(veto), signal);
      await this.touch(args);
      const own = await runner.run(call);
      const result = await this.#changed(args, runner.pagesItself ? own : await this.paged(own, signal), signal);
      return args[0] === "read" ? withoutRepeats(args, result, conversation.view()) : result;
    } catch (cause) {
      const { message, hint, exitCode } = toProfferError(cause);
      const usage = exitCode === exitCodes.usage && `Usage: ${runner.usage}`;
      return failure(oneLine(message, 4000), exitCode !== exitCodes.failed && hint, usage);
    }
  }

  /** Adds the refused hosts after the first line, where no cut removes them. Programs seldom report a refusal. */
  #withRefusedHosts(verb: string, result: ToolResult): ToolResult {
    const told = verb !== "finish" && this.context.files.tools.sandbox.confinement.policy.network?.takeNote();
    return told ? { ...result, text: result.text.replace(/$/m, () => `\n[${told}]`) } : result;
  }

  /** The loop acts on the exact answer to `finish`, so no extension gets to change that. */
  async #changed(args: readonly string[], result: ToolResult, signal: AbortSignal): Promise<ToolResult> {
    const { customisations } = this.context;
    const extensions = args[0] === "finish" ? undefined : customisations.collection.extensions;
    return (await extensions?.changeResult(args, result, customisations.asking(signal))) ?? result;
  }

  /**
   * Says why a verb is not available. It is undefined for `--read-only` and `--no-run`, which the tool process
   * explains.
   */
  #whyNot(name: string): string | undefined {
    const { customisations, definition } = this.context;
    if (definition && customisations.verbsOf().some((verb) => verb.name === name)) {
      return `This subagent may not use ${name}.`;
    }
    if (customisations.isLeftOut(name)) return `${oneLine(name, 60)} is not among the --verbs of this run.`;
    const denial = denying(customisations.rulesForVerb(name));
    if (denial) return `${oneLine(name, 60)} is not available: ${deniedBy(denial)}. ${whatToDoInstead}`;
    if (name === "ask") return "Nobody can answer a question here. Decide, and say what you decided.";
    if (name === "fetch") return "fetch is not available: this run is --no-network.";
    if (name === "web-search") {
      return `web-search is not available: ${customisations.context.settings.noNetwork ? "this run is --no-network" : "no search service is set up"}.`;
    }
    if (name === "remember") return "remember is off in this run: the setting `memory` turns it on.";
    if (name === "mcp") return "No MCP server can be used in this run.";
    if (name === "skill") return "There are no skills.";
    if (verbNamed(name)) return undefined;
    return `There is no verb "${oneLine(name, 60)}". The verb and each argument are separate items of args.`;
  }

  /** A long answer is stored as a command's output is, and the model gets its first page. */
  async paged({ text, failed, image }: ToolResult, signal: AbortSignal): Promise<ToolResult> {
    const whole = text.trim() ? text.toWellFormed() : "(no output)";
    if (Buffer.byteLength(whole) <= maxResultBytes) return { text: whole, failed, ...(image && { image }) };
    const number = this.context.customisations.outputNumber();
    const args = ["expand", `agent-output-${number}`];
    const page = await this.context.files.tools.call({ args }, { number, signal, earlier: () => whole });
    return { text: page.text, failed: failed || page.failed, ...(image && { image }) };
  }
}
