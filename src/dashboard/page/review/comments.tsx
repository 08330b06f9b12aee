import { Pencil, Send, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { printable } from "../../../base/text.ts";
import { placeOf, promptFrom, quotedLines } from "../../../session/review/comments.ts";
import { post } from "../lib/api.ts";
import { plural } from "../lib/format.ts";
import { Button, CopyButton, Dialog, IconButton, Textarea } from "../ui/index.ts";
import { Cancel } from "./cancel.tsx";
import type { Draft, DraftActions } from "./drafts.ts";
import { Refusal } from "./refusal.tsx";

interface Props {
  draft: Draft;
  isOpen: boolean;
  /** Whether its lines are not in the diff, so that it has to quote them. */
  adrift?: boolean;
  actions: DraftActions;
}

export function CommentCard({ draft, isOpen, adrift, actions }: Props): ReactNode {
  const { id, text, lines } = draft;
  const place = printable(placeOf(draft));
  const close = (from: HTMLElement): void => {
    const row = from.closest("tr")?.previousElementSibling ?? from.closest("section");
    row?.querySelector<HTMLElement>("button")?.focus({ preventScroll: true });
    actions.edit(undefined);
  };
  return (
    <div className="review-comment">
      <div className="row">
        <span className="review-comment-place truncate">{place}</span>
        <span className="spacer" />
        {!isOpen && (
          <IconButton
            size="small"
            icon={Pencil}
            label={`Edit the comment on ${place}`}
            onClick={() => actions.edit(id)}
          />
        )}
        <IconButton
          size="small"
          icon={Trash2}
          label={`Delete the comment on ${place}`}
          onClick={() => actions.remove([id])}
        />
      </div>
      {adrift && lines.length > 0 && (
        <>
          <p className="muted">These lines are not in this diff:</p>
          <pre className="review-quote">{printable(quotedLines(lines).join("\n"))}</pre>
        </>
      )}
      {isOpen ? (
        <>
          <Textarea
            autoFocus
            rows={3}
            aria-label={`Comment on ${place}`}
            placeholder="What should the agent change, or explain?"
            value={text}
            onChange={(event) => actions.change(id, { text: event.target.value })}
            onKeyDown={({ key, metaKey, ctrlKey, currentTarget }) => {
              if (key === "Escape" || (key === "Enter" && (metaKey || ctrlKey))) close(currentTarget);
            }}
          />
          <div className="row">
            {lines.length > 0 && <span className="muted desktop-only">Shift-click another line to cover several.</span>}
            <span className="spacer" />
            <Button size="small" variant="primary" onClick={({ currentTarget }) => close(currentTarget)}>
              Done
            </Button>
          </div>
        </>
      ) : (
        <p className="review-comment-text">{text}</p>
      )}
    </div>
  );
}

interface SendProps {
  api: string;
  comments: Draft[];
  onSent(): void;
  onClose(): void;
}

/** Shows the follow-up word for word before it goes. */
export function SendDialog({ api, comments, onSent, onClose }: SendProps): ReactNode {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  const prompt = promptFrom(comments);
  const send = (): void => {
    setBusy(true);
    post(`${api}/comments`, { comments })
      .then(onSent, setError)
      .finally(() => setBusy(false));
  };
  return (
    <Dialog
      wide
      title={`Send ${plural(comments.length, "comment")} to the agent`}
      onClose={onClose}
      onSubmit={() => isBusy || send()}
      footer={
        <>
          <CopyButton text={prompt} label="Copy the follow-up" />
          <Cancel onClick={onClose} />
          <Button type="submit" variant="primary" icon={Send} busy={isBusy}>
            Send
          </Button>
        </>
      }
    >
      <div className="stack">
        {error && <Refusal error={error} />}
        <p className="muted">They go to the proposal's session as one follow-up:</p>
        <pre className="review-quote">{printable(prompt)}</pre>
      </div>
    </Dialog>
  );
}
