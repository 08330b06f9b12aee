/** The public API for extensions. This file imports nothing, so it also serves as the declaration for authors. */

/** The default export of an extension. It is called once for each session, and again on `/reload`. */
export type Extension = (proffer: ExtensionApi) => void | Promise<void>;

export interface ExtensionApi {
  /** Adds a verb for the model. Its name must be new. */
  verb(verb: ExtensionVerb): void;
  /** Adds `/NAME` for the user. */
  command(command: ExtensionCommand): void;
  /** Sees every call before it runs, a subagent's too. It vetoes one by returning a reason, or by throwing. */
  gate(gate: Gate): void;
  /** Watches events of one type, with secrets redacted. A run waits five seconds at most for its listeners. */
  on(type: string, listener: (event: ExtensionEvent) => unknown): void;
  /** Shows the user a one-line notice. */
  notify(message: string): void;
  /** The top of the user's checkout. The agent's files are elsewhere: reach them through `call`. */
  readonly checkout: string;
}

export interface ExtensionEvent {
  readonly type: string;
  readonly [field: string]: unknown;
}

export interface Asking {
  /** Aborts when the user cancels. */
  signal: AbortSignal;
  /** Asks the user a yes-or-no question. If nobody can answer, the result is false. */
  confirm(question: string): Promise<boolean>;
}

export interface VerbResult {
  text: string;
  failed: boolean;
}

export interface VerbContext extends Asking {
  /** Runs one of the sandbox's verbs, such as `read` or `bash-smart`, in the agent's worktree. */
  call(...args: string[]): Promise<VerbResult>;
}

export interface ExtensionVerb {
  name: string;
  /** The whole call, starting with the name. */
  usage?: string;
  about: string;
  run(args: string[], context: VerbContext): string | VerbResult | Promise<string | VerbResult>;
}

export interface ExtensionCommand {
  name: string;
  about: string;
  /** Gets what the user typed after the name. Text that it returns goes to the model as the prompt. */
  run(typed: string, context: Asking): unknown;
}

export type Gate = (args: readonly string[], context: Asking) => string | undefined | Promise<string | undefined>;
