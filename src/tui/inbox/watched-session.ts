/** Another process's session, watched and controlled through its socket. */
import { count, oneLine } from "../../base/text.ts";
import { Client } from "../../control/client.ts";
import type { Answers, HostEvent } from "../../control/protocol.ts";
import type { LiveSession } from "../../operations/inbox.ts";
import type { CommandContext } from "../command-context.ts";
import type { State } from "../state.ts";
import { dot, type Line, span } from "../text/line.ts";
import { applyEvent, tell } from "../transcript.ts";
import { noName } from "./chrome.ts";
import { openJobs } from "./jobs-screen.ts";
import type { Watched } from "./watch-screen.ts";

export class WatchedSession implements Watched {
  name: string;
  readonly text = "";
  readonly stopQuestion = "Stop this run? What it has changed so far becomes its proposal.";
  isRunning: boolean;
  #isClosed = false;
  #state: State | undefined;

  constructor(
    private readonly ui: CommandContext,
    private readonly session: LiveSession,
  ) {
    this.name = session.title || noName;
    this.isRunning = session.state !== "idle";
  }

  facts(): Line {
    const state = this.isRunning
      ? [span("● ", "accent"), span("running")]
      : [span(this.#isClosed ? "ended" : "idle", "muted")];
    return [...state, dot, span(this.session.session_id, "muted")];
  }

  /** A served session that is idle takes the words as its next prompt. */
  get steer(): Watched["steer"] {
    if (this.#isClosed || (!this.isRunning && this.session.front_end !== "serve")) return undefined;
    return async (text) => {
      const { steered } = await this.#ask("steer", { text, source: "user" });
      if (steered) this.#state?.entries.push({ kind: "prompt", text: this.ui.interactive.redactor.text(text) });
      return steered ? "Sent." : "Sent as its next prompt.";
    };
  }

  get openJobs(): Watched["openJobs"] {
    if (this.#isClosed) return undefined;
    return () =>
      openJobs(this.ui, {
        list: async () => (await this.#ask("jobs")).jobs,
        read: (job_id, from) => this.#ask("job", { job_id, from }),
        steer: async (job_id, text) => void (await this.#ask("steer_job", { job_id, text })),
        stop: async (job_id) => void (await this.#ask("stop_job", { job_id })),
      });
  }

  async stop(): Promise<void> {
    await this.#ask("interrupt");
  }

  async follow(state: State, changed: () => void, signal: AbortSignal): Promise<void> {
    this.#state = state;
    const hear = (event: HostEvent): void => {
      this.#hear(state, event);
      changed();
    };
    try {
      const client = await Client.connect(this.#data, this.session.session_id, signal);
      const { front_end, running } = await client.ask("status");
      // A `-p` run has no event for its prompt.
      if (front_end === "headless" && running) state.entries.push({ kind: "prompt", text: running.text });
      await client.ask("attach", { since_start: true }, hear);
      if (!this.#isClosed) for await (const event of client.events()) hear(event);
    } finally {
      this.#isClosed = true;
      this.isRunning = false;
    }
  }

  #hear(state: State, event: HostEvent): void {
    switch (event.type) {
      case "prompt_start":
        this.isRunning = true;
        if (this.name === noName) this.name = oneLine(event.text, 72);
        state.activity = { label: "Thinking", since: Date.now() };
        state.entries.push({ kind: "prompt", text: event.text });
        return;
      case "closed":
        this.#isClosed = true;
        return;
      case "question":
        tell(state, `It asks: ${event.text}`, "warning", "Answer where the session was started.");
        return;
      case "prompt_queued":
      case "prompt_dropped":
      case "prompt_finish":
        return;
    }
    applyEvent(state, event, Date.now());
    if (event.type !== "result") return;
    this.isRunning = false;
    const ended = `after ${count(event.turns, "turn")}`;
    if (event.proposal_ref) tell(state, `Proposal ${event.run_id}, ${ended}.`, "good");
    else if (event.status === "clean") tell(state, `No changes, ${ended}.`);
  }

  get #data(): string {
    return this.ui.interactive.context.folders.data;
  }

  #ask<Name extends keyof Answers>(method: Name, params?: object): Promise<Answers[Name]> {
    return Client.with(this.#data, this.session.session_id, (client) => client.ask(method, params));
  }
}
