/** What a view shows instead of its content, or above it. */
import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "../lib/toasts.ts";
import { Button, Spinner } from "./buttons.tsx";

export const toneIcons: Record<Tone, LucideIcon> = {
  neutral: Info,
  accent: Info,
  success: CircleCheck,
  warning: TriangleAlert,
  danger: CircleAlert,
};

/** Shows one of proffer's messages, in which commands stand between backticks. */
export function WithCode({ text }: { text: string }): ReactNode {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

interface NoticeProps {
  tone?: Tone;
  title?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone = "neutral", title, actions, children }: NoticeProps): ReactNode {
  const Icon = toneIcons[tone];
  return (
    <div className={`notice tone-${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <Icon aria-hidden />
      <div className="notice-text">
        {title && <strong className="notice-title">{title}</strong>}
        {children}
      </div>
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon aria-hidden />
      </span>
      <h2>{title}</h2>
      {children && <div className="empty-text">{children}</div>}
      {action && <div className="row">{action}</div>}
    </div>
  );
}

export function Loading({ label = "Loading…" }: { label?: string }): ReactNode {
  return (
    <div className="loading" role="status">
      <Spinner />
      {label}
    </div>
  );
}

export function Failure({ error, retry }: { error: Error & { hint?: string }; retry?(): unknown }): ReactNode {
  const action = retry && <Button onClick={() => retry()}>Try again</Button>;
  return (
    <div className="failure" role="alert">
      <Empty icon={CircleAlert} title={error.message} action={action}>
        {error.hint && <WithCode text={error.hint} />}
      </Empty>
    </div>
  );
}
