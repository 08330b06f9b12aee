/** Stands between the model and the tool process: gates, the host's own verbs, and nested instructions. */

import type { Conversation } from "../../agent/conversation.ts";
import { exitCodes, toProfferError } from "../../base/errors.ts";
import { count, oneLine } from "../../base/text.ts";
import type { AgentDefinition } from "../../customising/agents.ts";
import { folderInstructions, foldersTouchedBy, type Instructions } from "../../customising/instructions.ts";
import { answerSkill } from "../../customising/skills.ts";
import { parseTasks } from "../../customising/tasks.ts";
import { type Call, note, type UserMessage, wordsOf } from "../../model/messages.ts";
import { inputSchema } from "../../tools/definition.ts";
import { maxResultBytes } from "../../tools/protocol.ts";
import type { ToolProcess, ToolResult } from "../../tools/tool-process.ts";
import { verbNamed } from "../../tools/verb-table.ts";
import type { Customisations } from "../customisations.ts";
import type { Parent } from "./delegate.ts";

export interface DispatchContext {
  tools: Pick<ToolProcess, "call">;
  conversation: Conversation;
  /** The worktree's own path, which the model may use for the root. */
  worktree?: string;
  /** What subagents start from. */
  parent?: Parent;
  /** Set if this is a subagent's job. */
  agent?: AgentDefinition;
}

const failure = (...lines: Array<string | false>): ToolResult => ({
  text: lines.filter(Boolean).join("\n"),
  failed: true,
});

export class Dispatcher {
  readonly #touched = new Set<string>();
  /** The instructions of each folder that a call has worked in. */
  readonly #found = new Map<string, Instructions[]>();

  constructor(
    private readonly customisations: Customisations,
    private readonly scene: DispatchContext,
  ) {}

  readonly intercept = async (
    call: Call,
    proceed: () => Promise<ToolResult>,
    signal: AbortSignal,
  ): Promise<ToolResult> => {
    const { customisations, scene } = this;
    const args = inputSchema.safeParse(call.input).data?.args;
    // The tool process runs nothing of such a call, and explains what is wrong with it.
    if (!args) return proceed();
    const [name = ""] = args;
    const verbs = customisations.verbsOf(scene.agent);
    const verb = verbs.find((one) => one.name === name);
    if (!verb) {
      const problem = this.#whyNot(name);
      return problem ? failure(problem, "Verbs:", ...verbs.map(({ usage }) => usage)) : proceed();
    }
    try {
      const veto = await customisations.collection.extensions?.veto(args, customisations.asking(signal));
      if (veto) return await this.#fitted(failure(veto), signal);
      for (const folder of foldersTouchedBy(args, customisations.options.project.root, scene.worktree))
        this.#touched.add(folder);
      return await (verbNamed(name) ? proceed() : this.#fitted(await this.#answer(call.id, args, signal), signal));
    } catch (cause) {
      const { message, hint, exitCode } = toProfferError(cause);
      return failure(
        oneLine(message, 4000),
        exitCode !== exitCodes.failed && hint,
        exitCode === exitCodes.usage && `Usage: ${verb.usage}`,
      );
    }
  };

  /** The instructions of the folders that the last calls worked in, unless the model can see them already. */
  readonly notes = (): UserMessage[] => {
    const { collection, options, notify } = this.customisations;
    const texts = [...this.#touched].flatMap((folder) => {
      if (collection.instructed.includes(folder)) return [];
      const notices: string[] = [];
      const found = this.#found.get(folder) ?? folderInstructions(options.project.root, folder, notices);
      this.#found.set(folder, found);
      notices.forEach(notify);
      return found.map(({ text }) => text);
    });
    this.#touched.clear();
    if (texts.length === 0) return [];
    const seen = this.scene.conversation.view().flatMap((message) => (message.role === "user" ? wordsOf(message) : []));
    // A resumed session has its messages as they were stored, which is redacted.
    return texts
      .filter((text) => !seen.includes(text) && !seen.includes(options.reporter.redactor.text(text)))
      .map(note);
  };

  /** Undefined where the run's access is the reason, which the tool process words itself. */
  #whyNot(name: string): string | undefined {
    const { customisations, scene } = this;
    if (scene.agent && customisations.verbsOf().some((verb) => verb.name === name))
      return `This subagent may not use ${name}.`;
    if (name === "fetch") return "fetch is not available: this run is --no-network.";
    if (name === "remember") return "remember is off in this run: the setting `memory` turns it on.";
    if (name === "skill") return "There are no skills.";
    if (verbNamed(name)) return undefined;
    return `There is no verb "${oneLine(name, 60)}". The verb and each argument are separate items of args.`;
  }

  async #answer(callId: string, [name, ...args]: string[], signal: AbortSignal): Promise<ToolResult> {
    const { customisations, scene } = this;
    const { project, reporter } = customisations.options;
    if (name === "skill") {
      // The user may have called up a skill that the model cannot, and its files go with it.
      const skills = args.length > 1 ? [...customisations.collection.skills.values()] : customisations.skills;
      return { text: answerSkill(args, skills, project.root), failed: false };
    }
    if (name === "tasks") {
      const { tasks } = reporter.emit({ type: "tasks", tasks: parseTasks(reporter.redactor.data(args)) });
      const done = tasks.filter(({ status }) => status === "done");
      return { text: `${done.length} of ${count(tasks.length, "task")} done.`, failed: false };
    }
    if (name === "remember") {
      const words = reporter.redactor.text(args.filter((arg) => arg !== "--user").join(" "));
      const { id, scope, text } = customisations.memory.add(args.includes("--user") ? "user" : "project", words);
      customisations.notify(`Remembered (${scope}): ${text} Undo: \`proffer memory remove ${id}\``);
      return { text: "Kept.", failed: false };
    }
    if (name === "delegate" && scene.parent) {
      const { delegate } = await import("./delegate.ts");
      return delegate(args, { customisations, parent: scene.parent, callId, signal });
    }
    const verb = customisations.collection.extensions?.added.verbs.find((one) => one.name === name);
    const call = (...inner: string[]): Promise<ToolResult> =>
      scene.tools.call({ args: inner }, { number: customisations.outputNumber(), signal });
    return verb
      ? verb.run(args, { ...customisations.asking(signal), call })
      : failure(`${name} is not available here.`);
  }

  /** A long answer is stored as a command's output is, and comes as its first page. */
  async #fitted({ text, failed }: ToolResult, signal: AbortSignal): Promise<ToolResult> {
    const whole = text.trim() ? text.toWellFormed() : "(no output)";
    if (Buffer.byteLength(whole) <= maxResultBytes) return { text: whole, failed };
    const number = this.customisations.outputNumber();
    const page = await this.scene.tools.call(
      { args: ["expand", `agent-output-${number}`] },
      { number, signal, earlier: () => whole },
    );
    return { text: page.text, failed: failed || page.failed };
  }
}
