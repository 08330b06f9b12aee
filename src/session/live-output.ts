/** Turns what a running command prints into `tool_output` events, for a front end that has someone watching. */
import type { Redactor } from "../sessions/redact.ts";
import type { Emit, RunEvent } from "./events.ts";

const shown = { lines: 20, lineLength: 300 };
/** Progress marks are no secret, so they need not wait for the end of their line. */
const progress = /^(\.[.EFsx]*|[#=>*]+|\d{1,3}(\.\d)?%)$/;

export class LiveOutput {
  /** Is checked when each command starts. If it returns false, the tool process sends no live output. */
  isWanted = (): boolean => false;
  /** The call that the tool process is working on. Commands run one at a time. */
  #callId = "";
  #last = "";

  constructor(
    private readonly redactor: Redactor,
    private readonly emit: Emit,
  ) {}

  hear(event: RunEvent): void {
    if (event.type === "tool_start") this.begin(event.id);
    if (event.type === "verify_start") this.begin("verify");
  }

  begin(callId: string): void {
    [this.#callId, this.#last] = [callId, ""];
  }

  /** Emits the end of the output so far. It redacts before it cuts, because half a secret would not be recognised. */
  show(tail: string, id = this.#callId): void {
    const safe = this.redactor.safeLength(tail);
    const whole = this.redactor.text(progress.test(tail.slice(safe)) ? tail : tail.slice(0, safe));
    const lines = whole.trimEnd().split("\n").slice(-shown.lines);
    const text = lines.map((line) => line.slice(0, shown.lineLength).toWellFormed()).join("\n");
    if (!text || id + text === this.#last) return;
    this.#last = id + text;
    this.emit({ type: "tool_output", id, text });
  }
}
