/** Every setting, once. Flags, variables, the settings file, `--help` and the reference page all follow from this. */
import * as z from "zod";
import { logLevels } from "../base/log.ts";
import { thinkingLevels } from "../model/gateway.ts";
import { apis } from "../model/profiles.ts";
import { tierNames } from "../sandbox/tiers.ts";
import {
  choice,
  hosts,
  keys,
  mcpServers,
  number,
  permissions,
  providers,
  type Setting,
  services,
  toggle,
  url,
  webSearch,
  word,
  words,
} from "./kinds.ts";

export const mostAttempts = 16;

export const settingsTable = {
  model: { ...word, flag: "M", variable: "PROFFER_MODEL", about: "the model, sent to the gateway unchanged" },
  with: {
    ...word,
    flag: "AGENT",
    about: "have another agent do the work: claude, codex, gemini, opencode or a command that speaks ACP",
  },
  endpoint: { ...url, flag: "URL", variable: "PROFFER_ENDPOINT", about: "the gateway (http://127.0.0.1:8317)" },
  api: {
    ...choice(apis),
    flag: "API",
    variable: "PROFFER_API",
    about: "wire format: anthropic (default), openai or responses",
  },
  provider: {
    ...word,
    flag: "NAME",
    variable: "PROFFER_PROVIDER",
    about: "a built-in provider, or an entry of `providers`",
  },
  fallback: { ...words, flag: "A,B", about: "providers or models to move to when one is exhausted" },
  providers: { ...providers, about: "named gateways" },
  thinking: { ...choice(thinkingLevels), flag: "LEVEL", about: `${thinkingLevels.join(", ")}; unset sends nothing` },
  contextWindow: {
    ...number(1000),
    flag: "N",
    variable: "PROFFER_CONTEXT_WINDOW",
    about: "in tokens; else the gateway's figure, else 128,000",
  },
  maxOutputTokens: { ...number(1), about: "the longest reply to ask the Messages API for (32,000)" },
  maxRetries: { ...number(0), variable: "PROFFER_MAX_RETRIES", about: "further tries of a failed request (6)" },
  stallTimeoutSecs: {
    ...number(1),
    flag: "N",
    variable: "PROFFER_STALL_TIMEOUT_SECS",
    about: "retry a request that yields nothing for this long (300)",
  },
  maxTurns: { ...number(1), flag: "N", about: "N action turns, then one turn to report" },
  maxTokens: { ...number(1), flag: "N", about: "the same, once the run has used N tokens" },
  maxCost: {
    schema: z.number().positive(),
    expects: "an amount of US dollars above 0, such as 2.50",
    fromText: (text) => (/^\s*\$?(\d+\.?\d*|\.\d+)\s*$/.test(text) ? Number(text.replace("$", "")) : text),
    flag: "USD",
    about: "the same, once the run has cost this many US dollars",
  },
  deadlineSecs: {
    ...number(1),
    flag: "N",
    variable: "PROFFER_DEADLINE_SECS",
    about: "stop between turns; what has started gets 30 s more",
  },
  commandTimeoutSecs: {
    ...number(1),
    flag: "N",
    about: "move a command that has no time limit to the background after this long (600)",
  },
  systemPrompt: { ...word, flag: "T", about: "replace the prompt, all but its list of verbs" },
  appendSystemPrompt: { ...word, flag: "T", about: "add this to the prompt" },
  noOrientation: { ...toggle, flag: "", about: "do not describe the repository in the first message" },
  noOtherAgents: { ...toggle, flag: "", about: "do not read the files of Claude Code and Codex" },
  verbs: { ...words, flag: "A,B", about: "give the model and its subagents only these verbs" },
  extension: {
    ...words,
    expects: "a list of files",
    fromText: (text) => [text],
    flag: "FILE",
    short: "e",
    repeats: true,
    about: "also load this extension; may be repeated, and counts only as a flag",
  },
  noExtensions: { ...toggle, flag: "", about: "load no extensions but those of -e" },
  webSearch: { ...webSearch, about: "the service behind `web-search`: SearXNG or Brave" },
  memory: { ...toggle, about: "true allows `remember` in headless runs too; false turns notes off" },
  verify: { ...word, flag: "CMD", about: "run CMD when the model is done; a failure goes back to it, 3 times at most" },
  noVerify: { ...toggle, flag: "", about: "lift the --verify command that the session or the settings have" },
  review: {
    ...toggle,
    flag: "",
    about: "have a fresh context review the proposal; its findings go back to the model once",
  },
  attempts: {
    ...number(1),
    schema: z.int().min(1).max(mostAttempts),
    expects: `a whole number from 1 to ${mostAttempts}`,
    flag: "N",
    about: "with -p: do the task N times at once and take the best",
  },
  apply: { ...toggle, flag: "", about: "apply the proposal if the run succeeds" },
  pr: { ...toggle, flag: "", about: "publish the proposal as a pull request; a draft if the run falls short" },
  diff: { ...toggle, flag: "", about: "print the patch after the stat" },
  json: { ...toggle, flag: "", about: "write events as lines of JSON" },
  base: { ...word, flag: "REV", about: "start from this commit, without uncommitted work" },
  keepWorktree: { ...toggle, flag: "", about: "keep the worktree and print where" },
  setup: { ...word, about: "a command that runs, confined, before the first turn" },
  services: { ...services, about: "servers that are kept up, confined, for commands and for --verify" },
  mcpServers: { ...mcpServers, about: "MCP servers whose tools the model can call" },
  sandbox: { ...choice(["auto", ...tierNames]), variable: "PROFFER_SANDBOX", about: "the tier; `auto` takes the best" },
  noSandbox: { ...toggle, flag: "", variable: "PROFFER_NO_SANDBOX", about: "no confinement" },
  noNetwork: { ...toggle, flag: "", about: "tools get no network" },
  allowHosts: {
    ...hosts,
    flag: "HOST[:PORT]",
    repeats: true,
    about: "close the network but for this host, `*.DOMAIN` or the package `registries`; may be repeated",
  },
  noRun: { ...toggle, flag: "", about: "no shell" },
  readOnly: { ...toggle, flag: "", about: "no shell and no edits" },
  permissions: { ...permissions, about: "rules that deny or ask about paths, commands and MCP tools" },
  approve: {
    ...choice(["edits", "commands", "all"]),
    flag: "WHAT",
    about: "ask before each of: edits, commands or all; where nobody can answer, deny",
  },
  maxMemoryMb: { ...number(1), flag: "N", about: "end the run's commands when together they use more memory" },
  maxProcesses: { ...number(1), flag: "N", about: "the same, when they run more processes at once" },
  maxDiskMb: { ...number(1), flag: "N", about: "the same, when they have added more to the disk" },
  noLend: { ...toggle, flag: "", about: "no ignored folders, such as node_modules, in the worktree" },
  skipSelfcheck: { ...toggle, flag: "", variable: "PROFFER_SKIP_SELFCHECK", about: "do not test the sandbox first" },
  passEnv: { ...words, about: "variables that commands get although they look like credentials" },
  writable: {
    ...words,
    schema: z.array(word.schema.refine((path) => /^~?\//.test(path))),
    expects: "a list of paths that start with / or ~/",
    about: "further files and folders of yours that commands may change",
  },
  noSession: { ...toggle, flag: "", about: "store no session" },
  sessionDays: { ...number(1), about: "`workspace gc` removes sessions unused for this long (never)" },
  dashboardIdleSecs: { ...number(1), about: "a session that the dashboard started ends when idle for this long (600)" },
  language: { ...word, about: "the language of the model's answers (that of the task)" },
  dataFolder: {
    ...word,
    schema: word.schema.refine((path) => /^~?\//.test(path)),
    expects: "a path that starts with / or ~/",
    about: "where sessions and worktrees are kept",
  },
  quotaMb: { ...number(1), about: "the most that pooled worktrees, caches, indexes and logs may take (10,000)" },
  worktreeBackend: {
    ...choice(["auto", "copy"]),
    about: "`auto` clones or overlays files where it can; `copy` copies",
  },
  theme: {
    ...word,
    variable: "PROFFER_THEME",
    about: "the UI's colours: auto (default), dark, light or a theme's name",
  },
  models: { ...words, about: "the models that Alt+M cycles through in the UI, as MODEL or PROVIDER:MODEL" },
  notify: {
    ...choice(["auto", "bell", "osc9", "osc777", "osc99", "off"] as const),
    variable: "PROFFER_NOTIFY",
    about: "how the UI calls you back: auto (default), bell, osc9, osc777, osc99 or off",
  },
  keys: { ...keys, about: "the UI's key bindings" },
  log: { ...choice(logLevels), variable: "PROFFER_LOG", about: "the level of the log in the data folder (silent)" },
} satisfies Record<string, Setting>;

export type SettingName = keyof typeof settingsTable;
export type Layer = { [Name in SettingName]?: z.infer<(typeof settingsTable)[Name]["schema"]> };

export const allSettings = Object.entries(settingsTable) as Array<[SettingName, Setting]>;

export const flagName = (name: string): string =>
  name === "allowHosts" ? "allow-host" : name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
