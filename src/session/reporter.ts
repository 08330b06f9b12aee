import { join } from "node:path";
import type { ProfferError } from "../base/errors.ts";
import { type Log, openLog } from "../base/log.ts";
import { type Redactor, redactorFor } from "../sessions/redact.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { summarise } from "../tools/definition.ts";
import { type Emit, errorEvent, type RunEvent } from "./events.ts";

/** A proposal's patch must stay exact, and the rest are names that readers act on. */
const spared = [
  "patch",
  "type",
  "id",
  "status",
  "sandbox",
  "worktree",
  "proposal_ref",
  "commit",
  "uri",
  "path",
  "stat",
];

const previewLength = 500;

/** Cuts an event's excerpts, which must happen after redaction. */
function shortened<T extends RunEvent>(event: T): T {
  if (event.type === "tool_start" && event.args) return { ...event, summary: summarise({ args: event.args }) };
  if (event.type === "tool_finish") return { ...event, preview: event.preview.slice(0, previewLength).toWellFormed() };
  return event;
}

/** The one way out for events: it redacts them, logs them and hands them to the front end. */
export class Reporter {
  readonly redactor: Redactor;
  /** Sees each event after the front end has. */
  watcher: Emit | undefined;
  #log: Log = () => {};
  /** Streamed text or thinking that may be the start of a secret. */
  #held = "";
  #heldType: "text" | "thinking" = "text";

  constructor(
    private readonly context: Context,
    private readonly listener: Emit,
  ) {
    this.redactor = redactorFor(context);
  }

  async startLog(name: string): Promise<void> {
    const { folders, settings } = this.context;
    this.#log = await openLog(join(ensureDataFolder(folders), "logs", `${name}.log`), settings.log);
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

  /** Returns the event as the front end got it. */
  readonly emit = <T extends RunEvent>(event: T): T => {
    if (event.type === "text" || event.type === "thinking") {
      if (event.type !== this.#heldType) this.#release(this.#held.length);
      this.#heldType = event.type;
      this.#held += event.text;
      // More of the same word frees nothing, and looking again for each piece of a long one would take quadratic time.
      if (/[^!-~]/.test(event.text)) this.#release(this.redactor.safeLength(this.#held));
      return event;
    }
    this.#release(this.#held.length);
    return this.#send(event);
  };

  #release(length: number): void {
    const text = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    if (text) this.#send({ type: this.#heldType, text });
  }

  #send<T extends RunEvent>(event: T): T {
    const clean = shortened(this.redactor.data(event, spared));
    const level =
      event.type === "error" ? "error" : event.type === "text" || event.type === "thinking" ? "debug" : "info";
    this.#log(level, event.type, { ...clean, patch: undefined });
    this.listener(clean);
    this.watcher?.(clean);
    return clean;
  }
}
