import { ArrowUp, CircleStop, ImagePlus, ListEnd, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { imageTypes } from "../../../base/images.ts";
import type { SessionState } from "../../session/shapes.ts";
import { post } from "../lib/api.ts";
import { useAction, useMedia, useStored } from "../lib/hooks.ts";
import { useShortcuts } from "../lib/shortcuts.ts";
import { Button, IconButton } from "../ui/index.ts";
import { type Attachment, attachmentOf, maxAttachments } from "./attachments.ts";
import { sessionApi } from "./use-session.ts";

/** Chooses the field's placeholder, the button's label and, if sending is limited, the explanation. */
function offerOf({ live, isSuspended }: SessionState): { placeholder: string; action?: string; limit?: string } {
  const steer = { placeholder: "Steer it while it works", action: "Steer" };
  const later = { placeholder: "Write a message to send later" };
  if (isSuspended)
    return { ...later, limit: "The session does not answer. If it is suspended, run fg in its terminal." };
  if (!live) return { placeholder: "Send a message to resume it", action: "Resume" };
  if (live.state === "closing" || live.state === "closed") return { ...later, limit: "The session is closing." };
  const isBusy = live.state === "busy";
  if (live.front_end === "serve") return isBusy ? steer : { placeholder: "Send a follow-up", action: "Send" };
  const limit =
    live.front_end === "ui"
      ? "This session is open in a terminal. Type new prompts there. Here you can steer and interrupt it while it works."
      : "This run is unattended. You can steer or interrupt it, and send a follow-up once it has ended.";
  return { ...(isBusy ? steer : later), limit };
}

interface ComposerProps {
  session: string;
  state: SessionState;
  onSent(): void;
}

export function Composer({ session, state, onSent }: ComposerProps): ReactNode {
  const [text, setText] = useStored(`draft:${session}`, "");
  const [attachments, setAttachments] = useState<Attachment[]>([]);
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const hasKeyboard = useMedia("(hover: hover)");
  const { placeholder, action, limit } = offerOf(state);
  const isBusy = state.live?.state === "busy";
  const canSend = action !== undefined && text.trim() !== "";

  const [attach, isAttaching] = useAction(async (files: readonly File[]) => {
    if (attachments.length + files.length > maxAttachments)
      throw new Error(`A message takes ${maxAttachments} images at most.`);
    const added = await Promise.all(files.map(attachmentOf));
    setAttachments((old) => [...old, ...added]);
  });
  const [send, isSending] = useAction(async (steer: boolean) => {
    if (!canSend || isAttaching) return;
    const images = attachments.map(({ url }) => url.slice(url.indexOf(",") + 1));
    await post(`${sessionApi(session)}/send`, { text, steer, images });
    // The user may have gone on typing meanwhile.
    const now = field.current?.value ?? text;
    setText(now.startsWith(text) ? now.slice(text.length) : now);
    setAttachments((old) => old.filter((one) => !attachments.includes(one)));
    onSent();
  });
  const [interrupt, isInterrupting] = useAction(() => isBusy && post(`${sessionApi(session)}/interrupt`));
  useShortcuts("Session", [
    { keys: "m", label: "Write a message", run: () => field.current?.focus() },
    { keys: "mod+.", label: "Interrupt", run: interrupt, whileTyping: true },
  ]);
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.style.height = "auto";
    field.current.style.height = `${field.current.scrollHeight}px`;
  }, [text, placeholder]);

  const canQueue = isBusy && state.live?.front_end === "serve";
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Escape") field.current?.blur();
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    if (!hasKeyboard && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    void send(isBusy && !(canQueue && event.altKey));
  };
  const take = (event: { preventDefault(): void }, { files }: DataTransfer): void => {
    if (files.length === 0) return;
    event.preventDefault();
    void attach([...files]);
  };
  return (
    <>
      {limit && <p className="session-limit">{limit}</p>}
      <form
        className="session-composer"
        onSubmit={(event) => {
          event.preventDefault();
          void send(isBusy);
        }}
        onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
        onDrop={(event) => take(event, event.dataTransfer)}
      >
        {attachments.length > 0 && (
          <ul className="session-attachments" aria-label="Attachments">
            {attachments.map(({ id, name, url }) => (
              <li key={id}>
                <img src={url} alt={name} />
                <IconButton
                  size="small"
                  icon={X}
                  label={`Remove ${name}`}
                  onClick={() => setAttachments((old) => old.filter((one) => one.id !== id))}
                />
              </li>
            ))}
          </ul>
        )}
        <textarea
          ref={field}
          aria-label="Message"
          rows={1}
          {...{ placeholder, onKeyDown }}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onPaste={(event) => event.clipboardData.getData("text/plain") || take(event, event.clipboardData)}
        />
        <div className="session-composer-row">
          <input
            ref={picker}
            type="file"
            accept={imageTypes.join()}
            multiple
            hidden
            onChange={({ target }) => {
              void attach([...(target.files ?? [])]);
              target.value = "";
            }}
          />
          <IconButton
            icon={ImagePlus}
            label="Attach an image"
            busy={isAttaching}
            onClick={() => picker.current?.click()}
          />
          {isBusy && (
            <Button icon={CircleStop} busy={isInterrupting} onClick={interrupt}>
              Interrupt
            </Button>
          )}
          {canQueue && (
            <Button
              icon={ListEnd}
              disabled={!canSend}
              title="Run it after this prompt (Alt+Enter)"
              onClick={() => send(false)}
            >
              Queue
            </Button>
          )}
          <Button type="submit" variant="primary" icon={ArrowUp} busy={isSending} disabled={!canSend}>
            {action ?? "Send"}
          </Button>
        </div>
      </form>
    </>
  );
}
