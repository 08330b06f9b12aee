import { X } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { createPortal } from "react-dom";
import { useStore } from "../lib/store.ts";
import { dismissToast, type Toast, toasts } from "../lib/toasts.ts";
import { Button, IconButton } from "./buttons.tsx";
import { openDialogs } from "./dialog.tsx";
import { toneIcons, WithCode } from "./feedback.tsx";

const shownMs = 5000;
/** A failure takes longer to read, and an action takes longer to reach. */
const shownLongerMs = 15_000;

function ToastCard({ id, text, hint, tone = "neutral", action }: Toast): ReactNode {
  const ms = tone === "danger" || action ? shownLongerMs : shownMs;
  useEffect(() => {
    const timer = setTimeout(dismissToast, ms, id);
    return () => clearTimeout(timer);
  }, [id, ms]);
  const Icon = toneIcons[tone];
  const act = (): void => {
    dismissToast(id);
    action?.run();
  };
  return (
    <div className={`toast tone-${tone}`}>
      <Icon aria-hidden />
      <div className="toast-text">
        <WithCode text={text} />
        {hint && (
          <p className="muted">
            <WithCode text={hint} />
          </p>
        )}
      </div>
      {action && (
        <Button size="small" onClick={act}>
          {action.label}
        </Button>
      )}
      <IconButton size="small" icon={X} label="Dismiss" onClick={() => dismissToast(id)} />
    </div>
  );
}

export function Toasts(): ReactNode {
  const shown = useStore(toasts);
  return createPortal(
    <div className="toasts" aria-live="polite">
      {shown.map((one) => (
        <ToastCard key={one.id} {...one} />
      ))}
    </div>,
    useStore(openDialogs).at(-1) ?? document.body,
  );
}
