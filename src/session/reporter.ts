import { join } from "node:path";
import { messageOf, type ProfferError } from "../base/errors.ts";
import { type Log, openLog } from "../base/log.ts";
import { type Redactor, redactorFor } from "../sessions/redact.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { summarise } from "../tools/definition.ts";
import { type Emit, errorEvent, type RunEvent } from "./events.ts";
import { LiveOutput } from "./live-output.ts";

/** These fields are not redacted: a patch must stay exact, and the others are names that readers act on. */
const spared = [
  "patch",
  "type",
  "id",
  "status",
  "sandbox",
  "worktree",
  "proposal_ref",
  "ref",
  "commit",
  "uri",
  "path",
  "stat",
];

/** These can arrive in the middle of a reply, and must not flush held-back text that may be half a secret. */
const midReplyEvents: ReadonlyArray<RunEvent["type"]> = ["subagent", "status_line", "notice", "tool_output", "changes"];

const streamed: ReadonlyArray<RunEvent["type"]> = ["text", "thinking", "tool_output", "changes"];

const previewLength = 500;

/** Cuts an event's excerpts, which must happen after redaction. */
function shortened<T extends RunEvent>(event: T): T {
  if (event.type === "tool_start" && event.args) return { ...event, summary: summarise({ args: event.args }) };
  if (event.type === "tool_finish") return { ...event, preview: event.preview.slice(0, previewLength).toWellFormed() };
  return event;
}

/** Every event goes out through this. It redacts them, logs them and hands them to the front end. */
export class Reporter {
  readonly redactor: Redactor;
  readonly live: LiveOutput;
  /** Sees each event as it happens, before it is redacted. */
  observer: Emit | undefined;
  /** Sees each event after the front end has. */
  watcher: Emit | undefined;
  /** The session id and flags to put into a hint that tells the user how to continue. */
  followUp: { id: string; flags: readonly string[] } | undefined;
  readonly #waiting: RunEvent[] = [];
  readonly #holds = new Set<object>();
  #log: Log = () => {};
  /** Streamed text or thinking that may be the start of a secret. */
  #unsent = "";
  #unsentType: "text" | "thinking" = "text";

  constructor(
    private readonly context: Context,
    private readonly listener: Emit,
  ) {
    this.redactor = redactorFor(context);
    this.live = new LiveOutput(this.redactor, this.emit);
  }

  startLog(name: string): void {
    const { folders, settings } = this.context;
    this.#log = openLog(join(ensureDataFolder(folders), "logs", `${name}.log`), settings.log);
  }

  debug(error: Error): void {
    const { stack = "" } = error.cause instanceof Error ? error.cause : error;
    this.#log("debug", "stack", { stack: this.redactor.text(stack) });
  }

  fail(error: ProfferError): void {
    this.debug(error);
    this.emit(errorEvent(error));
  }

  readonly notify = (message: string): void => void this.emit({ type: "notice", message });

  /** Turns a failure after the save into a notice, so that the proposal's ref is still reported. */
  readonly afterSaving = (error: unknown): null => {
    this.notify(`The work is saved, but: ${messageOf(error)}`);
    return null;
  };

  /** Keeps events from the front end until the function that it returns is called. Then `session` goes out first. */
  hold(): () => void {
    const hold = {};
    this.#holds.add(hold);
    return () => {
      if (!this.#holds.delete(hold) || this.#holds.size > 0) return;
      const at = this.#waiting.findIndex(({ type }) => type === "session");
      if (at > 0) this.#waiting.unshift(...this.#waiting.splice(at, 1));
      for (const event of this.#waiting.splice(0)) this.#deliver(event);
    };
  }

  /** Returns the event as the front end got it. */
  readonly emit = <T extends RunEvent>(event: T): T => {
    if (event.type === "text" || event.type === "thinking") {
      if (event.type !== this.#unsentType) this.#sendText(this.#unsent.length);
      this.#unsentType = event.type;
      this.#unsent += event.text;
      // Nothing can be sent before the word ends, and checking each piece of a long word would take quadratic time.
      if (/[^!-~]/.test(event.text)) this.#sendText(this.redactor.safeLength(this.#unsent));
      return event;
    }
    this.live.hear(event);
    this.observer?.(event);
    if (!midReplyEvents.includes(event.type)) this.#sendText(this.#unsent.length);
    return this.#send(event.type === "error" ? { ...event, hint: this.#withFollowUp(event.hint) } : event);
  };

  /** A bare `--continue` could take another session, and would lift the limits of this one. */
  #withFollowUp(hint: string): string {
    const { followUp } = this;
    if (!followUp) return hint;
    const flags = followUp.flags.filter((flag) => !hint.includes(flag.split(" ")[0] ?? flag));
    const command = new RegExp(`(?<=proffer (-p TASK )?)--(continue|resume ${followUp.id})`);
    return hint.replace(command, () => [`--resume ${followUp.id}`, ...flags].join(" "));
  }

  #sendText(length: number): void {
    const text = this.#unsent.slice(0, length);
    this.#unsent = this.#unsent.slice(length);
    if (text) this.#send({ type: this.#unsentType, text });
  }

  #send<T extends RunEvent>(event: T): T {
    const clean = shortened(this.redactor.data(event, spared));
    if (this.#holds.size > 0) this.#waiting.push(clean);
    else this.#deliver(clean);
    return clean;
  }

  #deliver(event: RunEvent): void {
    const level = event.type === "error" ? "error" : streamed.includes(event.type) ? "debug" : "info";
    this.#log(level, event.type, { ...event, patch: undefined });
    this.listener(event);
    this.watcher?.(event);
  }
}
