/** The diff itself: the tree, the files, and the controls for how they are shown. */
import { ListTree } from "lucide-react";
import { type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from "react";
import type { Review, ReviewedFile } from "../../../operations/review.ts";
import { useMedia, useStored } from "../lib/hooks.ts";
import { useShortcuts } from "../lib/shortcuts.ts";
import { Button, Dialog, Segmented } from "../ui/index.ts";
import { CommentCard } from "./comments.tsx";
import type { Draft, Drafts } from "./drafts.ts";
import type { Picking } from "./file-body.tsx";
import { FileCard } from "./file-card.tsx";
import { FileTree } from "./file-tree.tsx";

interface Props {
  review: Review;
  files: ReviewedFile[];
  blobs: string;
  drafts: Drafts;
  picking: Picking | undefined;
  /** The controls that stand first and last in the toolbar. */
  scope: ReactNode;
  tools: ReactNode;
  /** What stands in place of the files if there are none. */
  empty: ReactNode;
}

/** A viewed mark holds for this content and mode of the file, and so clears when either changes. */
const versionOf = ({ path, after }: ReviewedFile): string => `${after?.mode} ${after?.oid} ${path}`;

const cardAt = (index: number): HTMLElement | null => document.getElementById(`file-${index}`);

export function goToCard(index: number): void {
  cardAt(index)?.scrollIntoView();
  cardAt(index)?.querySelector<HTMLElement>(".review-file-name")?.focus({ preventScroll: true });
}

/** The file at the top of the window, or the one that the reviewer last went to. */
function useCurrent(count: number): [number, (index: number) => void] {
  const [current, setCurrent] = useState(0);
  const wentAt = useRef(0);
  useEffect(() => {
    const scroller = cardAt(0)?.closest("main");
    const onScroll = (): void => {
      if (Date.now() - wentAt.current < 400) return;
      const top = (scroller?.getBoundingClientRect().top ?? 0) + 100;
      let [low, high] = [0, count - 1];
      while (low < high) {
        const middle = (low + high) >> 1;
        if ((cardAt(middle)?.getBoundingClientRect().bottom ?? 0) > top) high = middle;
        else low = middle + 1;
      }
      setCurrent(low);
    };
    scroller?.addEventListener("scroll", onScroll, { passive: true });
    return () => scroller?.removeEventListener("scroll", onScroll);
  }, [count]);
  const go = useCallback(
    (wanted: number): void => {
      const index = Math.max(0, Math.min(wanted, count - 1));
      wentAt.current = Date.now();
      setCurrent(index);
      requestAnimationFrame(() => goToCard(index));
    },
    [count],
  );
  return [current, go];
}

export function Files({ review, files, blobs, drafts, picking, scope, tools, empty }: Props): ReactNode {
  const [hasTree, isWide] = [useMedia("(min-width: 1000px)"), useMedia("(min-width: 1400px)")];
  const [chosen, choose] = useStored<"split" | "unified" | null>("review.v1.layout", null);
  const layout = hasTree ? (chosen ?? (isWide ? "split" : "unified")) : "unified";
  const [marks, setMarks] = useStored<string[]>(`review.v1.viewed.${review.session_id ?? review.run_id}`, []);
  const viewed = useMemo(() => new Set(marks), [marks]);
  const isViewed = (file: ReviewedFile): boolean => viewed.has(versionOf(file));
  const [current, go] = useCurrent(files.length);
  const [listsFiles, listFiles] = useState(false);
  const onViewed = useCallback(
    (file: ReviewedFile, isNow: boolean): void => {
      setMarks((all) => [...all.filter((one) => one !== versionOf(file)), ...(isNow ? [versionOf(file)] : [])]);
      // A long file folds away, and would leave the window far below its successor.
      requestAnimationFrame(() => cardAt(files.indexOf(file))?.scrollIntoView({ block: "nearest" }));
    },
    [setMarks, files],
  );
  const flagged = useMemo(() => {
    const reasons = new Map<string, string>();
    for (const { path, reason } of review.flags) reasons.set(path, [reasons.get(path) ?? [], reason].flat().join(", "));
    return reasons;
  }, [review]);
  // A file that became a symlink has two cards, and its comments go with the last.
  const byPath = useMemo(() => new Map(files.map((file) => [file.path, file])), [files]);
  const commented = new Map<string, Draft[]>();
  for (const draft of drafts.all) commented.set(draft.path, [...(commented.get(draft.path) ?? []), draft]);

  const markAndGoOn = (): void => {
    const file = files[current];
    if (!file) return;
    onViewed(file, !isViewed(file));
    go(isViewed(file) ? current : current + 1);
  };
  useShortcuts("Diff", [
    { keys: "j", label: "Next file", run: () => go(current + 1) },
    { keys: "k", label: "Previous file", run: () => go(current - 1) },
    { keys: "v", label: "Mark the file as viewed, and go on", run: markAndGoOn },
    { keys: "s", label: "Side by side, or unified", run: () => choose(layout === "split" ? "unified" : "split") },
  ]);
  const onOpen = useCallback(
    (index: number): void => {
      listFiles(false);
      go(index);
    },
    [go],
  );

  const tree = <FileTree {...{ files, current, isViewed, flagged, commented, onOpen }} />;
  const { editing, actions } = drafts;
  const progress = `${files.filter(isViewed).length} of ${files.length} viewed`;
  return (
    <>
      <div className="review-toolbar">
        {scope}
        {hasTree && files.length > 0 && <span className="muted">{progress}</span>}
        {!hasTree && files.length > 0 && (
          <Button size="small" icon={ListTree} onClick={() => listFiles(true)}>
            {progress}
          </Button>
        )}
        <span className="spacer" />
        {tools}
        {hasTree && (
          <Segmented
            label="Layout of the diff"
            value={layout}
            options={[
              { value: "split", label: "Side by side" },
              { value: "unified", label: "Unified" },
            ]}
            onChange={(value) => choose(value)}
          />
        )}
      </div>
      {listsFiles && (
        <Dialog title="Files" onClose={() => listFiles(false)}>
          {tree}
        </Dialog>
      )}
      <div className="review-columns">
        {hasTree && files.length > 0 && tree}
        <div className="review-files">
          {drafts.all
            .filter(({ path }) => !byPath.has(path))
            .map((draft) => (
              <CommentCard key={draft.id} {...{ draft, actions }} isOpen={draft.id === editing} adrift />
            ))}
          {files.length === 0 && empty}
          {files.map((file, at) => {
            const comments = byPath.get(file.path) === file ? commented.get(file.path) : undefined;
            return (
              <FileCard
                key={versionOf(file)}
                {...{ file, blobs, actions, comments, picking, onViewed }}
                {...{ id: `file-${at}`, sideBySide: layout === "split", viewed: isViewed(file) }}
                isFirst={at === 0}
                flag={flagged.get(file.path)}
                editing={comments && editing}
              />
            );
          })}
        </div>
      </div>
    </>
  );
}
