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

/** The parts of the UI that commands and jobs use. */
export interface CommandContext {
  readonly state: State;
  readonly interactive: InteractiveSession;
  readonly presenter: Presenter;
  readonly dialogs: Dialogs;
  readonly jobs: Jobs;
  readonly remote: RemoteAccess;
  readonly leaving: boolean;
  /** Applies the settings that belong to the UI, such as the theme and the keys. */
  adoptSettings(): void;
  copy(text: string): void;
  /** Shows an error in the transcript. */
  report(cause: unknown): void;
  leave(ending?: UiExit): void;
}
