/** The keys that move about in the review, and those that change how it looks. */
import type { FileDiff } from "../../proposal/file-diffs.ts";
import type { Action } from "../input/bindings.ts";
import { scrolled, tailOf } from "../view/scroll.ts";
import type { Item } from "./items.ts";
import type { ItemTest, Review } from "./model.ts";
import type { Layout } from "./view.ts";

type Move = (review: Review, layout: Layout) => void;

const wheelRows = 3;

const scroll =
  (rowsFor: (height: number) => number): Move =>
  (review, { list }) => {
    const rows = rowsFor(Math.max(1, list.height - 2));
    const isAtEnd = rows > 0 ? !scrolled(list, review.top, 0) : review.top.item + review.top.row === 0;
    review.top = scrolled(list, review.top, rows) ?? tailOf(list);
    review.followsCursor = false;
    if (isAtEnd) review.moveTo(review.cursor + rows);
  };

export function goToFile(review: Review, file: FileDiff | undefined): void {
  if (file) review.jumpTo(review.items.findIndex((item) => item.kind === "file" && item.file === file));
}

const toFile =
  (by: 1 | -1): Move =>
  (review) => {
    const { files } = review.diff;
    const at = review.item.file ? files.indexOf(review.item.file) : Math.min(0, -by);
    goToFile(review, files.at((at + by) % files.length));
  };

const to =
  (by: 1 | -1, fits: ItemTest): Move =>
  (review) => {
    const at = review.seek(by, fits);
    if (at !== undefined) review.jumpTo(at, 5);
  };

const isChange = (item: Item): boolean => item.kind === "line" && item.old !== item.now;

/** Whether the item is the first changed line of its hunk. */
function startsHunk(item: Item, at: number, items: readonly Item[]): boolean {
  if (!isChange(item)) return false;
  for (let before = at - 1; ; before--) {
    const earlier = items[before];
    if (!earlier || earlier.kind === "hunk" || earlier.kind === "file") return true;
    if (isChange(earlier)) return false;
  }
}

const isComment = ({ kind }: Item): boolean => kind === "comment";

const byAction: Partial<Record<Action, Move>> = {
  up: (review) => review.moveTo(review.cursor - 1),
  down: (review) => review.moveTo(review.cursor + 1),
  pageUp: scroll((page) => -page),
  pageDown: scroll((page) => page),
  scrollUp: scroll(() => -wheelRows),
  scrollDown: scroll(() => wheelRows),
  home: (review) => review.moveTo(0),
  end: (review) => review.moveTo(review.items.length),
  next: toFile(1),
  right: toFile(1),
  previous: toFile(-1),
  left: toFile(-1),
};

const byLetter: Record<string, Move | undefined> = {
  ...{
    j: byAction.down,
    k: byAction.up,
    " ": byAction.pageDown,
    b: byAction.pageUp,
    g: byAction.home,
    G: byAction.end,
  },
  ...{ n: to(1, startsHunk), N: to(-1, startsHunk), "]": to(1, isComment), "[": to(-1, isComment) },
  v(review) {
    review.anchor = review.anchor === undefined && review.item.range ? review.cursor : undefined;
  },
  s(review) {
    review.wantsSideBySide = !review.sideBySide;
  },
  f(review) {
    review.showsFiles = !review.showsFiles;
  },
};

export const moveFor = (action: Action | undefined, letter: string): Move | undefined =>
  action ? byAction[action] : byLetter[letter];
