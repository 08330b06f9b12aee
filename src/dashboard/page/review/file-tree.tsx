import { Check, Flag, Folder, MessageSquare } from "lucide-react";
import { memo, type ReactNode, useMemo, useState } from "react";
import type { ReviewedFile } from "../../../operations/review.ts";
import { Input } from "../ui/index.ts";
import { pathText } from "./file-card.tsx";

interface Props {
  files: readonly ReviewedFile[];
  current: number;
  isViewed(file: ReviewedFile): boolean;
  flagged: ReadonlyMap<string, string>;
  commented: ReadonlyMap<string, readonly unknown[]>;
  onOpen(index: number): void;
}

/** A folder's entries by name, with a slash after those of folders. A file is its index in the diff. */
type Tree = Map<string, Tree | number>;

function treeOf(files: readonly ReviewedFile[], filter: string): Tree {
  const root: Tree = new Map();
  files.forEach(({ path }, index) => {
    if (!path.toLowerCase().includes(filter.trim().toLowerCase())) return;
    let folder = root;
    for (const name of path.split("/").slice(0, -1)) {
      if (!folder.has(`${name}/`)) folder.set(`${name}/`, new Map());
      folder = folder.get(`${name}/`) as Tree;
    }
    folder.set(path.slice(path.lastIndexOf("/") + 1), index);
  });
  return root;
}

/** A folder that holds only one other is shown together with it. */
function joined(name: string, tree: Tree): [string, Tree] {
  const [only] = tree;
  return only && tree.size === 1 && typeof only[1] !== "number" ? joined(name + only[0], only[1]) : [name, tree];
}

function statusOf({ before, after, oldPath }: ReviewedFile): string {
  return !before ? "added" : !after ? "deleted" : oldPath === undefined ? "modified" : "renamed";
}

interface EntryProps extends Pick<Props, "onOpen"> {
  name: string;
  index: number;
  status: string;
  isCurrent: boolean;
  viewed: boolean;
  flagged: boolean;
  comments: number;
}

const Entry = memo(
  ({ name, index, status, isCurrent, viewed, flagged, comments, onOpen }: EntryProps): ReactNode => (
    <li>
      <button type="button" className="review-entry" aria-current={isCurrent} onClick={() => onOpen(index)}>
        <span className={`review-status review-status-${status}`} role="img" aria-label={status}>
          {status[0]?.toUpperCase()}
        </span>
        <span className={viewed ? "truncate muted" : "truncate"}>{pathText(name)}</span>
        <span className="spacer" />
        {comments > 0 && <MessageSquare size={13} role="img" aria-label="has comments" className="review-accent" />}
        {flagged && <Flag size={13} role="img" aria-label="flagged" className="review-warning" />}
        {viewed && <Check size={14} role="img" aria-label="viewed" className="review-success" />}
      </button>
    </li>
  ),
);

export function FileTree({ files, current, isViewed, flagged, commented, onOpen }: Props): ReactNode {
  const [filter, setFilter] = useState("");
  const root = useMemo(() => treeOf(files, filter), [files, filter]);
  const listOf = (tree: Tree): ReactNode => (
    <ul>
      {[...tree].map(([name, entry]) => {
        if (typeof entry === "number") {
          const file = files[entry] as ReviewedFile;
          return (
            <Entry
              key={name}
              {...{ name, onOpen, index: entry, status: statusOf(file), isCurrent: entry === current }}
              {...{ viewed: isViewed(file), flagged: flagged.has(file.path) }}
              comments={commented.get(file.path)?.length ?? 0}
            />
          );
        }
        const [names, inner] = joined(name, entry);
        return (
          <li key={name}>
            <details open>
              <summary className="review-entry">
                <Folder size={14} aria-hidden />
                <span className="truncate">{pathText(names.slice(0, -1))}</span>
              </summary>
              {listOf(inner)}
            </details>
          </li>
        );
      })}
    </ul>
  );
  return (
    <nav className="review-tree" aria-label="Changed files">
      <Input
        type="search"
        aria-label="Find a file"
        placeholder="Find a file"
        value={filter}
        onChange={({ target }) => setFilter(target.value)}
      />
      {root.size > 0 ? listOf(root) : <p className="muted">No file has that in its name.</p>}
    </nav>
  );
}
