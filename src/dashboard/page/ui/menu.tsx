import { Ellipsis, type LucideIcon } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { classes, IconButton } from "./buttons.tsx";

export interface MenuItem {
  label: string;
  icon?: LucideIcon;
  danger?: boolean;
  disabled?: boolean;
  run(): unknown;
}

const gapPx = 6;

/** Puts the list below its button, or above it if there is no room, and keeps it inside the window. */
function place(list: HTMLElement, button: HTMLElement): void {
  const { top, bottom, right } = button.getBoundingClientRect();
  const fitsBelow = bottom + gapPx + list.offsetHeight < innerHeight;
  list.style.top = `${fitsBelow ? bottom + gapPx : Math.max(gapPx, top - gapPx - list.offsetHeight)}px`;
  list.style.left = `${Math.max(gapPx, right - list.offsetWidth)}px`;
}

/** A button that opens a list of further actions. */
export function Menu({ label, items }: { label: string; items: readonly MenuItem[] }): ReactNode {
  const [open, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!open || !list.current || !button.current) return;
    place(list.current, button.current);
    (list.current.querySelector<HTMLElement>("button:enabled") ?? list.current).focus();
  }, [open]);
  const close = (): void => {
    setOpen(false);
    button.current?.focus();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const enabled = [...(list.current?.querySelectorAll<HTMLElement>("button:enabled") ?? [])];
    const at = enabled.indexOf(event.target as HTMLElement);
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next !== undefined) enabled.at(next % enabled.length)?.focus();
    else if (event.key === "Escape" || event.key === "Tab") close();
    else return;
    event.preventDefault();
  };
  return (
    <>
      <IconButton
        ref={button}
        icon={Ellipsis}
        label={label}
        variant={undefined}
        aria-haspopup="menu"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      />
      {open && <div className="menu-backdrop" aria-hidden onClick={close} onWheel={close} />}
      {open && (
        <div ref={list} className="menu" role="menu" aria-label={label} tabIndex={-1} onKeyDown={onKeyDown}>
          {items.map(({ label, icon: Icon, danger, disabled, run }) => (
            <button
              key={label}
              type="button"
              role="menuitem"
              className={classes("menu-item", danger && "menu-item-danger")}
              disabled={disabled}
              onClick={() => {
                close();
                run();
              }}
            >
              {Icon && <Icon aria-hidden />}
              {label}
            </button>
          ))}
        </div>
      )}
    </>
  );
}
