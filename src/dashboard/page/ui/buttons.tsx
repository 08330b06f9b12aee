import { Check, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { Link } from "wouter";
import { useAction } from "../lib/hooks.ts";

interface Look {
  variant?: "primary" | "danger" | "ghost";
  size?: "small";
  icon?: LucideIcon;
  className?: string;
}

export const classes = (...names: Array<string | false | undefined>): string => names.filter(Boolean).join(" ");

const classOf = ({ variant, size, className }: Look): string =>
  classes("button", variant && `button-${variant}`, size && `button-${size}`, className);

export function Spinner(): ReactNode {
  return <LoaderCircle className="spinner" aria-hidden />;
}

type ButtonProps = Look & ComponentProps<"button"> & { busy?: boolean };

/** A busy button ignores clicks, but is not disabled, since it would then lose the focus. */
export function Button({ variant, size, className, icon: Icon, busy, children, ...rest }: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={classOf({ variant, size, className })}
      aria-disabled={busy || undefined}
      {...rest}
      onClick={busy ? (event) => event.preventDefault() : rest.onClick}
    >
      {busy ? <Spinner /> : Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}

export function IconButton({
  label,
  className,
  ...rest
}: ButtonProps & { icon: LucideIcon; label: string }): ReactNode {
  return (
    <Button variant="ghost" aria-label={label} title={label} className={classes("button-icon", className)} {...rest} />
  );
}

export function LinkButton({ href, icon: Icon, children, ...look }: Look & { href: string; children: ReactNode }) {
  return (
    <Link href={href} className={classOf(look)}>
      {Icon && <Icon aria-hidden />}
      {children}
    </Link>
  );
}

const copiedMs = 1500;

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  const [copy] = useAction(async () => {
    if (!isSecureContext) throw new Error("A browser lets a page copy only over HTTPS. Select the text and copy it.");
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), copiedMs);
  });
  return <IconButton size="small" icon={copied ? Check : Copy} label={copied ? "Copied" : label} onClick={copy} />;
}
