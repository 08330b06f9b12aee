/** What proffer knows of each agent. `npm run test:agents` checks it against the real programs. */
import { join } from "node:path";
import type { Env } from "../base/programs.ts";

export interface KnownAgent {
  /** The word for `--with`, which is also the name of the agent's own program. */
  name: string;
  title: string;
  /** The command that speaks ACP, and the npm package that has it. */
  acp: readonly [program: string, ...args: string[]];
  npmPackage: string;
  /** The package of its own program, if the other one is an adapter. */
  ownPackage?: string;
  signIn: string;
  /** Matches the credentials in the environment that the agent is given. */
  variables: RegExp;
  /** The hosts of its model, unless one of the variables in `baseUrls` names another. */
  modelHosts: readonly string[];
  baseUrls: readonly string[];
  /** The hosts that it needs in any case, such as the one that refreshes a token. */
  otherHosts: readonly string[];
  /** Files that it writes into a project for its own use. */
  litter: readonly string[];
  /** The ACP mode in which it asks proffer before it acts, if it starts in another. */
  mode?: string;
  /** The `_meta` of the ACP requests that start or load a session. */
  sessionMeta?: Record<string, unknown>;
  store: StoreLayout;
  /** Returns the variables that it needs in a run. */
  environment(run: Env): Env;
  /** Its own sandbox cannot start inside proffer's. `options` are for its own program, and not for an adapter. */
  withoutSandbox?: { options?: readonly string[]; variables?: Env };
  /** Variables that turn off its telemetry and downloads, which a narrowed network would refuse. */
  quiet?: Env;
}

/** The folder in which an agent keeps its log-in and its settings. */
export interface StoreLayout {
  /** The user's own. */
  folder(home: string, env: Env): string;
  /** The variable that moves it. With `subfolder`, the variable names the folder above. */
  variable: string;
  subfolder?: string;
  /** The variable's default, if other programs use the variable too. */
  sharedDefault?: string;
  /** The files that hold tokens which the agent refreshes. */
  logIn: readonly string[];
  /** A variable that moves only these. Runs at the same time then share one copy, and the agent's lock on a refresh. */
  logInVariable?: string;
  /** Settings that lie elsewhere until the variable is set. */
  outside?(home: string, env: Env): string[];
  /** The folders with the user's instructions and extensions. */
  linked: readonly string[];
  /** The entries that hold its conversations. */
  conversations: RegExp;
  /** Whether a conversation can go on only in the folder where it began. */
  isTiedToFolder?: boolean;
}

const claude: KnownAgent = {
  name: "claude",
  title: "Claude Code",
  acp: ["claude-agent-acp"],
  npmPackage: "@agentclientprotocol/claude-agent-acp",
  ownPackage: "@anthropic-ai/claude-code",
  signIn:
    process.platform === "darwin"
      ? "A run cannot use the Keychain. Run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN, or set ANTHROPIC_API_KEY."
      : "Run `claude` outside proffer and sign in with /login, or set ANTHROPIC_API_KEY.",
  variables: /^(ANTHROPIC_|CLAUDE_CODE_|AWS_BEARER_TOKEN_BEDROCK$)/,
  modelHosts: ["api.anthropic.com"],
  baseUrls: ["ANTHROPIC_BASE_URL"],
  otherHosts: ["platform.claude.com"],
  litter: [".claude/settings.local.json", ".claude/scheduled_tasks.lock"],
  mode: "default",
  sessionMeta: { claudeCode: { options: { sandbox: { enabled: false } } } },
  store: {
    folder: (home, env) => env.CLAUDE_CONFIG_DIR || join(home, ".claude"),
    variable: "CLAUDE_CONFIG_DIR",
    logIn: [".credentials.json"],
    logInVariable: "CLAUDE_SECURESTORAGE_CONFIG_DIR",
    outside: (home, env) => (env.CLAUDE_CONFIG_DIR ? [] : [join(home, ".claude.json")]),
    linked: ["agents", "commands", "hooks", "output-styles", "plugins", "rules", "skills"],
    conversations: /^(projects|tasks|todos|plans)$/,
  },
  environment: ({ TMPDIR }) => ({ CLAUDE_CODE_TMPDIR: TMPDIR, DISABLE_AUTOUPDATER: "1" }),
  withoutSandbox: { options: ["--settings", '{"sandbox":{"enabled":false}}'], variables: { IS_SANDBOX: "1" } },
  quiet: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
};

const codex: KnownAgent = {
  name: "codex",
  title: "Codex",
  acp: ["codex-acp"],
  npmPackage: "@agentclientprotocol/codex-acp",
  ownPackage: "@openai/codex",
  signIn: "Run `codex login` outside proffer, or set CODEX_API_KEY. A run cannot use a log-in in the system's keyring.",
  variables: /^(CODEX_|OPENAI_|AZURE_OPENAI_)/,
  modelHosts: ["chatgpt.com", "api.openai.com"],
  baseUrls: [],
  otherHosts: ["auth.openai.com"],
  litter: [],
  store: {
    folder: (home, env) => env.CODEX_HOME || join(home, ".codex"),
    variable: "CODEX_HOME",
    logIn: ["auth.json", ".credentials.json"],
    linked: ["agents", "hooks", "plugins", "prompts", "rules", "skills"],
    conversations: /^(sessions|archived_sessions|session_index\.jsonl|.*\.sqlite(-wal|-shm)?)$/,
  },
  environment: ({ CODEX_API_KEY, OPENAI_API_KEY, DEFAULT_AUTH_REQUEST }) => ({
    CODEX_SQLITE_HOME: undefined,
    // The adapter takes a key from the environment only when it is told to, and then only if nobody is signed in.
    DEFAULT_AUTH_REQUEST:
      DEFAULT_AUTH_REQUEST || (CODEX_API_KEY || OPENAI_API_KEY ? '{"methodId":"api-key"}' : undefined),
  }),
  withoutSandbox: {
    options: ["-c", "sandbox_mode=danger-full-access"],
    variables: { INITIAL_AGENT_MODE: "agent-full-access" },
  },
};

const gemini: KnownAgent = {
  name: "gemini",
  title: "Gemini CLI",
  acp: ["gemini", "--acp"],
  npmPackage: "@google/gemini-cli",
  signIn: "Run `gemini` outside proffer and sign in, or set GEMINI_API_KEY.",
  variables: /^(GEMINI_|GOOGLE_API_KEY$)/,
  modelHosts: ["cloudcode-pa.googleapis.com", "generativelanguage.googleapis.com"],
  baseUrls: ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"],
  otherHosts: ["oauth2.googleapis.com"],
  litter: [],
  store: {
    folder: (home, env) => join(env.GEMINI_CLI_HOME || home, ".gemini"),
    variable: "GEMINI_CLI_HOME",
    subfolder: ".gemini",
    logIn: ["oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json"],
    linked: ["agents", "commands", "extensions", "hooks", "policies", "skills"],
    conversations: /^(tmp|history|projects\.json)$/,
  },
  environment: () => ({ GEMINI_FORCE_FILE_STORAGE: "true" }),
  withoutSandbox: { variables: { GEMINI_SANDBOX: "false" } },
};

const opencode: KnownAgent = {
  name: "opencode",
  title: "opencode",
  acp: ["opencode", "acp"],
  npmPackage: "opencode-ai",
  signIn: "Run `opencode auth login` outside proffer.",
  variables: /^(OPENCODE_|(ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI)_API_KEY$)/,
  // It has no one provider, so the user names the host of theirs.
  modelHosts: ["opencode.ai"],
  baseUrls: [],
  otherHosts: [],
  litter: [],
  // Its settings are in ~/.config, where the run's private HOME shows them.
  store: {
    folder: (home, env) => join(env.XDG_DATA_HOME || join(home, ".local/share"), "opencode"),
    variable: "XDG_DATA_HOME",
    subfolder: "opencode",
    sharedDefault: ".local/share",
    logIn: ["auth.json", "mcp-auth.json"],
    linked: [],
    conversations: /^(storage|opencode.*\.db(-wal|-shm)?)$/,
    isTiedToFolder: true,
  },
  environment: () => ({ OPENCODE_DISABLE_AUTOUPDATE: "1" }),
  quiet: { OPENCODE_DISABLE_MODELS_FETCH: "1" },
};

export const knownAgents: readonly KnownAgent[] = [claude, codex, gemini, opencode];
