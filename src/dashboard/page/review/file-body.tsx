/** The content of one file's card: its pictures, its hunks with the gaps between them, and its comments. */
import { UnfoldVertical } from "lucide-react";
import { Fragment, type ReactNode, useCallback, useMemo, useRef, useState } from "react";
import { byteSize, printable } from "../../../base/text.ts";
import type { ReviewedFile } from "../../../operations/review.ts";
import type { LineRange } from "../../../proposal/file-diffs.ts";
import { lineOf, newComment } from "../../../session/review/comments.ts";
import { plural } from "../lib/format.ts";
import { useFetch } from "../lib/hooks.ts";
import { Checkbox } from "../ui/index.ts";
import { type Block, blocksOf, type Gap, gapsIn, withGapsFilled } from "./blocks.ts";
import { CommentCard } from "./comments.tsx";
import type { Draft, DraftActions } from "./drafts.ts";
import { Lines } from "./lines.tsx";
import { isImage, Pictures } from "./pictures.tsx";

export interface Picking {
  leftOut: ReadonlySet<string>;
  take(ids: readonly string[], isTaken: boolean): void;
}

export interface BodyProps {
  file: ReviewedFile;
  /** The address below which the contents of files are. */
  blobs: string;
  sideBySide: boolean;
  isFirst?: boolean;
  comments?: readonly Draft[];
  editing?: string;
  actions?: DraftActions;
  picking?: Picking;
}

function withoutLines({ before, after, notes, oldPath }: ReviewedFile): string {
  if (notes.includes("binary")) {
    const sizes = [before, after].flatMap((side) => (side ? byteSize(side.bytes) : []));
    return `A binary file: ${sizes.join(" → ")}`;
  }
  if (oldPath !== undefined) return "It was renamed, and its content is the same.";
  return before && after ? "Only its mode has changed." : "An empty file.";
}

/** Opens the gaps that the reviewer asks for, and those that hold a comment. */
function useGaps({ file, blobs, comments = [] }: BodyProps) {
  const gaps = useMemo(() => gapsIn(file), [file]);
  const [asked, setAsked] = useState<Array<Gap | undefined>>([]);
  const commented = comments.flatMap(({ lines }) => (lines.at(-1)?.sign === " " && lines.at(-1)?.newNumber) || []);
  const holdsComment = (gap?: Gap): boolean => commented.some((at) => gap && at >= gap.from && at <= gap.to);
  if (gaps.some((gap) => holdsComment(gap) && !asked.includes(gap))) setAsked([...asked, ...gaps.filter(holdsComment)]);
  const { data, error } = useFetch<{ text: string }>(asked.length > 0 ? `${blobs}/${file.after?.oid}` : null);
  const text = data?.text;
  const shown = useMemo(() => {
    const open = gaps.map((gap) => (asked.includes(gap) ? gap : undefined));
    return text === undefined ? file : withGapsFilled(file, open, text);
  }, [file, gaps, asked, text]);
  const opener = (at: number): ReactNode => {
    const gap = gaps[at];
    if (!gap || (text !== undefined && asked.includes(gap))) return null;
    if (error) return <span className="muted">{error.message}</span>;
    return (
      <button type="button" className="review-unfold" onClick={() => setAsked([...asked, gap])}>
        <UnfoldVertical size={14} aria-hidden />
        {Number.isFinite(gap.to) ? plural(gap.to - gap.from + 1, "unchanged line") : "The rest of the file"}
      </button>
    );
  };
  return { shown, opener, last: gaps.length - 1 };
}

export function FileBody(props: BodyProps): ReactNode {
  const { file, blobs, comments = [], editing, actions, picking } = props;
  const sideBySide = props.sideBySide && file.before !== null && file.after !== null;
  const { shown, opener, last } = useGaps(props);
  const blocks = useMemo(() => blocksOf(shown, sideBySide), [shown, sideBySide]);
  const [selection, select] = useState<{ id: string; shown: ReviewedFile; anchor: number; range: LineRange }>();
  const selected = selection?.id === editing && selection?.shown === shown ? selection : undefined;
  const latest = useRef(selected);
  latest.current = selected;
  const onComment = useCallback(
    (at: number, extend: boolean): void => {
      const open = extend ? latest.current : undefined;
      const anchor = open?.anchor ?? at;
      const range = [Math.min(anchor, at), Math.max(anchor, at)] as const;
      const comment = newComment(shown, range);
      if (open) actions?.change(open.id, { lines: comment.lines });
      select({ id: open?.id ?? actions?.add(comment) ?? "", shown, anchor, range });
    },
    [shown, actions],
  );

  const placed = comments.map((draft) => ({ draft, at: lineOf(draft, shown) }));
  const cardsAt = (index: number): ReactNode[] =>
    placed.flatMap(({ draft, at }) =>
      at === index && actions ? (
        <CommentCard key={draft.id} {...{ draft, actions }} isOpen={draft.id === editing} adrift={at < 0} />
      ) : (
        []
      ),
    );
  const keyOf = ({ rows }: Block): string => {
    const first = shown.lines[rows[0]?.[0] ?? 0];
    return `${sideBySide} ${first?.sign}${first?.number}`;
  };
  const modePick = file.hunkPicks.length > 0 ? file.picks.find((id) => !file.hunkPicks.includes(id)) : undefined;
  const tick = (id: string | undefined, label: string): ReactNode =>
    picking &&
    id && (
      <Checkbox
        label={label}
        checked={!picking.leftOut.has(id)}
        onChange={({ target }) => picking.take([id], target.checked)}
      />
    );
  const rest = opener(last);
  return (
    <div className={file.before && file.after ? "review-body" : "review-body review-one-side"}>
      {cardsAt(-1)}
      {isImage(file) && <Pictures {...{ blobs, file }} />}
      {!isImage(file) && blocks.length === 0 && <p className="review-nothing">{withoutLines(file)}</p>}
      {picking && modePick && <div className="review-hunk">{tick(modePick, "Take the change of mode")}</div>}
      {blocks.map((block) => {
        const { hunk, header, rows } = block;
        const own = placed.filter(({ at }) => rows.some((row) => row.includes(at)));
        const pick = file.hunkPicks[hunk];
        const [gap, box] = header ? [opener(hunk), tick(pick, `Take hunk ${hunk + 1}`)] : [];
        return (
          <Fragment key={keyOf(block)}>
            {(gap || box) && (
              <div className="review-hunk">
                {gap}
                <span className="review-hunk-place truncate">
                  {printable(header?.text.replace(/^@@.*?@@/, "") ?? "")}
                </span>
                {box}
              </div>
            )}
            <div className={picking?.leftOut.has(pick ?? file.picks[0] ?? "") ? "review-left-out" : undefined}>
              <Lines
                {...{ file: shown, block, sideBySide }}
                below={own.length > 0 ? new Map(own.map(({ at }) => [at, cardsAt(at)])) : undefined}
                isFirst={props.isFirst === true && block === blocks[0]}
                selected={selected?.range}
                onComment={actions && onComment}
              />
            </div>
          </Fragment>
        );
      })}
      {rest && <div className="review-hunk">{rest}</div>}
    </div>
  );
}
