import { X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { createStore, useStore } from "../lib/store.ts";
import { Button, classes, IconButton } from "./buttons.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  footer?: ReactNode;
  wide?: boolean;
  /** Called by a button of type `submit`, by Enter in a field of one line, and by Ctrl+Enter anywhere. */
  onSubmit?(): unknown;
  children?: ReactNode;
}

/** The dialog that is open, if any. The rest of the page is inert then, so toasts are shown inside it. */
export const openDialogs = createStore<HTMLDialogElement[]>([]);

/** A modal dialog, which is open for as long as it is rendered. Its first field, or else its main button, gets the focus. */
export function Dialog({ title, onClose, footer, wide, onSubmit, children }: DialogProps): ReactNode {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    if (!dialog) return;
    dialog.showModal();
    dialog.querySelector<HTMLElement>(".dialog-body .input, .dialog-footer .button-primary")?.focus();
    openDialogs.set([...openDialogs.get(), dialog]);
    return () => {
      openDialogs.set(openDialogs.get().filter((one) => one !== dialog));
      dialog.close();
    };
  }, []);
  const submitOnModEnter = (event: KeyboardEvent<HTMLFormElement>): void => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.currentTarget.querySelector<HTMLElement>("[type=submit]")?.click();
  };
  return (
    <dialog
      ref={ref}
      className={classes("dialog", wide && "dialog-wide")}
      aria-labelledby={titleId}
      onClose={({ target }) => target === ref.current && !ref.current.open && onClose()}
    >
      <form
        onKeyDown={submitOnModEnter}
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          onSubmit?.();
        }}
      >
        <div className="dialog-header">
          <h2 id={titleId}>{title}</h2>
          <IconButton icon={X} label="Close" size="small" onClick={onClose} />
        </div>
        <div className="dialog-body">{children}</div>
        {footer && <div className="dialog-footer">{footer}</div>}
      </form>
    </dialog>
  );
}

interface Confirmation {
  title: string;
  body?: ReactNode;
  /** The words on the button that says yes. */
  action: string;
  danger?: boolean;
}

const asked = createStore<(Confirmation & { answer(yes: boolean): void }) | undefined>(undefined);

export function confirm(confirmation: Confirmation): Promise<boolean> {
  asked.get()?.answer(false);
  return new Promise((resolve) => {
    const answer = (yes: boolean): void => {
      asked.set(undefined);
      resolve(yes);
    };
    asked.set({ ...confirmation, answer });
  });
}

/** Shows what `confirm` asks. The frame renders it once. */
export function Confirmations(): ReactNode {
  const question = useStore(asked);
  if (!question) return null;
  const { title, body, action, danger, answer } = question;
  const footer = (
    <>
      <Button onClick={() => answer(false)}>Cancel</Button>
      <Button type="submit" variant={danger ? "danger" : "primary"}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} footer={footer} onClose={() => answer(false)} onSubmit={() => answer(true)}>
      {typeof body === "string" ? <p>{body}</p> : body}
    </Dialog>
  );
}
