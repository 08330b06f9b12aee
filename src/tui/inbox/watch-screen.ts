/** Shows a subagent, a command or another session as it works, and lets the user steer and stop it. */
import type { CommandContext } from "../command-context.ts";
import type { Action } from "../input/bindings.ts";
import { edit, fullText, newEditor, paste, setText, type } from "../input/editor.ts";
import type { Input } from "../input/keys.ts";
import type { Screen, ScreenView } from "../screen.ts";
import { newState, type State } from "../state.ts";
import { Highlighter } from "../text/highlight.ts";
import { clip, filled, type Line, span } from "../text/line.ts";
import { wrapCode } from "../text/wrap-code.ts";
import { toggleAll, toggleEntry } from "../transcript.ts";
import { EntryRows } from "../view/entries.ts";
import { editorRows, rule } from "../view/panels.ts";
import { inView, type Scrolled, scrolled } from "../view/scroll.ts";
import { Chrome, type Hint, isStopKey } from "./chrome.ts";

/** What is watched. The screen reads these fields for each frame. */
export interface Watched {
  name: string;
  text: string;
  /** Its state, for the right of the head. */
  facts(now: number): Line;
  isRunning: boolean;
  /** Set for a command, whose output is shown in place of a transcript. */
  output?: string[];
  /** Keeps itself and the transcript in `state` up to date, until it has ended or `signal` aborts. */
  follow(state: State, changed: () => void, signal: AbortSignal): Promise<void>;
  /** Sends a steering message, and returns what to tell the user. It is undefined while steering is not possible. */
  steer?(text: string): Promise<string>;
  /** What the user is asked before `stop`. */
  stopQuestion: string;
  stop(): Promise<void>;
  openJobs?(): Promise<void>;
}

class WatchScreen implements Screen {
  readonly state = newState();
  readonly chrome: Chrome;
  readonly #entryRows: EntryRows;
  readonly #editor = newEditor();
  #list: Scrolled = { length: 0, height: 0, rowsOf: () => [] };
  #entryAt: number[] = [];

  constructor(
    ui: CommandContext,
    private readonly watched: Watched,
    private readonly close: () => void,
    changed: () => void,
  ) {
    this.chrome = new Chrome(ui);
    this.#entryRows = new EntryRows(new Highlighter(changed));
    this.state.bindings = ui.state.bindings;
    this.state.activity = { label: "Thinking", since: Date.now() };
  }

  draw(view: ScreenView): ReturnType<Screen["draw"]> {
    const { width, height, now } = view;
    const { watched, state, chrome } = this;
    const { output, steer, isRunning, openJobs } = watched;
    const head = chrome.head([span(watched.name, "heading"), span(`  ${watched.text}`)], watched.facts(now), width);
    const offered: Array<Hint | false> = [
      steer !== undefined && ["send", "send"],
      isRunning && [{ key: "Ctrl+X" }, "stop"],
      state.top ? ["end", "follow"] : [{ key: "↑↓" }, "scroll"],
      openJobs !== undefined && ["jobs", "its jobs"],
      !output && ["unfold", "unfold"],
      ["close", "back"],
    ];
    const foot = chrome.foot(
      offered.filter((hint) => hint !== false),
      view,
    );
    const placeholder = isRunning ? "Steer it: it hears you after its running calls" : "Give it a task";
    const field = steer && editorRows(this.#editor, placeholder, width, Math.max(1, Math.floor(height / 5)));
    const doing =
      isRunning && !output && height > 12
        ? [clip([span("● ", "accent"), span(state.activity?.label ?? "")], width)]
        : [];
    const input = [...doing, ...(field ? [rule(width), ...field.rows] : [])];
    const room = Math.max(0, height - head.length - input.length - foot.length);
    this.#list = output
      ? { length: output.length, height: room, rowsOf: (at) => wrapCode([span(output[at] ?? "")], width) }
      : { length: state.entries.length, height: room, rowsOf: (at) => this.#entryRows.of(state, at, width) };
    const shown = inView(this.#list, state.top);
    this.#entryAt = [...head.map(() => -1), ...shown.map(({ item }) => item)];
    const body = output?.length === 0 ? [[span("It has printed nothing.", "muted")]] : shown.map(({ line }) => line);
    return {
      rows: [...head, ...filled(body, room), ...input, ...foot].slice(0, height),
      cursor: field && { ...field.cursor, row: head.length + room + doing.length + 1 + field.cursor.row },
    };
  }

  take(input: Input, action: Action | undefined): void | Promise<void> {
    const { watched, state, chrome } = this;
    const answered = chrome.take(input, action);
    if (answered) return answered;
    if (action === "close") return this.close();
    if (isStopKey(input) && watched.isRunning)
      return chrome.confirm(watched.stopQuestion, "stop it", "Stopping", () => watched.stop());
    if (action === "jobs") return watched.openJobs?.();
    if (action === "send" || action === "steer") return this.#send();

    const page = Math.max(1, this.#list.height - 1);
    const rows = { up: -1, down: 1, scrollUp: -3, scrollDown: 3, pageUp: -page, pageDown: page }[action as string];
    if (rows) state.top = scrolled(this.#list, state.top, rows);
    if (action === "end") state.top = null;
    if (action === "home" && !this.#editor.text) state.top = scrolled(this.#list, { item: 0, row: 0 }, 0);
    if (action === "unfold") toggleAll(state);
    if (input.kind === "click") toggleEntry(state, this.#entryAt[input.row]);
    if (!watched.steer) return;
    if (input.kind === "text") type(this.#editor, input.text);
    else if (input.kind === "paste") paste(this.#editor, input.text);
    else if (action) edit(this.#editor, action);
  }

  /** Sends the field's text. If it is refused, it stays in the field. */
  async #send(): Promise<void> {
    const { steer } = this.watched;
    const [typed, text] = [this.#editor.text, fullText(this.#editor).trim()];
    if (!steer || !text) return;
    await this.chrome.attempt("Sending", async () => {
      this.chrome.say(await steer(text), "good");
      if (this.#editor.text.startsWith(typed)) setText(this.#editor, this.#editor.text.slice(typed.length));
      this.state.top = null;
    });
  }
}

export async function watch(ui: CommandContext, watched: Watched): Promise<void> {
  await ui.dialogs.open((close, changed, closed) => {
    const screen = new WatchScreen(ui, watched, close, changed);
    watched.follow(screen.state, changed, closed).catch(screen.chrome.fail).finally(changed);
    return screen;
  });
}
