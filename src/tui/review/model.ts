/** What the review screen shows, and where the reviewer is in it. */
import { type Diff, noDiff } from "../../operations/diffs.ts";
import { hunkAround, type LineRange } from "../../proposal/file-diffs.ts";
import type { Comment } from "../../session/review/comments.ts";
import type { Scope } from "../../session/review/own-proposal.ts";
import type { Editor } from "../input/editor.ts";
import type { Position } from "../state.ts";
import type { Role } from "../theme.ts";
import { type Item, itemsOf, placeLike } from "./items.ts";

/** A step whose effect lasts beyond the review, such as an apply. Enter confirms it, and any other key cancels it. */
export interface Confirmation {
  question: string;
  /** What the reviewer should know first. */
  caution?: string;
  run(): Promise<void>;
}

export type ItemTest = (item: Item, at: number, items: readonly Item[]) => boolean;

export class Review {
  diff: Diff = noDiff;
  scope: Scope = "whole";
  /** Whether the diff is of a prompt that is still running. */
  inProgress = false;
  /** What was rejected and can be taken back, oldest first. */
  rejected: string[] = [];
  items: Item[] = [];
  cursor = 0;
  /** The other end of the selection. */
  anchor: number | undefined;
  top: Position = { item: 0, row: 0 };
  /** Whether the next frame scrolls to the cursor. Otherwise it moves the cursor into view. */
  followsCursor = true;
  /** Set once the reviewer has chosen a layout. Until then, the window's width decides. */
  wantsSideBySide: boolean | undefined;
  sideBySide = false;
  showsFiles = true;
  /** The open editor. It holds `comment`, or the commit message if there is no comment. */
  editing: { editor: Editor; comment?: Comment } | undefined;
  confirming: Confirmation | undefined;
  /** The label of the step that is running. */
  doing: string | undefined;
  notice: { text: string; role: Role; hint?: string } | undefined;

  /** `comments` is the session's own list. Only the session's proposal has one, and only that can be changed. */
  constructor(readonly comments: Comment[] | undefined) {}

  get item(): Item {
    return this.items[this.cursor] ?? { kind: "message" };
  }

  /** The lines between the anchor and the cursor, if there is a selection. */
  get selection(): LineRange | undefined {
    if (this.anchor === undefined) return undefined;
    const ends = [this.anchor, this.cursor];
    const ranges = this.items.slice(Math.min(...ends), Math.max(...ends) + 1).flatMap(({ range }) => range ?? []);
    return ranges.length > 0
      ? [ranges.reduce((a, b) => Math.min(a, b)), ranges.reduce((a, b) => Math.max(a, b))]
      : undefined;
  }

  /** The selection, or else the hunk at the cursor. */
  get hunk(): LineRange | undefined {
    const { file, range } = this.item;
    return this.selection ?? (file && range && hunkAround(file, range[0]));
  }

  /** Lays the list out again, and keeps the cursor and the view on the same lines as far as those are still there. */
  layOut(): void {
    const [cursor, top] = [this.items[this.cursor], this.items[this.top.item]];
    const hadFiles = this.items.some(({ file }) => file);
    this.items = itemsOf(this.diff, this.comments ?? [], this.sideBySide);
    this.anchor = undefined;
    if (!hadFiles || !cursor || !top) {
      this.jumpTo(
        Math.max(
          0,
          this.items.findIndex(({ kind }) => kind === "file"),
        ),
      );
      return;
    }
    this.top = { item: placeLike(this.items, top), row: this.top.row };
    this.moveTo(placeLike(this.items, cursor));
  }

  /** A selection stays within its file. */
  moveTo(index: number): void {
    const wanted = Math.max(0, Math.min(index, this.items.length - 1));
    this.cursor = this.items[wanted]?.kind === "gap" ? wanted + (wanted < this.cursor ? -1 : 1) : wanted;
    if (this.anchor !== undefined && this.items[this.anchor]?.file !== this.item.file) this.anchor = undefined;
    this.followsCursor = true;
  }

  /** Moves to an item and puts it at the top of the view, below `above` other items. */
  jumpTo(index: number, above = 0): void {
    this.moveTo(index);
    this.top = { item: Math.max(0, this.cursor - above), row: 0 };
  }

  /** Finds the next item that fits, or the one before, going round at the ends. */
  seek(by: 1 | -1, fits: ItemTest): number | undefined {
    const { length } = this.items;
    for (let step = 1; step <= length; step++) {
      const at = (this.cursor + by * step + length) % length;
      if (fits(this.items[at] as Item, at, this.items)) return at;
    }
    return undefined;
  }
}
