/** Shows a changed image, before and after. */
import { type ReactNode, useState } from "react";
import { byteSize } from "../../../base/text.ts";
import type { ReviewedFile, Side } from "../../../operations/review.ts";
import { imageTypes } from "../../review/image-types.ts";

const extensionOf = (path: string): string => path.replace(/.*(?=\.)/s, "").toLowerCase();

export const isImage = ({ path, before, after }: ReviewedFile): boolean =>
  imageTypes.has(extensionOf(path)) && (after ?? before)?.mode.startsWith("100") === true;

function Picture({ blobs, path, side, label }: { blobs: string; path: string; side: Side; label: string }): ReactNode {
  const [size, setSize] = useState<string | null>();
  return (
    <figure className={`review-picture review-picture-${label.toLowerCase()}`}>
      <figcaption>
        <strong>{label}</strong>
        <span className="muted">{[size, byteSize(side.bytes)].filter(Boolean).join(" · ")}</span>
      </figcaption>
      {size === null ? (
        <p className="muted">The browser cannot show this file.</p>
      ) : (
        <img
          src={`${blobs}/${side.oid}?name=image${extensionOf(path)}`}
          alt={`${path}, ${label.toLowerCase()}`}
          loading="lazy"
          onLoad={({ currentTarget }) => setSize(`${currentTarget.naturalWidth} × ${currentTarget.naturalHeight}`)}
          onError={() => setSize(null)}
        />
      )}
    </figure>
  );
}

export function Pictures({ blobs, file }: { blobs: string; file: ReviewedFile }): ReactNode {
  const { path, before, after } = file;
  return (
    <div className="review-pictures">
      {before && before.oid !== after?.oid && <Picture {...{ blobs, path }} side={before} label="Before" />}
      {after && <Picture {...{ blobs, path }} side={after} label="After" />}
    </div>
  );
}
