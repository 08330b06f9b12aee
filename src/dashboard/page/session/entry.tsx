/** What each entry of a transcript looks like. */
import {
  Bot,
  Brain,
  ChevronRight,
  CircleX,
  FilePen,
  FileText,
  GitPullRequestArrow,
  Globe,
  Info,
  ListChecks,
  type LucideIcon,
  MessageCircleQuestion,
  Search,
  ShieldCheck,
  SquareTerminal,
  Wrench,
} from "lucide-react";
import { createContext, memo, type ReactNode, use, useState } from "react";
import { duration } from "../../../presentation/words.ts";
import type { CallEntry, Entry } from "../../session/shapes.ts";
import { useFetch } from "../lib/hooks.ts";
import { reviewPath } from "../lib/paths.ts";
import { Ago, Badge, DiffStat, LinkButton, Notice, Spinner, type Tone, WithCode } from "../ui/index.ts";
import { Markdown } from "../ui/markdown.tsx";
import { DiffLines } from "./diff-lines.tsx";
import { sessionApi } from "./use-session.ts";

/** Where the entries are from. A call can be running only while its session or job `isAtWork`. */
export const Origin = createContext({ project: "", session: "", isAtWork: false });

const verbs = new Map<string, [label: string, icon: LucideIcon]>([
  ["bash-smart", ["Run", SquareTerminal]],
  ["verify", ["Verify", ShieldCheck]],
  ["read", ["Read", FileText]],
  ["ls", ["List", FileText]],
  ["search", ["Search", Search]],
  ["write", ["Write", FilePen]],
  ["replace", ["Edit", FilePen]],
  ["patch", ["Patch", FilePen]],
  ["fetch", ["Fetch", Globe]],
  ["web-search", ["Search the web", Globe]],
  ["tasks", ["Update the tasks", ListChecks]],
  ["delegate", ["Delegate", Bot]],
  ["ask", ["Ask", MessageCircleQuestion]],
]);
const previewLines = 6;

interface FoldProps {
  icon: ReactNode;
  label: string;
  title?: ReactNode;
  facts?: ReactNode;
  isOpen: boolean;
  onToggle(isOpen: boolean): void;
}

function FoldButton({ icon, label, title, facts, isOpen, onToggle }: FoldProps): ReactNode {
  return (
    <button type="button" className="session-fold" aria-expanded={isOpen} onClick={() => onToggle(!isOpen)}>
      {icon}
      <span className="session-fold-label">{label}</span> <span className="session-fold-title">{title}</span>
      {facts}
      <ChevronRight className="session-fold-mark" aria-hidden />
    </button>
  );
}

/** Fetches the whole of a shortened entry once the reader opens it. */
function useWhole<T extends Entry>(entry: T, isOpen: boolean): [whole: T, remark: ReactNode] {
  const url = `${sessionApi(use(Origin).session)}/entries/${encodeURIComponent(entry.key)}`;
  const { data, error } = useFetch<T>(isOpen && entry.isCut ? url : null);
  const words = error ? `This is only a part. ${error.message}` : "Loading the rest…";
  return [data ?? entry, isOpen && entry.isCut && !data && <p className="session-remark">{words}</p>];
}

function Images({ names }: { names?: readonly string[] }): ReactNode {
  const api = sessionApi(use(Origin).session);
  if (!names?.length) return null;
  return (
    <div className="session-images">
      {names.map((name, at) => (
        <a key={name} href={`${api}/images/${name}`} target="_blank" rel="noreferrer">
          <img src={`${api}/images/${name}`} alt={`Attachment ${at + 1}`} />
        </a>
      ))}
    </div>
  );
}

function Call({ entry }: { entry: CallEntry & Entry }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const [{ input, output, diff }, remark] = useWhole(entry, isOpen);
  const { verb, title, state, size, elapsedMs = 0, isCut, images } = entry;
  const { isAtWork } = use(Origin);
  const [label, Icon] = verbs.get(verb) ?? [verb, Wrench];
  const hasFailed = state === "failed";
  const isUnfinished = state === "running" || state === "waiting";
  const facts = (
    <span className="session-fold-facts">
      {hasFailed ? <span className="session-failed">failed</span> : size && <DiffStat {...size} />}
      {isUnfinished && !isAtWork && "no result"}
      {elapsedMs >= 1000 && duration(elapsedMs)}
    </span>
  );
  const icon =
    state === "running" && isAtWork ? <Spinner /> : hasFailed ? <CircleX className="session-failed" /> : <Icon />;
  const lines = output.trimEnd().split("\n");
  const isCommand = verb === "bash-smart" || verb === "verify";
  const preview = isCommand
    ? lines.filter((line, at) => at > 0 || line !== "exit code 0").slice(isUnfinished ? -12 : -previewLines)
    : lines.slice(0, hasFailed || verb === "ask" ? previewLines : 0);
  const shownOutput = (isOpen ? lines : preview).join("\n");
  const shownDiff = isOpen || !hasFailed ? diff : undefined;
  return (
    <div className="session-call">
      <FoldButton {...{ icon, label, facts, isOpen }} title={<code>{title}</code>} onToggle={setOpen} />
      {(isOpen || shownDiff || shownOutput) && (
        <div className="session-box">
          {isOpen && !diff && (input || title) && <pre className="session-input">{input || title}</pre>}
          {shownDiff && <DiffLines lines={shownDiff} />}
          {shownDiff && isCut && !isOpen && (
            <button type="button" className="session-more" onClick={() => setOpen(true)}>
              Show the whole edit
            </button>
          )}
          {shownOutput && <pre>{shownOutput}</pre>}
          {isOpen && !shownOutput && <p className="session-remark">There is no output{isUnfinished && " yet"}.</p>}
          {remark}
        </div>
      )}
      <Images names={images} />
    </div>
  );
}

const verdicts: Record<string, Tone> = { done: "success", partial: "warning", blocked: "danger" };

/** A final report starts with its title and the model's own verdict. */
function Answer({ text }: { text: string }): ReactNode {
  const [head, title = "", verdict = ""] = /^\s*Title: (.+)\n+Status: (done|partial|blocked)(?:\n|$)/.exec(text) ?? [];
  if (!head) return <Markdown text={text} />;
  return (
    <>
      <p className="session-report">
        <strong>
          <WithCode text={title} />
        </strong>{" "}
        <Badge tone={verdicts[verdict]} title="What the model says of its work">
          {verdict}
        </Badge>
      </p>
      <Markdown text={text.slice(head.length)} />
    </>
  );
}

function Thinking({ text, streams }: { text: string; streams?: boolean }): ReactNode {
  const [chosen, setOpen] = useState<boolean>();
  const isOpen = chosen ?? streams ?? false;
  const title = !isOpen && text.slice(0, 200).replace(/\*\*|^#+ /gm, "");
  return (
    <div className="session-aside">
      <FoldButton icon={<Brain />} label="Thinking" {...{ title, isOpen }} onToggle={setOpen} />
      {isOpen && (
        <div className="session-thought">
          <Markdown text={text} />
        </div>
      )}
    </div>
  );
}

function Note({ entry }: { entry: Extract<Entry, { kind: "note" }> }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const [{ text }, remark] = useWhole(entry, isOpen);
  return (
    <div className="session-aside">
      <FoldButton icon={<Info />} label="Context" title={entry.title} isOpen={isOpen} onToggle={setOpen} />
      {isOpen && (
        <div className="session-box">
          <pre>{text}</pre>
          {remark}
        </div>
      )}
    </div>
  );
}

function Prompt({ entry }: { entry: Extract<Entry, { kind: "prompt" }> }): ReactNode {
  const { text, source, steers, images, time } = entry;
  const sender = source === "user" ? "You" : source === "parent" ? "To the subagent" : source;
  return (
    <div className="session-prompt">
      <p className="session-prompt-head">
        <strong>{sender}</strong>
        {steers && <span>while it worked</span>}
        {time && <Ago time={time} />}
      </p>
      <p className="session-prompt-text">{text}</p>
      <Images names={images} />
    </div>
  );
}

function Proposal({ entry: { run, commit, stat } }: { entry: Extract<Entry, { kind: "proposal" }> }): ReactNode {
  return (
    <div className="session-proposal">
      <GitPullRequestArrow />
      <p>
        <strong>Proposal saved</strong> <code>{commit.slice(0, 7)}</code> <span>{stat}</span>
      </p>
      <LinkButton size="small" href={reviewPath(use(Origin).project, run)}>
        Review
      </LinkButton>
    </div>
  );
}

function bodyOf(entry: Entry): ReactNode {
  switch (entry.kind) {
    case "prompt":
      return <Prompt entry={entry} />;
    case "answer":
      return <Answer text={entry.text} />;
    case "thinking":
      return <Thinking text={entry.text} streams={entry.streams} />;
    case "call":
      return <Call entry={entry} />;
    case "note":
      return <Note entry={entry} />;
    case "proposal":
      return <Proposal entry={entry} />;
    case "notice":
      return (
        <Notice tone={entry.tone} title={entry.hint && entry.text}>
          <WithCode text={entry.hint || entry.text} />
        </Notice>
      );
  }
}

const Item = memo(function Item({ entry }: { entry: Entry }): ReactNode {
  return <li data-kind={entry.kind}>{bodyOf(entry)}</li>;
});

export function Entries({ entries }: { entries: readonly Entry[] }): ReactNode {
  return (
    <ol className="session-entries">
      {entries.map((entry) => (
        <Item key={entry.key} entry={entry} />
      ))}
    </ol>
  );
}
