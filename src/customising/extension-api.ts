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
  /** Sees each call's result before the model does, a subagent's too. What it returns takes the result's place. */
  changeResult(change: ResultChange): void;
  /** Runs before each prompt of the user's. The model gets the text that it returns together with that prompt. */
  beforePrompt(add: (prompt: string, context: Asking) => Maybe<string>): void;
  /** Runs before older messages are summarised. It can add to the request for the summary, or write the summary. */
  beforeCompaction(advise: (compaction: Compaction, context: Asking) => Maybe<CompactionAdvice>): void;
  /** Adds a provider for `--provider` and `--fallback`. An entry of the same name in the settings wins. */
  provider(name: string, provider: ExtensionProvider): void;
  /** Sets this extension's status line. Without a text, it removes the line. */
  status(text?: string): void;
  /** Runs when the session closes, and before a reload. */
  onClose(cleanUp: () => unknown): void;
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
  /** Asks for one of the choices. If nobody can answer, or the user declines, the result is undefined. */
  select(question: string, choices: readonly string[]): Promise<string | undefined>;
  /** Asks for a text. The result is undefined in the same cases. */
  input(question: string): Promise<string | undefined>;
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

type Maybe<T> = T | undefined | Promise<T | undefined>;

/** Text alone leaves `failed` as it was, and undefined leaves the whole result. */
export type ResultChange = (args: readonly string[], result: VerbResult, context: Asking) => Maybe<string | VerbResult>;

export interface Compaction {
  /** The summary of what came before these messages. It is empty the first time. */
  summary: string;
  /** The messages that the model is about to lose. A reply's text ends with its calls, one a line. */
  messages: Array<{ role: "user" | "assistant" | "tool"; text: string }>;
}

export interface CompactionAdvice {
  /** Is added to the request for the summary. */
  instructions?: string;
  /** Is used as the new summary, in place of the earlier one too, and the model is not asked. */
  summary?: string;
}

/** As an entry of `providers` in the settings. It needs an `endpoint` or the `profile` of a built-in provider. */
export interface ExtensionProvider {
  endpoint?: string;
  profile?: string;
  api?: "anthropic" | "openai" | "responses";
  model?: string;
  apiKey?: string;
  apiKeyEnv?: string;
  apiKeyCommand?: string;
  auth?: string;
  headers?: Record<string, string>;
  contextWindow?: number;
  /** In US dollars for a million tokens. */
  prices?: { input: number; output: number; cacheRead?: number; cacheWrite?: number };
}

export type Gate = (args: readonly string[], context: Asking) => string | undefined | Promise<string | undefined>;
