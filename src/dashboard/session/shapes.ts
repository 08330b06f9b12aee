/** What the server tells the page of a session. */
import type { Status } from "../../control/protocol.ts";
import type { Task } from "../../customising/tasks.ts";
import type { DiffLine } from "../../presentation/short-diff.ts";
import type { Question } from "../../session/questions.ts";
import type { Job } from "../../session/session-jobs.ts";

export type { DiffLine, Job, Question, Task };

export interface CallEntry {
  kind: "call";
  verb: string;
  /** The rest of its one-line summary: a path, a pattern or the start of a command. */
  title: string;
  /** The whole call, where the title leaves some of it out. */
  input?: string;
  state: "waiting" | "running" | "done" | "failed";
  /** The result, or the latest lines of a command that is running. */
  output: string;
  diff?: DiffLine[];
  size?: { added: number; removed: number };
  elapsedMs?: number;
  /** The ids of pictures, for the route `images`. */
  images?: string[];
}

export type EntryBody =
  | { kind: "prompt"; text: string; source: string; steers?: boolean; images?: string[]; time?: string }
  | { kind: "answer" | "thinking"; text: string; streams?: boolean }
  /** What proffer told the model. */
  | { kind: "note"; title: string; text: string }
  | { kind: "notice"; tone: "warning" | "danger"; text: string; hint?: string }
  | { kind: "proposal"; run: string; commit: string; stat?: string }
  | CallEntry;

/** An entry that `isCut` lacks the end of its long texts. The route `entries/KEY` gives it whole. */
export type Entry = EntryBody & { key: string; isCut?: boolean };

export interface SessionState {
  title: string;
  /** The name of its project. */
  project: string;
  model: string;
  cost: number | null;
  tokens: number;
  /** The run of the latest proposal on the session's branch. */
  proposal: string | null;
  tasks: Task[];
  /** The live host's jobs, and the subagents that the records name. */
  jobs: Job[];
  /** Null while no process has the session open. */
  live: Pick<Status, "front_end" | "state" | "step" | "since" | "queue" | "steering" | "questions"> | null;
  /** A process has the session open but does not answer, as after Ctrl+Z. */
  isSuspended: boolean;
}

/** The entries from number `from` on. */
export interface Stretch {
  from: number;
  entries: Entry[];
}

/** A patch replaces the entries from `from` on. A snapshot, which every connection starts with, replaces all. */
export interface SessionUpdate extends Stretch {
  isSnapshot: boolean;
  /** Left out if it has not changed. */
  state?: SessionState;
}

export interface JobView extends Stretch {
  /** The end of a command's output. */
  output: string;
}

export interface FileName {
  name: string;
  kind: "folder" | "file" | "link" | "other";
  /** A permission rule keeps it from being read. */
  isDenied?: boolean;
}

export type FileContent =
  | { kind: "folder"; names: FileName[]; more: number }
  | { kind: "text"; text: string; size: number; isCut: boolean }
  | { kind: "image" | "binary"; size: number }
  | { kind: "link"; target: string }
  | { kind: "other" | "denied" | "missing" };

export interface FileView {
  /** Null if the session is not live and has no proposal. */
  source: { kind: "worktree" } | { kind: "proposal"; run: string; commit: string } | null;
  content: FileContent;
}
