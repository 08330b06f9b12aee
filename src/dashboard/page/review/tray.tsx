import { Send } from "lucide-react";
import type { ReactNode } from "react";
import type { ReviewedFile } from "../../../operations/review.ts";
import { plural } from "../lib/format.ts";
import { Button } from "../ui/index.ts";
import type { Picks } from "./picks.ts";

interface Props {
  files: readonly ReviewedFile[];
  picks: Picks;
  /** The button that applies what is picked. */
  apply: ReactNode;
  /** How many comments are waiting to be sent. */
  comments: number;
  onSend(): void;
}

/** The bar at the bottom of the review, shown while there are unsent comments or the reviewer is picking. */
export function Tray({ files, picks: { picking, pick, part }, apply, comments, onSend }: Props): ReactNode {
  if (comments === 0 && !picking) return null;
  return (
    <div className="review-tray">
      {comments > 0 && (
        <div className="row">
          <span>{plural(comments, "comment")}</span>
          <Button variant={picking ? undefined : "primary"} icon={Send} onClick={onSend}>
            Send to the agent
          </Button>
        </div>
      )}
      {picking && (
        <div className="row">
          <span role="status">{part ?? "Untick what to leave out."}</span>
          <Button
            variant="ghost"
            onClick={() =>
              picking.take(
                files.flatMap(({ picks }) => picks),
                !!pick,
              )
            }
          >
            {pick ? "All" : "None"}
          </Button>
          {apply}
        </div>
      )}
    </div>
  );
}
