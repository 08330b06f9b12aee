/** `/proposals`: the sessions at work in this repository, and its proposals. */
import { count, oneLine, someOf } from "../../base/text.ts";
import { liveSessions } from "../../control/live-sessions.ts";
import { installAdvice } from "../../lending/install-commands.ts";
import { Inbox, type InboxContent, isSettled, type LiveSession, type Preview } from "../../operations/inbox.ts";
import { applyProposal } from "../../operations/landing.ts";
import { dropProposals, type Listed } from "../../operations/proposals.ts";
import { switchSession } from "../actions/sessions.ts";
import type { CommandContext } from "../command-context.ts";
import type { Action } from "../input/bindings.ts";
import type { Input } from "../input/keys.ts";
import type { Screen, ScreenView } from "../screen.ts";
import { dotted, filled, type Line, paragraph, type Span, span } from "../text/line.ts";
import { tell } from "../transcript.ts";
import { rule } from "../view/panels.ts";
import { Chrome, type Hint, isStopKey, letterOf } from "./chrome.ts";
import { detailsOf, type Item, rowOf } from "./inbox-rows.ts";
import { Selection } from "./selection.ts";
import { watch } from "./watch-screen.ts";
import { WatchedSession } from "./watched-session.ts";

const groups = { running: "Running", waiting: "To land", idle: "Open and idle", settled: "Landed or superseded" };
const detailRows = { least: 4, most: 18 };
const empty = "Nothing runs in this repository, and it has no proposals. /background TASK starts a run.";

const quoted = ({ subject }: Listed): string => `“${oneLine(subject, 60)}”`;

class InboxScreen implements Screen {
  readonly chrome: Chrome;
  readonly #list = new Selection<Item>();
  #content: InboxContent | undefined;
  /** The first of two proposals that are to be compared. */
  #marked: Listed | undefined;
  /** The previews by commit. Only one is read at a time, so that scrolling does not start many processes. */
  readonly #previews = new Map<string, Preview | undefined>();
  #isPreviewing = false;

  constructor(
    private readonly ui: CommandContext,
    private readonly inbox: Inbox,
    private readonly close: () => void,
    private readonly changed: () => void,
  ) {
    this.chrome = new Chrome(ui);
  }

  show(content: InboxContent): void {
    const { session: own, proposal: standing } = this.ui.interactive;
    const sessions = content.sessions.map((session): Item => {
      const group = session.state === "idle" ? groups.idle : groups.running;
      return { key: `session ${session.session_id}`, group, isOwn: session.session_id === own?.id, session };
    });
    const proposals = content.proposals.map((proposal): Item => {
      const group = isSettled(proposal) ? groups.settled : groups.waiting;
      return { key: proposal.ref, group, isOwn: proposal.ref === standing?.ref, proposal };
    });
    // The user knows that this UI is idle.
    const items = [...sessions.filter(({ isOwn, group }) => !isOwn || group !== groups.idle), ...proposals];
    this.#content = content;
    this.#list.update(
      Object.values(groups).flatMap((name) => items.filter(({ group }) => group === name)),
      ({ session }, { proposal }) => session !== undefined && session.session_id === proposal?.session_id,
    );
  }

  draw(view: ScreenView): { rows: Line[] } {
    const { width, height, now } = view;
    const { items, selected } = this.#list;
    const tally = (name: string, words: string): Span | false => {
      const amount = items.filter(({ group }) => group === name).length;
      return amount > 0 && span(`${amount} ${words}`, "muted");
    };
    const head = this.chrome.head(
      [span("Proposals", "heading"), span(`  ${this.ui.interactive.repository.project}`, "muted")],
      dotted([tally(groups.running, "running"), tally(groups.waiting, "to land")]),
      width,
    );
    const foot = this.chrome.foot([...this.#hints(), ["close", this.#marked ? "back" : "close"]], view);
    const titleOf = (runId: string): string => {
      const other = this.#content?.proposals.find(({ run_id }) => run_id === runId);
      return other ? quoted(other) : runId;
    };
    // The details take the room that the list leaves.
    const spare = height - items.length - 2 * new Set(items.map(({ group }) => group)).size - head.length - 3;
    const about =
      selected && height >= 18 && detailsOf(selected, { width, titleOf, preview: this.#previewOf(selected.proposal) });
    const fitting = Math.max(detailRows.least, Math.min(spare, detailRows.most)) - (foot.length - 2);
    const details = about ? [rule(width), ...filled(about, fitting)] : [];
    const room = height - head.length - details.length - foot.length;
    const row = (item: Item, isSelected: boolean): Line =>
      rowOf(item, { width: width - 2, now, isSelected, isMarked: item.key === this.#marked?.ref });
    const body = selected
      ? this.#list.rows(row, width, room, head.length)
      : paragraph(this.#content ? empty : "Looking…", "muted", width);
    return { rows: [...head, ...filled(body, room), ...details, ...foot].slice(0, height) };
  }

  /** Returns the preview, or starts reading it. A read error is shown only when the proposal is opened. */
  #previewOf(proposal: Listed | undefined): Preview | undefined {
    if (proposal && !this.#previews.has(proposal.commit) && !this.#isPreviewing) {
      this.#isPreviewing = true;
      void this.inbox
        .preview(proposal)
        .catch(() => undefined)
        .then((preview) => {
          this.#previews.set(proposal.commit, preview);
          this.#isPreviewing = false;
          this.changed();
        });
    }
    return proposal && this.#previews.get(proposal.commit);
  }

  #hints(): Hint[] {
    const { session, proposal, isOwn } = this.#list.selected ?? {};
    const key = (letter: string, about: string): Hint => [{ key: letter }, about];
    if (this.#marked) return [key("↑↓", "pick the other"), ["send", "compare"]];
    if (session) {
      const stop = session.state === "idle" ? [] : [key("x", "stop")];
      return [["send", isOwn ? "back to it" : "watch and steer"], ...stop];
    }
    if (!proposal) return [];
    return [
      ["send", "diff"],
      ...(isSettled(proposal) ? [] : [key("a", "apply")]),
      ...(proposal.state === "superseded" ? [] : [key("C", "commit")]),
      key("d", "drop"),
      key("v", "compare"),
      key("g", "go on"),
    ];
  }

  take(input: Input, action: Action | undefined): void | Promise<void> {
    const answered = this.chrome.take(input, action, "aCdgjkqvx");
    if (answered) return answered;
    const key = action ?? (isStopKey(input) ? "x" : letterOf(input));
    if (key === "close" && this.#marked) this.#marked = undefined;
    else if (key === "close" || key === "q") return this.close();
    this.#list.take(input, action);
    const item = this.#list.selected;
    if (!item || this.chrome.busy) return;
    const done = item.session ? this.#onSession(item.session, item.isOwn, key) : this.#onProposal(item.proposal, key);
    return done.catch(this.chrome.fail);
  }

  async #onSession(session: LiveSession, isOwn: boolean, key: string): Promise<void> {
    if (this.#marked) return;
    const watched = new WatchedSession(this.ui, session);
    if (key === "send") return isOwn ? this.close() : watch(this.ui, watched);
    if (key === "x" && watched.isRunning)
      this.chrome.confirm(watched.stopQuestion, "stop it", "Stopping", () => watched.stop());
  }

  async #onProposal(proposal: Listed, key: string): Promise<void> {
    const marked = this.#marked;
    if (marked) {
      if (key !== "send" && key !== "v") return;
      if (marked.ref === proposal.ref) return this.chrome.say("Move to the proposal that you want to compare it with.");
      this.#marked = undefined;
      return this.#review(proposal.ref, marked.ref);
    }
    if (key === "send") return this.#review(proposal.ref);
    if (key === "v") this.#marked = proposal;
    if (key === "a" && !isSettled(proposal)) this.#land(proposal, false);
    if (key === "C" && proposal.state !== "superseded") this.#land(proposal, true);
    if (key === "d") this.#drop(proposal);
    if (key === "g") this.#goOn(proposal);
  }

  async #review(ref: string, against?: string): Promise<void> {
    await (await import("../review/open.ts")).openReview(this.ui, { ref, against });
    await this.#refresh();
  }

  /** Lands exactly the commit that was listed when the user asked. */
  #land(proposal: Listed, commit: boolean): void {
    const { ui, chrome } = this;
    const threeWay = proposal.mergeable === true;
    const how = threeWay ? ", merged with your edits" : "";
    const question = commit
      ? `Apply and commit ${quoted(proposal)}${how}?`
      : `Apply ${quoted(proposal)} to your checkout${how}?`;
    chrome.confirm(question, commit ? "commit it" : "apply it", commit ? "Committing" : "Applying", async () => {
      const notify = (message: string): void => tell(ui.state, message, "warning");
      const wanted = { ref: proposal.ref, expectCommit: proposal.commit, commit, threeWay, notify };
      const applied = await ui.beforeLeaving((signal) =>
        applyProposal({ ...ui.interactive.context, ...wanted, signal }),
      );
      const said = [
        applied.outcome === "already-applied"
          ? `${quoted(proposal)} was applied already.`
          : `Applied ${quoted(proposal)}: ${count(applied.files, "file")}.`,
        applied.merged.length > 0 && `Merged with your edits: ${someOf(applied.merged)}.`,
        applied.commit && `Committed as ${applied.commit.slice(0, 12)}.`,
      ];
      this.#record(said.filter(Boolean).join(" "), applied.install && installAdvice(applied.install));
      await this.#refresh();
    });
  }

  #drop(proposal: Listed): void {
    // A later run that went back to an earlier prompt supersedes a proposal without holding all of it.
    const unapplied = proposal.superseded_by
      ? " The later proposal may lack some of its changes."
      : " Its changes are not in your checkout.";
    const loss = proposal.state === "applied" ? "" : unapplied;
    this.chrome.confirm(`Drop ${quoted(proposal)}?${loss}`, "drop it", "Dropping", async () => {
      const { ui } = this;
      const [dropped] = await ui.beforeLeaving(() =>
        dropProposals({ ...ui.interactive.context, refs: [proposal.ref] }),
      );
      const hint = `Until git collects it, this brings it back: git update-ref ${proposal.ref} ${dropped?.commit.slice(0, 12)}`;
      ui.interactive.leftBehind.delete(proposal.ref);
      this.#record(`Dropped ${quoted(proposal)}.`, hint);
      await this.#refresh();
    });
  }

  #goOn(proposal: Listed): void {
    const id = proposal.session_id;
    const { ui, chrome } = this;
    const live = this.#content?.sessions.find(({ session_id }) => session_id === id);
    if (!id) chrome.say("This proposal names no session.", "bad");
    else if (id === ui.interactive.session?.id) this.close();
    // An idle host hands the session over if the dashboard started it, and otherwise says what to do.
    else if (live && (live.front_end !== "serve" || live.state !== "idle"))
      chrome.say("Its session is open in another process.", "bad", "It is in this list, to watch and steer.");
    else {
      chrome.confirm(`Leave this session and go on with ${quoted(proposal)}?`, "go on", "Opening", async () => {
        this.close();
        switchSession(ui, `/resume ${id}`, () => ({ kind: "resume", id }));
      });
    }
  }

  /** What was done to the repository also stays in the transcript. */
  #record(text: string, hint?: string): void {
    this.chrome.say(text, "good", hint);
    tell(this.ui.state, text, "good", hint);
  }

  /** Reads the list again. The session's own proposal is skipped during a prompt, which looks it up when it ends. */
  async #refresh(): Promise<void> {
    const { interactive, jobs, presenter } = this.ui;
    if (!jobs.busy) await interactive.findProposal();
    presenter.refresh();
    this.show(await this.inbox.read());
  }
}

export async function openInbox(ui: CommandContext): Promise<void> {
  const { cwd, env, folders } = ui.interactive.context;
  const inbox = new Inbox({ cwd, env, liveSessions: () => liveSessions(folders.data) });

  await ui.dialogs.open((close, changed, closed) => {
    const screen = new InboxScreen(ui, inbox, close, changed);
    const follow = async (): Promise<void> => {
      for await (const content of inbox.follow(closed)) {
        screen.show(content);
        changed();
      }
    };
    follow().catch(screen.chrome.fail).finally(changed);
    return screen;
  });
}
