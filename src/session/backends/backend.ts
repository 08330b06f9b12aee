import type { GitPath } from "../../git/paths.ts";
import type { Repository } from "../../git/repository.ts";
import type { Proposal } from "../../proposal/deliver.ts";
import type { Kept } from "../../proposal/set-aside.ts";
import type { ToolProcess } from "../../tools/tool-process.ts";
import type { Outcome } from "../engines/engine.ts";
import type { History } from "../history.ts";
import type { Reporter } from "../reporter.ts";
import type { Reviewed } from "../review/findings.ts";
import type { Check } from "./verify.ts";
import type { Workspace } from "./workspace.ts";

/** How long a step that began before the deadline may go on after it. */
export const graceMs = 30_000;

/** The name of proffer's own loop among the engines. */
export const ownEngine = "proffer";

/** Who does a session's work. The model and the endpoint are empty where there are none, or they are not known. */
export interface WorkerName {
  engine: string;
  model: string;
  endpoint: string;
  /** The value of `--with` that leads to this engine, if it is another agent. */
  with?: string;
}

/** The files that one prompt works on. */
export interface PreparedFiles {
  /** Calls wait for it. If it rejects, the work fails. */
  ready: Promise<void>;
  tools: ToolProcess;
  /** Set where the files are a worktree, which subagents can start from. */
  workspace?: Workspace;
  /** A note about the files that the model gets with its task. */
  news?: string;
  /** The subject and body that the proposal has so far. */
  standingMessage?: string;
  /** Lists the files that still hold the conflict markers that the run was given. */
  filesWithMarkers?(): Promise<GitPath[]>;
  /** With `--review`, has a fresh context review the files. It gives nothing if the prompt changed none. */
  review?(signal: AbortSignal): Promise<Reviewed | undefined>;
  verify?(signal: AbortSignal): Promise<Check>;
}

export interface Saved {
  runId: string | null;
  proposal: Proposal | null;
  patch: string | null;
  /** Whether the prompt changed no file, so that the proposal kept its message. */
  unchanged: boolean;
  kept?: Kept[];
  /** Set if saving failed: the worktree that still holds the changes. */
  unsavedIn?: string;
}

/** Holds a session's files, in a worktree or in the user's own folder. */
export interface Backend {
  /** The proposal that stands, if this backend makes any. */
  readonly proposalRef?: string;
  /** The present run, where the files are a worktree. */
  readonly workspace?: Workspace;
  /** Gets the files ready for a prompt. With `sync`, the user's edits to the checkout are merged in first. */
  prepare(signal: AbortSignal, sync?: boolean): Promise<PreparedFiles>;
  /** Saves what a prompt changed. It reports a failure itself, and never rejects. */
  save(outcome: Outcome): Promise<Saved>;
  /** Releases the files. Returns their path if they are kept. */
  close(): Promise<string | null>;
}

/** What a session gives its backend. */
export interface BackendServices {
  history: History;
  reporter: Reporter;
  /** Settles when the session's file is open. */
  stored: Promise<unknown>;
  worker(): WorkerName;
  /** Lets the events that were held back go out. It is called once the `session` event is among them. */
  announce(): void;
}

/** The project that a session belongs to, and how to start its backend there. */
export interface BackendPlan<B extends Backend> {
  project: Pick<Repository, "root" | "subfolder" | "commonDir" | "project">;
  start(services: BackendServices): Promise<B>;
}
