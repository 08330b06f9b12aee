import { ChevronDown, ChevronRight, Flag, MessageSquarePlus } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import { oneLine } from "../../../base/text.ts";
import type { ReviewedFile } from "../../../operations/review.ts";
import { newComment } from "../../../session/review/comments.ts";
import { Badge, Checkbox, DiffStat, IconButton } from "../ui/index.ts";
import { type BodyProps, FileBody } from "./file-body.tsx";

interface Props extends BodyProps {
  id?: string;
  /** Why the file is flagged. */
  flag?: string;
  viewed?: boolean;
  onViewed?(file: ReviewedFile, viewed: boolean): void;
}

export const pathText = (path: string): string => oneLine(path.replaceAll("\n", "\\n"), 1000);

function notesOn({ notes, before, after }: ReviewedFile): string[] {
  return notes.map((note) =>
    note.startsWith("mode ") ? `mode ${before?.mode.slice(-3)} → ${after?.mode.slice(-3)}` : pathText(note),
  );
}

export const FileCard = memo(({ id, flag, viewed = false, onViewed, ...body }: Props): ReactNode => {
  const { file, actions, picking } = body;
  // Folding by hand holds until the viewed mark changes.
  const [folded, setFolded] = useState<{ viewed: boolean; isFolded: boolean }>();
  if (folded && folded.viewed !== viewed) setFolded(undefined);
  const isFolded = folded?.isFolded ?? viewed;
  const name = pathText(file.path);
  const cut = name.lastIndexOf("/") + 1;
  const taken = file.picks.filter((pick) => !picking?.leftOut.has(pick)).length;
  const Chevron = isFolded ? ChevronRight : ChevronDown;
  return (
    <section id={id} className="review-file" aria-label={id && name}>
      <div className="review-file-head">
        {picking && (
          <input
            type="checkbox"
            className="review-take"
            aria-label={`Take ${name}`}
            checked={taken > 0}
            ref={(box) => {
              if (box) box.indeterminate = taken > 0 && taken < file.picks.length;
            }}
            onChange={() => picking.take(file.picks, taken < file.picks.length)}
          />
        )}
        <button
          type="button"
          className="review-file-name"
          aria-expanded={!isFolded}
          onClick={() => setFolded({ viewed, isFolded: !isFolded })}
        >
          <Chevron size={16} aria-hidden />
          <span>
            <span className="muted">{name.slice(0, cut)}</span>
            <span className="review-base-name">{name.slice(cut)}</span>
          </span>
        </button>
        <span className="review-file-notes">
          {file.added + file.removed > 0 && <DiffStat added={file.added} removed={file.removed} />}
          {notesOn(file).map((note) => (
            <Badge key={note}>{note}</Badge>
          ))}
          {flag && (
            <Badge tone="warning">
              <Flag size={12} aria-hidden /> {flag}
            </Badge>
          )}
        </span>
        {actions && (
          <IconButton
            size="small"
            icon={MessageSquarePlus}
            label={`Comment on the file ${name}`}
            onClick={() => {
              setFolded({ viewed, isFolded: false });
              actions.add(newComment(file));
            }}
          />
        )}
        {onViewed && (
          <Checkbox label="Viewed" checked={viewed} onChange={({ target }) => onViewed(file, target.checked)} />
        )}
      </div>
      {!isFolded && <FileBody {...body} />}
    </section>
  );
});
