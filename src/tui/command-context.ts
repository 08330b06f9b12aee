import type { ProfferError } from "../base/errors.ts";
import type { InteractiveSession } from "../session/interactive-session.ts";
import type { Dialogs } from "./dialogs.ts";
import type { Jobs } from "./jobs.ts";
import type { Presenter } from "./presenter.ts";
import type { State } from "./state.ts";

export interface Ending {
  exitCode: number;
  error?: ProfferError;
}

/** What a command works with. */
export interface CommandContext {
  readonly state: State;
  readonly interactive: InteractiveSession;
  readonly presenter: Presenter;
  readonly dialogs: Dialogs;
  readonly jobs: Jobs;
  readonly leaving: boolean;
  /** Takes over the theme, the keys and whatever else of the settings is the UI's own. */
  adoptSettings(): void;
  copy(text: string): void;
  /** Tells of an error in the transcript. */
  report(cause: unknown): void;
  leave(ending?: Ending): void;
}
