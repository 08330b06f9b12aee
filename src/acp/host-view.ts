import type {
  AgentContext,
  PermissionOption,
  SessionUpdate,
  ToolCallContent,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import { unlessAborted } from "../base/concurrency.ts";
import { newId } from "../base/ids.ts";
import { oneLine } from "../base/text.ts";
import type { Call, Message } from "../model/messages.ts";
import type { Backend } from "../session/backends/backend.ts";
import type { RunEvent } from "../session/events.ts";
import type { Dialog } from "../session/questions.ts";
import type { Session } from "../session/session.ts";
import type { Redactor } from "../sessions/redact.ts";
import { remark } from "../terminal/print.ts";
import type { Preview } from "../tools/tool-process.ts";
import { chunk, contentOf, describeCall, finished, literal, planOf, replayOf } from "./updates.ts";

const options: PermissionOption[] = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "reject", name: "Reject", kind: "reject_once" },
];
const noAnswer: PermissionOption = { optionId: "reject", name: "No answer", kind: "reject_once" };

/** What the host shows of one session, and what it asks its user. */
export class HostView {
  /** The diffs of the present call, which stay in sight once it has run. */
  #diffs: ToolCallContent[] = [];
  readonly #folder: string;

  constructor(
    private readonly host: AgentContext,
    private readonly session: Session<Backend>,
    folder: string,
    private readonly redactor: Redactor,
    private readonly sessionId: string,
  ) {
    this.#folder = folder;
  }

  /** Templates, skills and extensions' commands. They are sent after the response that gives the host the session's id. */
  offerCommands(): void {
    const input = { hint: "arguments" };
    const availableCommands = this.session.customisations.commands.map(({ name, about }) => ({
      name,
      description: about,
      input,
    }));
    if (availableCommands.length > 0)
      setImmediate(() => this.#tell({ sessionUpdate: "available_commands_update", availableCommands }));
  }

  replay(): void {
    const updates = this.#messages.flatMap((message) => replayOf(message, this.#folder));
    for (const update of updates) this.#tell(this.redactor.data(update, ["data", "toolCallId"]));
  }

  draw(event: RunEvent): void {
    if (event.type === "text") this.#tell(chunk("agent_message", event.text));
    if (event.type === "thinking") this.#tell(chunk("agent_thought", event.text));
    if (event.type === "notice") this.#aside(event.message);
    if (event.type === "retry") this.#aside(`Trying again: ${event.reason}`);
    if (event.type === "tasks") this.#tell(planOf(event.tasks));
    if (event.type === "tool_start") {
      this.#diffs = [];
      this.#tell({
        sessionUpdate: "tool_call",
        ...describeCall(event.id, event.args, this.#folder),
        status: "pending",
      });
    }
    if (event.type === "tool_finish") {
      const last = this.#messages.at(-1);
      const text = last?.role === "tool" ? this.redactor.text(last.text) : event.preview;
      this.#tell(finished(event.id, event.failed, [...(event.failed ? [] : this.#diffs), literal(text)]));
    }
  }

  readonly permit = async (
    { id, input }: Call,
    preview: Preview | undefined,
    signal: AbortSignal,
  ): Promise<boolean> => {
    const { redactor } = this;
    // The user must see the call unredacted, or a command could hide in text that looks like a secret.
    const shown = preview && "problem" in preview ? redactor.data(preview) : preview;
    const content = contentOf(input.args, shown, this.#folder);
    this.#diffs = content.filter(({ type }) => type === "diff");
    const call = describeCall(id, redactor.data(input.args), this.#folder);
    const allowed = (await this.#ask({ ...call, status: "pending", content }, options, signal)) === "allow";
    if (allowed) this.#tell({ sessionUpdate: "tool_call_update", toolCallId: id, status: "in_progress" });
    return allowed;
  };

  /** A question is put as a call of its own, with its choices as the options. The protocol has no way to ask for a text. */
  readonly dialog: Dialog = async ({ text, kind, choices = [] }, signal) => {
    if (kind === "input") return {};
    const call = { toolCallId: `question-${newId()}`, title: oneLine(text, 160), content: [literal(text)] };
    const listed = choices.map(
      (name, at): PermissionOption => ({ optionId: `choice-${at + 1}`, name, kind: "allow_once" }),
    );
    this.#tell({ sessionUpdate: "tool_call", ...call });
    const picked = await this.#ask(call, kind ? [...listed, noAnswer] : options, signal);
    const value = listed.find(({ optionId }) => optionId === picked)?.name;
    const yes = kind ? value !== undefined : picked === "allow";
    this.#tell(finished(call.toolCallId, !yes, call.content));
    return { yes, value };
  };

  get #messages(): readonly Message[] {
    return this.session.messages;
  }

  #tell(update: SessionUpdate): void {
    this.host.notify("session/update", { sessionId: this.sessionId, update }).catch(() => {});
  }

  /** Shows a notice as a thought, which every host can draw and none mistakes for the answer. */
  #aside(text: string): void {
    remark(`note: ${text}`);
    this.#tell(chunk("agent_thought", `${text}\n`));
  }

  /** Gives the id of the option that was picked, and nothing after an error, a broken answer or a cancellation. */
  #ask(toolCall: ToolCallUpdate, options: PermissionOption[], signal: AbortSignal): Promise<string | undefined> {
    const asked = this.host.request("session/request_permission", { sessionId: this.sessionId, toolCall, options });
    return unlessAborted(signal, asked)
      .then(({ outcome }) => (outcome.outcome === "selected" ? outcome.optionId : undefined))
      .catch(() => undefined);
  }
}
