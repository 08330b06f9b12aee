/** One block of a file's lines. Far from the window it is plain text, which the browser's search still finds. */
import { type KeyboardEvent, memo, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { type ChangeData, Diff, getChangeKey, type HunkData, type RenderGutter } from "react-diff-view";
import type { FileDiff, LineRange, PatchLine } from "../../../proposal/file-diffs.ts";
import { useGrammars } from "../lib/grammars.ts";
import type { Block } from "./blocks.ts";
import { shownText, tokensOf } from "./tokens.ts";

interface Props {
  file: FileDiff;
  block: Block;
  sideBySide: boolean;
  /** What stands below a line, by its index in the file's lines. */
  below?: ReadonlyMap<number, ReactNode>;
  selected?: LineRange;
  /** The diff's first block does not wait to be found near the window. */
  isFirst: boolean;
  /** Without it, the lines take no comments. */
  onComment?(at: number, extend: boolean): void;
}

const rowPixels = 20;

function changeOf({ sign, text: content, oldNumber, newNumber }: PatchLine): ChangeData {
  if (sign === "+") return { type: "insert", isInsert: true, content, lineNumber: newNumber };
  if (sign === "-") return { type: "delete", isDelete: true, content, lineNumber: oldNumber };
  return { type: "normal", isNormal: true, content, oldLineNumber: oldNumber, newLineNumber: newNumber };
}

/** A block is one stop for Tab, and the arrow keys go from line to line. */
function moveByArrow(event: KeyboardEvent<HTMLElement>): void {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  const all = [...(event.currentTarget.closest("section")?.querySelectorAll<HTMLElement>(".review-number") ?? [])];
  all[all.indexOf(event.currentTarget) + by]?.focus();
  event.preventDefault();
}

function Table({ file, block, sideBySide, below, selected, onComment }: Props): ReactNode {
  const grammars = useGrammars();
  const indexOf = useMemo(
    () => new Map(block.rows.flat().map((at) => [changeOf(file.lines[at] as PatchLine), at])),
    [file, block],
  );
  const hunks = useMemo(
    (): HunkData[] => [
      { content: "", oldStart: 0, oldLines: 0, newStart: 0, newLines: 0, changes: [...indexOf.keys()] },
    ],
    [indexOf],
  );
  const tokens = useMemo(() => tokensOf(file, [...indexOf.values()], grammars), [file, indexOf, grammars]);
  const renderGutter = useMemo(
    (): RenderGutter =>
      ({ change, side, renderDefault }) => {
        const [number, at] = [renderDefault(), indexOf.get(change) ?? 0];
        if (!onComment || !number || (change.type === "normal" && side === "old")) return number;
        const kind = { insert: "added line", delete: "removed line", normal: "line" }[change.type];
        return (
          <button
            type="button"
            className="review-number"
            tabIndex={at === block.rows[0]?.[0] ? 0 : -1}
            aria-label={`Comment on ${kind} ${number}`}
            onClick={(event) => onComment(at, event.shiftKey)}
            onKeyDown={moveByArrow}
          >
            {number}
          </button>
        );
      },
    [indexOf, block, onComment],
  );
  const keyed = [...indexOf].map(([change, at]) => [getChangeKey(change), at] as const);
  return (
    <Diff
      {...{ hunks, tokens, renderGutter }}
      diffType="modify"
      viewType={sideBySide ? "split" : "unified"}
      optimizeSelection
      selectedChanges={keyed.flatMap(([key, at]) => (selected && at >= selected[0] && at <= selected[1] ? key : []))}
      widgets={Object.fromEntries(keyed.map(([key, at]) => [key, below?.get(at)]))}
    />
  );
}

export const Lines = memo((props: Props): ReactNode => {
  const { file, block, below, isFirst } = props;
  const plain = useRef<HTMLPreElement>(null);
  const [wasNear, setNear] = useState(isFirst || below !== undefined);
  useEffect(() => {
    if (!plain.current) return;
    const observer = new IntersectionObserver((entries) => entries.some((one) => one.isIntersecting) && setNear(true), {
      root: plain.current.closest("main"),
      rootMargin: "600px 0px",
    });
    observer.observe(plain.current);
    return () => observer.disconnect();
  }, []);
  if (wasNear) return <Table {...props} />;
  const lines = block.rows.flat().map((at) => file.lines[at] as PatchLine);
  return (
    <pre ref={plain} className="review-plain" style={{ height: block.rows.length * rowPixels }}>
      {lines.map((line) => line.sign + shownText(file, line)).join("\n")}
    </pre>
  );
});
