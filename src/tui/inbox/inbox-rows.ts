/** What the sessions and proposals of the inbox look like: a row each, and the details of the selected one. */

import { count, oneLine, someOf } from "../../base/text.ts";
import { isSettled, type LiveSession, type Preview } from "../../operations/inbox.ts";
import type { Listed } from "../../operations/proposals.ts";
import { duration } from "../../presentation/words.ts";
import { failureLabel, verificationOf } from "../../proposal/verification.ts";
import { blanks, clip, dotted, type Line, padded, paragraph, type Span, span, widthOf } from "../text/line.ts";
import { callTitle } from "../transcript.ts";
import { sizeSpans } from "../view/changes.ts";
import { noName } from "./chrome.ts";

export type Item = { key: string; group: string; isOwn: boolean } & (
  | { session: LiveSession; proposal?: undefined }
  | { proposal: Listed; session?: undefined }
);

interface RowView {
  width: number;
  now: number;
  isSelected: boolean;
  /** Whether it is the first of two that are to be compared. */
  isMarked: boolean;
}

const frontEnds = { headless: "unattended", serve: "served", ui: "in another UI" };
const columns = { state: 12, size: 21, narrowSize: 17, check: 15, id: 14, time: 7, maxTitle: 74 };

const cell = (line: Line, width: number): Line => (width > 0 ? padded(clip(line, width - 2), width) : []);

function age(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "now";
  return minutes < 60
    ? `${minutes}m`
    : minutes < 2880
      ? `${Math.floor(minutes / 60)}h`
      : `${Math.floor(minutes / 1440)}d`;
}

function stateOf({ state, mergeable, rejected }: Listed): Span {
  if (state === "applies") return span("applies", "good");
  if (state === "conflicts") return mergeable ? span("merges", "warning") : span("conflicts", "bad");
  return span(rejected ? "in part" : state, "muted");
}

/** What speaks for or against a proposal, the worst first. */
function remarksOn({ verify, verdict }: Listed): Span[] {
  const passed = verify?.startsWith("passed");
  return [
    ...(verify && !passed ? [span(failureLabel(verificationOf(verify)), "bad")] : []),
    ...(verdict && verdict !== "done" ? [span(verdict, "warning")] : []),
    ...(passed
      ? [verify?.startsWith("passed with") ? span("passes in part", "warning") : span("verified", "good")]
      : []),
  ];
}

function stepOf({ state, step }: LiveSession, role: Span["role"]): Span {
  if (state === "asks") return span("waits for an answer", "warning");
  return state === "idle" ? span("idle", "muted") : span(callTitle(step) || "finishing", role);
}

export function rowOf(item: Item, { width, now, isSelected, isMarked }: RowView): Line {
  const { session, proposal } = item;
  const quiet = isSelected ? "text" : "muted";
  const [size, check, id] = [
    width >= 100 ? columns.size : width >= 70 ? columns.narrowSize : 0,
    width >= 100 ? columns.check : 0,
    width >= 120 ? columns.id : 0,
  ];
  const room = width - 2 - columns.time - id;
  const title = Math.min(columns.maxTitle, room - columns.state - size - check);
  const named = (text: string, isPast: boolean): Line => {
    const own = item.isOwn && title > 30 ? [span(width >= 100 ? " (this session)" : " (here)", quiet)] : [];
    const name = clip(
      [span(oneLine(text, 300), isSelected ? "strong" : isPast ? "muted" : "text")],
      title - 2 - widthOf(own),
    );
    return padded([...name, ...own], title);
  };
  const end = (name: string, time: string): Line => [
    ...cell([span(name, quiet)], id),
    blanks(columns.time - time.length),
    span(time, quiet),
  ];
  if (session) {
    const isIdle = session.state === "idle";
    const ms = Math.max(0, now - Date.parse(session.since));
    return [
      isIdle ? span("○ ", "muted") : span("● ", session.state === "asks" ? "warning" : "accent"),
      ...named(session.title || noName, isIdle),
      ...cell([stepOf(session, quiet)], room - title),
      ...end(session.session_id, isIdle || ms >= 3_600_000 ? age(ms) : duration(ms)),
    ];
  }
  const isPast = isSettled(proposal);
  const [remark] = isPast ? [] : remarksOn(proposal);
  const warns = remark && remark.role !== "good";
  const mark = isPast
    ? span(proposal.state === "applied" ? "✓ " : "◇ ", "muted")
    : warns
      ? span("! ", remark.role)
      : span("◆ ", "accent");
  const amount = [span(`${count(proposal.size.files, "file")} `, quiet), ...sizeSpans(proposal.size)];
  const facts = [
    ...cell([stateOf(proposal)], columns.state),
    ...cell(isPast ? amount.map((piece) => ({ ...piece, role: quiet })) : amount, size),
    ...cell(remark ? [remark] : [], check),
  ];
  return [
    isMarked ? span("⇄ ", "warning") : mark,
    ...named(proposal.subject, isPast),
    ...padded(facts, room - title),
    ...end(proposal.run_id, age(Math.max(0, now - Date.parse(proposal.created_at)))),
  ];
}

function outlookOf(
  { state, mergeable, superseded_by, rejected, overlaps }: Listed,
  titleOf: (runId: string) => string,
): string {
  if (superseded_by) return `It is carried on in ${titleOf(superseded_by)}, without what was undone there.`;
  if (state === "applied") return rejected ? `It was applied without ${someOf(rejected)}.` : "It is in your checkout.";
  const fit =
    state === "applies"
      ? "It applies cleanly."
      : mergeable
        ? "You have changed its files since, and it merges with your edits."
        : "It conflicts with your checkout. Go on with it, and /resolve has the agent merge it.";
  return overlaps.length > 0 ? `${fit} It shares files with ${someOf(overlaps.map(titleOf), 2)}.` : fit;
}

interface DetailView {
  width: number;
  /** Names another proposal, given its run. */
  titleOf(runId: string): string;
  /** It is missing until it has been read. */
  preview?: Preview;
}

/** The rows come in falling importance, so that a small window can cut them. */
export function detailsOf({ session, proposal, isOwn }: Item, { width, titleOf, preview }: DetailView): Line[] {
  if (session) {
    const { title, session_id, model, front_end } = session;
    const facts = [`session ${session_id}`, isOwn ? "in this UI" : frontEnds[front_end], model];
    return [
      clip([span(title || noName, "strong")], width),
      clip(dotted(facts.map((fact) => fact !== "" && span(fact, "muted"))), width),
      clip([stepOf(session, "text")], width),
    ];
  }
  const { subject, run_id, session_id } = proposal;
  const { flags = [], paths = [], body = "" } = preview ?? {};
  const flagged = flags.map(({ path, reason }) => `${path}: ${reason}`);
  const facts = [span(`run ${run_id}`, "muted"), session_id !== null && span(`session ${session_id}`, "muted")];
  return [
    clip([span(subject, "strong")], width),
    clip(dotted([...facts, ...remarksOn(proposal)]), width),
    ...(flagged.length > 0 ? [clip([span(`⚑ ${someOf(flagged, 3)}`, "warning")], width)] : []),
    ...paragraph(outlookOf(proposal, titleOf), "text", width),
    clip([span(someOf(paths, 30), "code")], width),
    [],
    ...paragraph(body.slice(0, 4000), "muted", width),
  ];
}
