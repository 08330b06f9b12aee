/** The library's whole public surface. It stands alone, so that it compiles without any other package's types. */

/** The run flags, in camel case. What is left out comes from variables and settings files, as for the command. */
export interface Settings {
  model?: string;
  /** Another agent to do the work: `claude`, `codex`, `gemini`, `opencode`, or a command line that speaks ACP. */
  with?: string;
  endpoint?: string;
  api?: "anthropic" | "openai" | "responses";
  provider?: string;
  /** Providers or models to move to when one is exhausted. */
  fallback?: string[];
  thinking?: "off" | "low" | "medium" | "high" | "xhigh" | "max";
  contextWindow?: number;
  maxTurns?: number;
  maxTokens?: number;
  /** In US dollars. The run is refused if the price of a model that it may use is unknown. */
  maxCost?: number;
  deadlineSecs?: number;
  /** Past one of these three, the running commands are ended and the model is told. The run goes on. */
  maxMemoryMb?: number;
  maxProcesses?: number;
  maxDiskMb?: number;
  systemPrompt?: string;
  appendSystemPrompt?: string;
  /** A command that proffer runs when the model is done. A failure goes back to the model, three times at most. */
  verify?: string;
  /** Lifts the `verify` command that a resumed session has. */
  noVerify?: boolean;
  /** Has a fresh context review the proposal. Its findings go back to the model once. */
  review?: boolean;
  apply?: boolean;
  base?: string;
  keepWorktree?: boolean;
  noSandbox?: boolean;
  noNetwork?: boolean;
  /** Closes the network but for these: `HOST`, `HOST:PORT`, `*.DOMAIN` or `registries`. */
  allowHosts?: string[];
  noRun?: boolean;
  readOnly?: boolean;
  /** Rules such as `Read(./secrets/**)`, which add to those of the settings files. Nobody answers a rule that asks. */
  permissions?: { deny?: string[]; ask?: string[] };
  noLend?: boolean;
  skipSelfcheck?: boolean;
  noSession?: boolean;
  /** Gives the model and its subagents only these verbs. */
  verbs?: string[];
  /** Files to load as extensions, by their paths from `cwd`. */
  extension?: string[];
  /** Loads no extensions but those. */
  noExtensions?: boolean;
}

export interface Place {
  /** Any folder of the repository. The default is `process.cwd()`. */
  cwd?: string;
  /** Takes the place of `process.env`. The key is its `PROFFER_API_KEY`. */
  env?: Readonly<Record<string, string | undefined>>;
}

export interface SessionOptions extends Place, Settings {
  /** The id of a session to go on with. */
  resume?: string;
  /** The id of a session to go on from, in a new one. */
  fork?: string;
}

export interface PromptOptions {
  /** Cancels at a safe point. What was changed until then is saved as a proposal. */
  signal?: AbortSignal;
}

export interface RunOptions extends SessionOptions, PromptOptions {
  task: string;
  /** Does the task this many times at once. The result is the best one's. */
  attempts?: number;
}

export interface Usage {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

export interface RunResult {
  type: "result";
  status: "clean" | "proposal" | "incomplete" | "cancelled" | "error";
  /** What the command would exit with. */
  exit_code: number;
  session_id: string | null;
  run_id: string | null;
  /** Who did the work: `proffer`, another agent, or `exec`. */
  engine: string | null;
  turns: number;
  usage: Usage;
  /** In US dollars, where the model's prices are known. */
  cost: number | null;
  proposal_ref: string | null;
  commit: string | null;
  stat: string | null;
  patch: string | null;
  applied: boolean;
  apply_error: string | null;
  final_answer: string | null;
  /** The model's claim. */
  verdict: "done" | "partial" | "blocked" | null;
  /** What proffer saw itself. A pass may rest on `undelivered`: up to 20 changed files that the proposal lacks. */
  verify: { command: string; passed: boolean; exit_code: number | null; undelivered?: string[] } | null;
  /** What a reviewer should look at. */
  flags: Array<{ path: string; reason: string }>;
  /** Stashes and commits that the agent left. Each is a proposal of its own. */
  kept: Array<{ ref: string; commit: string; what: string }>;
  /** With `allowHosts`, what was refused. `allow` is the entry that would let it through. */
  refused_hosts?: Array<{ host: string; port: number; reason: "not_listed" | "private_address"; allow: string }>;
  /** With `review`, what the reviewer found. It is null if the reviewer gave no usable answer. */
  findings?: Array<{ file: string; line: number | null; severity: "high" | "medium" | "low"; message: string }> | null;
  /** Where the worktree is, if it was kept. */
  worktree: string | null;
  /** With `attempts`, how each did. The other fields are the winner's, but `turns`, `usage` and `cost` are sums. */
  attempts: Array<Omit<RunResult, "type" | "patch" | "applied" | "apply_error" | "attempts">> | null;
}

/** The events of `--json`. Other types come too: ignore those that you do not know. */
export type RunEvent =
  | {
      type: "session";
      session_id: string;
      uri: string;
      run_id: string;
      project: string;
      worktree: string;
      engine: string;
      model: string;
      endpoint: string;
      sandbox: "namespace" | "landlock" | "seatbelt" | "off";
      resumed: boolean;
    }
  | { type: "text"; text: string }
  | { type: "thinking"; text: string }
  | { type: "tool_start"; id: string; name: string; summary: string }
  | { type: "tool_finish"; id: string; failed: boolean; elapsed_ms: number; preview: string }
  | { type: "turn_complete"; stop: string; usage: Usage }
  | { type: "retry"; attempt: number; wait_ms: number; reason: string }
  | { type: "notice"; message: string }
  | { type: "error"; message: string; hint: string }
  | RunResult;

/**
 * Work that has begun. Await it for the result, which never rejects, or iterate over it for every event from the first
 * to the result. Leaving a loop does not stop the work.
 */
export interface Run extends Promise<RunResult & { error: { message: string; hint: string } | null }> {
  [Symbol.asyncIterator](): AsyncIterator<RunEvent>;
}

export interface Session {
  readonly id: string;
  /** Prompts run in the order of the calls, and each updates the proposal. */
  prompt(task: string, options?: PromptOptions): Run;
  /** Cancels what is not done, and gives the worktree back. The proposal stays. */
  close(): Promise<void>;
}

export interface ApplyOptions extends Place {
  /** A ref, a run id, a unique prefix of one, or `last`. */
  ref: string;
  /** Files or folders, from `cwd`. What these two leave out is rejected. */
  only?: readonly string[];
  except?: readonly string[];
  /** Commits what is applied, as the user. */
  commit?: boolean;
  /** A command that must first pass, in the sandbox, on today's files plus the proposal. */
  verify?: string;
  strict?: boolean;
  threeWay?: boolean;
  check?: boolean;
}

export interface Applied {
  ref: string;
  outcome: "applied" | "already-applied" | "would-apply";
  files: number;
  /** Only with `commit`. It is null if HEAD had the change already. */
  commit?: string | null;
  /** The files of which something was left out, if there are any. */
  rejected?: string[];
  /** If a manifest or lock file changed, the commands that install what it asks for. */
  install?: string[];
}

/** What `openSession` and `applyProposal` reject with. */
export declare class ProfferError extends Error {
  private constructor();
  /** What to do next. */
  readonly hint: string;
  readonly exitCode: number;
}

/** One task, from snapshot to proposal. Any number can go on at once. */
export declare function run(options: RunOptions): Run;
/** One worktree and one conversation for several prompts. It keeps the process alive until it is closed. */
export declare function openSession(options?: SessionOptions): Promise<Session>;
/** Writes all of a proposal, or all of the chosen part, into the checkout, or nothing. */
export declare function applyProposal(options: ApplyOptions): Promise<Applied>;
