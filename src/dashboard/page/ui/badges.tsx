import {
  CircleCheck,
  CircleDashed,
  CircleX,
  GitPullRequestArrow,
  LoaderCircle,
  type LucideIcon,
  MessageCircleQuestion,
} from "lucide-react";
import type { ReactNode } from "react";
import { duration } from "../../../presentation/words.ts";
import { ago } from "../lib/format.ts";
import { useNow } from "../lib/hooks.ts";
import type { Tone } from "../lib/toasts.ts";

interface BadgeProps {
  tone?: Tone;
  icon?: LucideIcon;
  title?: string;
  children: ReactNode;
}

export function Badge({ tone = "neutral", icon: Icon, title, children }: BadgeProps): ReactNode {
  return (
    <span className={`badge tone-${tone}`} title={title}>
      {Icon && <Icon aria-hidden />}
      {children}
    </span>
  );
}

export type State = "working" | "waiting" | "ready" | "failed" | "idle" | "ended";

/** Each state has a shape of its own, so that it can be told without its colour. */
const states: Record<State, { label: string; tone: Tone; icon: LucideIcon }> = {
  working: { label: "Working", tone: "accent", icon: LoaderCircle },
  waiting: { label: "Waiting for you", tone: "warning", icon: MessageCircleQuestion },
  ready: { label: "Ready for review", tone: "success", icon: GitPullRequestArrow },
  failed: { label: "Failed", tone: "danger", icon: CircleX },
  idle: { label: "Idle", tone: "neutral", icon: CircleDashed },
  ended: { label: "Ended", tone: "neutral", icon: CircleCheck },
};

export const stateLabel = (state: State): string => states[state].label;

export function StateIcon({ state }: { state: State }): ReactNode {
  const { tone, icon: Icon } = states[state];
  return <Icon className={`state-icon tone-${tone}${state === "working" ? " spinner" : ""}`} aria-hidden />;
}

export function StateBadge({ state }: { state: State }): ReactNode {
  return (
    <Badge tone={states[state].tone}>
      <StateIcon state={state} />
      {states[state].label}
    </Badge>
  );
}

export function DiffStat({ added, removed }: { added: number; removed: number }): ReactNode {
  return (
    <span className="diffstat" role="img" aria-label={`${added} lines added, ${removed} removed`}>
      <span className="diffstat-added">+{added}</span>
      <span className="diffstat-removed">−{removed}</span>
    </span>
  );
}

const keyNames: Record<string, string> = {
  mod: /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl",
  Escape: "Esc",
  ArrowUp: "↑",
  ArrowDown: "↓",
  ArrowLeft: "←",
  ArrowRight: "→",
};

export function Kbd({ keys }: { keys: string }): ReactNode {
  const names = keys === " " ? ["Space"] : keys.split(/ |(?<=\w)\+/).map((key) => keyNames[key] ?? key);
  return (
    <span className="keys">
      {names.map((name, index) => (
        <kbd key={index}>{name}</kbd>
      ))}
    </span>
  );
}

export function Ago({ time }: { time: string }): ReactNode {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {ago(time, useNow(20_000))}
    </time>
  );
}

export function Elapsed({ since }: { since: string }): ReactNode {
  return <span className="numeric">{duration(useNow() - Date.parse(since))}</span>;
}
