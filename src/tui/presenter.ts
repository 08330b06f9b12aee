/** Updates the state from the session's events, transcript, proposal and usage. */
import { inputTokens } from "../model/messages.ts";
import type { RunEvent } from "../session/events.ts";
import type { InteractiveSession } from "../session/interactive-session.ts";
import type { Session } from "../session/session.ts";
import type { Entry, State } from "./state.ts";
import { applyEvent, clearTranscript, entriesOf, wasTold } from "./transcript.ts";

export class Presenter {
  /** The size of the model's context window. `tokens` is missing while the gateway is being asked. */
  #window: { session: Session; model: string; tokens?: number } | undefined;

  constructor(
    private readonly state: State,
    private readonly interactive: InteractiveSession,
    private readonly changed: () => void,
  ) {}

  hear(event: RunEvent): void {
    const { state } = this;
    const { session, messages, redactor } = this.interactive;
    // The user's files may be read many times before a session opens, but each notice about them is shown once.
    if (event.type === "notice" && !session && wasTold(state, event.message)) return;
    const heard = state.steering.splice(0, state.steering.length - (session?.undeliveredSteering ?? 0));
    for (const text of heard) state.entries.push({ kind: "prompt", text });
    // An event holds only the start of a result, and a call that is unfolded shows all of it.
    const last = messages.at(-1);
    const whole = event.type === "tool_finish" && last?.role === "tool" && last.callId === event.id;
    applyEvent(state, whole ? { ...event, preview: redactor.text(last.text) } : event, Date.now());
    this.refresh();
  }

  /** Shows the present branch of the session from its start, and then `notices`. */
  replay(notices: Entry[]): void {
    const { messages, redactor } = this.interactive;
    clearTranscript(this.state, [...redactor.data(entriesOf(messages), ["kind", "id"]), ...notices]);
    this.refresh();
  }

  refresh(): void {
    const { state } = this;
    const { session, context, meter, proposal, title } = this.interactive;
    Object.assign(state, { proposal, title });
    Object.assign(state.footer, {
      model: session?.model ?? context.settings.model ?? "",
      input: inputTokens(meter.usage),
      output: meter.usage.output,
      cost: meter.cost,
      context: this.#shareOfWindow(),
    });
    this.changed();
  }

  #shareOfWindow(): number | null {
    const { session } = this.interactive;
    if (!session?.tokensInUse) return null;
    if (this.#window?.session !== session || this.#window.model !== session.model) {
      const window = { session, model: session.model };
      this.#window = window;
      void session.contextWindow(new AbortController().signal).then((tokens) => {
        Object.assign(window, { tokens });
        this.refresh();
      });
    }
    return this.#window.tokens ? session.tokensInUse / this.#window.tokens : null;
  }
}
