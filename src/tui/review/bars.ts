/** The rows above and below the diff: what it is, and what the keys do now. */

import { count } from "../../base/text.ts";
import { failureLabel } from "../../proposal/verification.ts";
import { type Action, type Bindings, keyFor } from "../input/bindings.ts";
import { clip, dotted, type Line, paragraph, type Span, span, spread, widthOf, wrap } from "../text/line.ts";
import { sizeSpans } from "../view/changes.ts";
import type { Review } from "./model.ts";

type Hint = readonly [key: string, meaning: string] | false | undefined;

function verification({ diff: { verify, proposal } }: Review): Span | false {
  if (!verify) return proposal !== null && span("not verified", "muted");
  if (!verify.passed) return span(`✗ ${failureLabel(verify)}`, "bad");
  return verify.undelivered ? span("passes with undelivered changes", "warning") : span("✓ verified", "good");
}

export function titleRows(review: Review, width: number): Line[] {
  const { diff, inProgress, scope, comments = [], rejected, item } = review;
  const { files, flags, description, proposal } = diff;
  const sum = (side: "added" | "removed"): number => files.reduce((total, file) => total + file[side], 0);
  const title = inProgress ? "Work in progress" : description.split("\n")[0] || "No changes";
  const verified = verification(review);
  const place = item.file && files.length > 1 ? `file ${files.indexOf(item.file) + 1} of ${files.length}` : "";
  const facts = dotted([
    proposal?.applied && [span("✓ applied", "good")],
    [span(`${count(files.length, "file")} `), ...sizeSpans({ added: sum("added"), removed: sum("removed") })],
    scope === "last-prompt" && [span("since the last prompt", "accent")],
    verified && [verified],
    flags.length > 0 && [span(`⚑ ${flags.length}`, "warning")],
    rejected.length > 0 && [span(`${rejected.length} rejected`, "removed")],
    comments.length > 0 && [span(count(comments.length, "comment"), "warning")],
  ]);
  return [spread([span(title, "heading")], [span(place, "muted")], width), clip(facts, width)];
}

/** Takes the hints in order, as far as they fit. */
function hintRow(hints: readonly Hint[], width: number): Line {
  const row: Line = [];
  for (const [key, meaning] of hints.flatMap((hint) => (hint ? [hint] : []))) {
    const more = [span(`${row.length > 0 ? "  " : ""}${key}`, "accent"), span(` ${meaning}`, "muted")];
    if (widthOf([...row, ...more]) <= width) row.push(...more);
  }
  return row;
}

function keyRows(review: Review, key: (action: Action) => string, width: number, remark?: Span): Line[] {
  const { comments, item, anchor, rejected, diff, scope, inProgress } = review;
  const isOwn = comments !== undefined;
  const lands = diff.proposal !== null;
  const changes = isOwn && lands && !diff.proposal?.applied;
  const selects = anchor !== undefined;
  const isOnLines = item.range !== undefined && item.kind !== "comment";
  const here: Hint[] = [
    isOwn && ["c", item.kind === "comment" ? "edit" : "comment"],
    item.kind === "comment"
      ? ["x", "delete it"]
      : changes && item.file && ["x", selects ? "reject lines" : item.range ? "reject hunk" : "reject file"],
    changes && isOnLines && !selects && ["X", "whole file"],
    rejected.length > 0 && !inProgress && ["u", "take back"],
    isOwn && isOnLines && ["v", selects ? "unselect" : "select"],
    isOwn && ["l", scope === "whole" ? "last prompt" : "all changes"],
    [key("next"), "next file"],
    ["n", "next hunk"],
    ["s", review.sideBySide ? "one column" : "side by side"],
    diff.files.length > 1 && ["f", review.showsFiles ? "hide files" : "list files"],
  ];
  const onward: Hint[] = [
    isOwn && comments.length > 0 && ["S", "send comments"],
    lands && !diff.proposal?.applied && ["a", "apply"],
    lands && ["C", "commit"],
    lands && ["P", "pull request"],
    changes && ["m", "message"],
  ];
  const always = hintRow(
    [
      ["?", "keys"],
      [key("close"), "close"],
    ],
    width,
  );
  const room = width - widthOf(always) - 2;
  const said = remark ? [remark, span("  ")] : [];
  return [hintRow(here, width), spread([...said, ...hintRow(onward, room - widthOf(said))], always, width)];
}

/** Returns at least two rows, so that the diff seldom moves. `remark` tells of the session behind the screen. */
export function footRows(review: Review, bindings: Bindings, width: number, remark?: Span): Line[] {
  const { editing, confirming, doing, notice } = review;
  const key = (action: Action): string => keyFor(bindings, action);
  const said = notice
    ? paragraph([notice.text, notice.hint].filter(Boolean).join(" "), notice.role, width).slice(0, 8)
    : [];
  if (editing) {
    const about = editing.comment
      ? "The comment goes to the agent when you send them all."
      : "The first line is the subject.";
    const ending: Hint[] = editing.comment
      ? [[key("send"), "done"]]
      : [
          [key("send"), "save"],
          [key("close"), "discard"],
        ];
    const keys = hintRow([...ending, [key("newLine"), "new line"]], width);
    return [...(notice ? said : [clip([span(about, "muted")], width)]), keys];
  }
  if (confirming) {
    const caution = confirming.caution ? [span(` ${confirming.caution}`, "warning")] : [];
    const keys = hintRow(
      [
        [key("send"), "yes"],
        ["any other key", "no"],
      ],
      width,
    );
    return [...said, ...wrap([span(confirming.question, "strong"), ...caution], width), keys];
  }
  const [first = [], last = []] = keyRows(review, key, width, remark);
  if (doing) return [[span(`${doing}…`, "accent")], last];
  if (notice) return [...said, last];
  return [first, last];
}
