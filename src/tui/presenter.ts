/** Updates the state from the session's events, transcript, proposal and usage. */
import { relative } from "node:path";
import { isWithin } from "../base/files.ts";
import { inputTokens } from "../model/messages.ts";
import type { RunEvent } from "../session/events.ts";
import type { InteractiveSession } from "../session/interactive-session.ts";
import type { Session } from "../session/session.ts";
import { Speed } from "./speed.ts";
import type { Entry, State } from "./state.ts";
import { applyEvent, clearTranscript, entriesOf, wasTold } from "./transcript.ts";

export class Presenter {
  /** The size of the model's context window. `tokens` is missing while the gateway is being asked. */
  #window: { session: Session; model: string; tokens?: number } | undefined;
  readonly #speed = new Speed();
  #wasBusy = false;
  #hasNamedLoaded = false;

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
    this.#speed.hear(event, Date.now());
    // An event holds only the start of a result, and a call that is unfolded shows all of it.
    const last = messages.at(-1);
    const whole = event.type === "tool_finish" && last?.role === "tool" && last.callId === event.id;
    applyEvent(state, whole ? { ...event, preview: redactor.text(last.text) } : event, Date.now());
    this.refresh();
  }

  /** Moves the steering messages that the model has been given into the transcript. */
  showDeliveredSteering(): void {
    const { steering, entries } = this.state;
    const heard = steering.splice(0, steering.length - (this.interactive.session?.undeliveredSteering ?? 0));
    for (const text of heard) entries.push({ kind: "prompt", text });
    this.changed();
  }

  /** Shows the present branch of the session from its start, and then `notices`. */
  replay(notices: Entry[]): void {
    const { messages, redactor } = this.interactive;
    clearTranscript(this.state, [...redactor.data(entriesOf(messages), ["kind", "id"]), ...notices]);
    this.refresh();
  }

  refresh(): void {
    const { state } = this;
    const { session, context, meter, proposal, title, otherAgent } = this.interactive;
    const ofAgent = session ? [session.engine, session.model] : [otherAgent, context.given.model];
    Object.assign(state, { plan: this.interactive.plan, proposal, title });
    const isBusy = state.activity !== null;
    if (isBusy && !this.#wasBusy) this.#speed.restart(Date.now());
    if (!isBusy && this.#wasBusy) this.findBranch();
    this.#wasBusy = isBusy;
    if (!isBusy) state.working = null;
    if (session && !this.#hasNamedLoaded) void this.nameLoaded();
    const { root } = this.interactive.repository;
    const { home } = context.folders;
    const { usage } = meter;
    Object.assign(state.footer, {
      folder: isWithin(root, home) ? `~/${relative(home, root)}` : root,
      thinking: context.settings.thinking ?? "",
      cached: usage.cache_read + usage.cache_write > 0 ? usage.cache_read / inputTokens(usage) : null,
      speed: usage.output > 0 ? this.#speed.tokensPerSecond : null,
      model: otherAgent ? ofAgent.filter(Boolean).join(" ") : (session?.model ?? context.settings.model ?? ""),
      input: inputTokens(meter.usage),
      output: meter.usage.output,
      cost: meter.cost,
      context: this.#shareOfWindow(),
    });
    this.changed();
  }

  /** Adds to the first screen what was loaded. Files that cannot be read are reported when the session opens. */
  async nameLoaded(): Promise<void> {
    const { state, interactive } = this;
    this.#hasNamedLoaded = true;
    const [{ loadedBy }, found] = await Promise.all([
      import("./loaded.ts"),
      interactive.customisations().catch(() => {}),
    ]);
    const [welcome] = state.entries;
    if (found && welcome?.kind === "welcome") welcome.loaded = loadedBy(found, interactive.otherAgent !== undefined);
    this.changed();
  }

  /** The user may have switched branches in another window. */
  findBranch(): void {
    const { git } = this.interactive.repository;
    const show = (branch: string | null): void => {
      this.state.footer.branch = branch ?? "detached";
      this.changed();
    };
    git.lookUp(["symbolic-ref", "--quiet", "--short", "HEAD"]).then(show, () => show(""));
  }

  #shareOfWindow(): number | null {
    const { session, storedId } = this.interactive;
    // The earlier figure stays while the session is reopened with other settings, and while its window is looked up.
    const earlier = this.state.footer.context;
    if (!session) return storedId ? earlier : null;
    const { tokensInUse } = session;
    if (!tokensInUse) return null;
    if (this.#window?.session !== session || this.#window.model !== session.model) {
      const window = { session, model: session.model };
      this.#window = window;
      void session.contextWindow(new AbortController().signal).then((tokens) => {
        Object.assign(window, { tokens });
        this.refresh();
      });
    }
    const { tokens } = this.#window;
    return tokens === undefined ? earlier : tokens ? tokensInUse / tokens : null;
  }
}
