import { pause } from "../../base/concurrency.ts";
import { oneLine } from "../../base/text.ts";
import { duration } from "../../presentation/words.ts";
import type { Job, SessionJobs } from "../../session/session-jobs.ts";
import type { CommandContext } from "../command-context.ts";
import type { Action } from "../input/bindings.ts";
import type { Input } from "../input/keys.ts";
import type { Screen, ScreenView } from "../screen.ts";
import type { State } from "../state.ts";
import { clip, dot, filled, type Line, padded, paragraph, type Span, span, spread, textWidth } from "../text/line.ts";
import { applyEvent, callTitle, tell } from "../transcript.ts";
import { Chrome, type Hint, isStopKey, letterOf } from "./chrome.ts";
import { Selection } from "./selection.ts";
import { type Watched, watch } from "./watch-screen.ts";

/** The jobs of this UI's session, or those of another one through its socket. */
export type JobSource = Pick<SessionJobs, "list" | "read" | "steer" | "stop">;

const listMs = 500;
const readMs = 200;
const looks = {
  running: span("● ", "accent"),
  finished: span("✓ ", "good"),
  stopped: span("■ ", "warning"),
  failed: span("✗ ", "bad"),
} satisfies Record<Job["state"], Span>;

function stateOf({ state, started_at }: Job, now: number): Span {
  return state === "running" ? span(duration(now - Date.parse(started_at)), "muted") : span(state, looks[state].role);
}

const stopQuestion = ({ kind, name }: Job): string =>
  `Stop ${name}? ${kind === "subagent" ? "What it has changed so far is kept, and the" : "The"} agent is told.`;

class WatchedJob implements Watched {
  output: string[] | undefined;

  constructor(
    private readonly source: JobSource,
    private job: Job,
  ) {
    if (job.kind === "command") this.output = [];
  }

  get name(): string {
    return this.job.name;
  }

  get text(): string {
    return oneLine(this.job.text, 300);
  }

  get isRunning(): boolean {
    return this.job.state === "running";
  }

  get stopQuestion(): string {
    return stopQuestion(this.job);
  }

  get steer(): Watched["steer"] {
    if (this.output || !this.isRunning) return undefined;
    return (text) => this.source.steer(this.job.job_id, text).then(() => "Sent. The agent is told too.");
  }

  facts(now: number): Line {
    return [looks[this.job.state], ...(this.isRunning ? [span("running"), dot] : []), stateOf(this.job, now)];
  }

  stop(): Promise<void> {
    return this.source.stop(this.job.job_id);
  }

  async follow(state: State, changed: () => void, signal: AbortSignal): Promise<void> {
    for (let from = 0; !signal.aborted; await pause(readMs, signal)) {
      const content = await this.source.read(this.job.job_id, from).catch(() => undefined);
      // A command is forgotten when the processes of its run are ended.
      if (!content) {
        if (this.isRunning) this.job = { ...this.job, state: "finished" };
        return;
      }
      for (const event of content.events) {
        if (event.type === "said") state.entries.push({ kind: "prompt", text: event.text });
        else applyEvent(state, event, Date.now());
      }
      if (this.output) this.output = content.output.trimEnd() ? content.output.trimEnd().split("\n") : [];
      this.job = content.job;
      from = content.next;
      changed();
      if (this.output && this.job.state === "finished") return;
    }
  }
}

class JobsScreen implements Screen {
  readonly chrome: Chrome;
  readonly #list = new Selection<{ key: string; group: string; job: Job }>();
  #isListed = false;

  constructor(
    private readonly ui: CommandContext,
    private readonly source: JobSource,
    private readonly close: () => void,
  ) {
    this.chrome = new Chrome(ui);
  }

  show(jobs: readonly Job[]): void {
    this.#isListed = true;
    const items = jobs.map((job) => ({ key: job.job_id, group: job.state === "running" ? "Running" : "Ended", job }));
    const inGroup = (name: string): typeof items => items.filter(({ group }) => group === name);
    this.#list.update([...inGroup("Running"), ...inGroup("Ended").reverse()]);
  }

  draw(view: ScreenView): { rows: Line[] } {
    const { width, height, now } = view;
    const { items, selected } = this.#list;
    const running = items.filter(({ job }) => job.state === "running").length;
    const head = this.chrome.head([span("Jobs", "heading")], [span(`${running} running`, "muted")], width);
    const isRunning = selected?.job.state === "running";
    const offered: Hint[] = selected
      ? [["send", isRunning && selected.job.kind === "subagent" ? "watch and steer" : "open"]]
      : [];
    if (isRunning) offered.push([{ key: "x" }, "stop"]);
    const foot = this.chrome.foot([...offered, ["close", "close"]], view);
    const room = height - head.length - foot.length;
    const column = Math.min(24, Math.max(0, ...items.map(({ job }) => textWidth(job.name))));
    const row = ({ job }: { job: Job }, isSelected: boolean): Line => {
      const name = padded(clip([span(job.name, isSelected ? "strong" : "text")], column), column + 2);
      const free = width - column - 16;
      const share = job.step ? Math.floor(free / 2) : free;
      const text = span(oneLine(job.text, 300), job.kind === "command" ? "code" : "text");
      const words = [
        ...padded(clip([text], share), share + 2),
        span(callTitle(job.step), isSelected ? "text" : "muted"),
      ];
      return spread([looks[job.state], ...name, ...(job.step ? words : [text])], [stateOf(job, now)], width - 2);
    };
    const body = selected
      ? this.#list.rows(row, width, room, head.length)
      : paragraph(this.#isListed ? noJobs : "Looking…", "muted", width);
    return { rows: [...head, ...filled(body, room), ...foot].slice(0, height) };
  }

  take(input: Input, action: Action | undefined): void | Promise<void> {
    const answered = this.chrome.take(input, action, "jkqx");
    if (answered) return answered;
    if (action === "close" || action === "jobs" || letterOf(input) === "q") return this.close();
    this.#list.take(input, action);
    const job = this.#list.selected?.job;
    if (job && action === "send") return watch(this.ui, new WatchedJob(this.source, job));
    if (job?.state === "running" && (letterOf(input) === "x" || isStopKey(input))) {
      this.chrome.confirm(stopQuestion(job), "stop it", "Stopping", async () => {
        await this.source.stop(job.job_id);
        this.show(await this.source.list());
      });
    }
  }
}

const noJobs = "No subagent is at work, and no command runs in the background.";

export async function openJobs(ui: CommandContext, source: JobSource): Promise<void> {
  await ui.dialogs.open((close, changed, closed) => {
    const screen = new JobsScreen(ui, source, close);
    const follow = async (): Promise<void> => {
      while (!closed.aborted) {
        screen.show(await source.list());
        changed();
        await pause(listMs, closed);
      }
    };
    follow().catch(screen.chrome.fail).finally(changed);
    return screen;
  });
}

export async function openOwnJobs(ui: CommandContext): Promise<void> {
  const { session } = ui.interactive;
  return session ? openJobs(ui, session.jobs) : tell(ui.state, noJobs);
}
