import type { ProfferError } from "../base/errors.ts";
import type { InteractiveSession } from "../session/interactive-session.ts";
import type { Dialogs } from "./dialogs.ts";
import type { Jobs } from "./jobs.ts";
import type { Presenter } from "./presenter.ts";
import type { RemoteAccess } from "./remote-access.ts";
import type { State } from "./state.ts";

export interface UiExit {
  exitCode: number;
  error?: ProfferError;
}

/** A run that `/background` has started. Until it has its snapshot, it has neither an id nor a failure. */
export interface BackgroundRun {
  name: string;
  id?: string;
  failure?: Pick<ProfferError, "message" | "hint">;
}

/** The parts of the UI that commands and jobs use. */
export interface CommandContext {
  readonly state: State;
  readonly interactive: InteractiveSession;
  readonly presenter: Presenter;
  readonly dialogs: Dialogs;
  readonly jobs: Jobs;
  readonly remote: RemoteAccess;
  readonly leaving: boolean;
  /** The background runs that the user has not seen end. They are listed when the UI exits. */
  readonly backgroundRuns: Set<BackgroundRun>;
  /** Does work outside the queue. Leaving aborts its signal and waits for it. */
  beforeLeaving<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /** Applies the settings that belong to the UI, such as the theme and the keys. */
  adoptSettings(): void;
  /** Moves the unsent comments on the diff into the history of prompts. Says whether there were any. */
  shelveComments(): Promise<boolean>;
  /** Rings the bell or sends a notification, if the user is not looking. */
  callUser(news: string): void;
  copy(text: string): void;
  /** Shows an error in the transcript. */
  report(cause: unknown): void;
  leave(ending?: UiExit): void;
}
