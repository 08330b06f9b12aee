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
  model: {
    ...word,
    flag: "M",
    variable: "PROFFER_MODEL",
    about: "the model's name, which is sent to the gateway unchanged",
  },
  with: {
    ...word,
    flag: "AGENT",
    about: "have another agent do the work: claude, codex, gemini, opencode or a command that speaks ACP",
  },
  endpoint: {
    ...url,
    flag: "URL",
    variable: "PROFFER_ENDPOINT",
    about: "the URL of the gateway that serves the model (default: http://127.0.0.1:8317)",
  },
  api: {
    ...choice(apis),
    flag: "API",
    variable: "PROFFER_API",
    about: "the API that the gateway speaks: anthropic (default), openai or responses",
  },
  provider: {
    ...word,
    flag: "NAME",
    variable: "PROFFER_PROVIDER",
    about: "use this built-in provider, or this entry of the `providers` setting",
  },
  fallback: {
    ...words,
    flag: "A,B",
    about: "switch to these providers or models, in order, when the current one is exhausted",
  },
  providers: { ...providers, about: "your own gateways, each under a name that --provider can select" },
  thinking: {
    ...choice(thinkingLevels),
    flag: "LEVEL",
    about: `how much the model reasons: ${thinkingLevels.join(", ")} (default: left to the gateway)`,
  },
  contextWindow: {
    ...number(1000),
    flag: "N",
    variable: "PROFFER_CONTEXT_WINDOW",
    about: "the model's context window in tokens (default: what the gateway reports, or else 128,000)",
  },
  maxOutputTokens: {
    ...number(1),
    about: "the longest reply to request from Anthropic's Messages API, in tokens (default: 32,000)",
  },
  maxRetries: {
    ...number(0),
    variable: "PROFFER_MAX_RETRIES",
    about: "how many times to retry a failed request (default: 6)",
  },
  stallTimeoutSecs: {
    ...number(1),
    flag: "N",
    variable: "PROFFER_STALL_TIMEOUT_SECS",
    about: "retry a request that sends no data for this many seconds (default: 300)",
  },
  maxTurns: { ...number(1), flag: "N", about: "stop after N turns; the model gets one more turn to write its report" },
  maxTokens: {
    ...number(1),
    flag: "N",
    about: "stop once the run has used N tokens; the model gets one more turn to write its report",
  },
  maxCost: {
    schema: z.number().positive(),
    expects: "an amount of US dollars above 0, such as 2.50",
    fromText: (text) => (/^\s*\$?(\d+\.?\d*|\.\d+)\s*$/.test(text) ? Number(text.replace("$", "")) : text),
    flag: "USD",
    about: "stop once the run has cost this many US dollars; the model gets one more turn to write its report",
  },
  deadlineSecs: {
    ...number(1),
    flag: "N",
    variable: "PROFFER_DEADLINE_SECS",
    about: "stop after this many seconds; a request or command in progress gets 30 more seconds",
  },
  commandTimeoutSecs: {
    ...number(1),
    flag: "N",
    about: "move a command without its own timeout to the background after this many seconds (default: 600)",
  },
  systemPrompt: { ...word, flag: "T", about: "replace the system prompt, except for its list of verbs" },
  appendSystemPrompt: { ...word, flag: "T", about: "append this text to the system prompt" },
  noOrientation: { ...toggle, flag: "", about: "do not describe the repository in the first message" },
  noOtherAgents: { ...toggle, flag: "", about: "ignore the instructions and configuration of Claude Code and Codex" },
  verbs: {
    ...words,
    flag: "A,B",
    about: "give the model and its subagents only these verbs (tool operations, such as read or search)",
  },
  extension: {
    ...words,
    expects: "a list of files",
    fromText: (text) => [text],
    flag: "FILE",
    short: "e",
    repeats: true,
    about: "also load this extension; may be repeated, and cannot be set in a settings file",
  },
  noExtensions: { ...toggle, flag: "", about: "load only the extensions that -e names" },
  webSearch: { ...webSearch, about: "the search service that `web-search` uses: SearXNG or Brave" },
  memory: {
    ...toggle,
    about: "true lets the model save notes with `remember` in headless runs too; false disables notes",
  },
  verify: {
    ...word,
    flag: "CMD",
    about: "run CMD when the model is done; if it fails, send the output back to the model, up to 3 times",
  },
  noVerify: { ...toggle, flag: "", about: "do not run the --verify command stored in the session or the settings" },
  review: {
    ...toggle,
    flag: "",
    about: "review the proposal in a fresh context, and send the findings back to the model once",
  },
  attempts: {
    ...number(1),
    schema: z.int().min(1).max(mostAttempts),
    expects: `a whole number from 1 to ${mostAttempts}`,
    flag: "N",
    about: "with -p: run the task N times in parallel and keep the best result",
  },
  apply: { ...toggle, flag: "", about: "apply the proposal if the run succeeds" },
  pr: {
    ...toggle,
    flag: "",
    about: "publish the proposal as a pull request, which is a draft if the run does not fully succeed",
  },
  diff: { ...toggle, flag: "", about: "print the patch after the summary of changed files" },
  json: { ...toggle, flag: "", about: "write events as lines of JSON" },
  base: { ...word, flag: "REV", about: "start from this commit, without uncommitted work" },
  keepWorktree: { ...toggle, flag: "", about: "keep the worktree after the run and print its path" },
  setup: { ...word, about: "a command to run in the sandbox before the first turn" },
  services: { ...services, about: "servers to keep running in the sandbox, for the model's commands and for --verify" },
  mcpServers: { ...mcpServers, about: "MCP servers whose tools the model can call" },
  sandbox: {
    ...choice(["auto", ...tierNames]),
    variable: "PROFFER_SANDBOX",
    about: "the sandbox tier to use; `auto` selects the best one available",
  },
  noSandbox: { ...toggle, flag: "", variable: "PROFFER_NO_SANDBOX", about: "run without the sandbox" },
  noNetwork: { ...toggle, flag: "", about: "block network access for tools and commands" },
  allowHosts: {
    ...hosts,
    flag: "HOST[:PORT]",
    repeats: true,
    about:
      "block network access except to this host, `*.DOMAIN`, or `registries` (the package registries); may be repeated",
  },
  noRun: { ...toggle, flag: "", about: "do not let the model run shell commands" },
  readOnly: { ...toggle, flag: "", about: "do not let the model run shell commands or edit files" },
  permissions: { ...permissions, about: "rules that deny or ask about paths, commands and MCP tools" },
  approve: {
    ...choice(["edits", "commands", "all"]),
    flag: "WHAT",
    about: "ask before `edits`, `commands` or `all` calls; if nobody can answer, the call is denied",
  },
  maxMemoryMb: {
    ...number(1),
    flag: "N",
    about: "kill the run's commands when together they use more than N MB of memory",
  },
  maxProcesses: {
    ...number(1),
    flag: "N",
    about: "kill the run's commands when together they have more than N processes",
  },
  maxDiskMb: {
    ...number(1),
    flag: "N",
    about: "kill the run's commands when together they have added more than N MB to the disk",
  },
  noLend: {
    ...toggle,
    flag: "",
    about: "do not make ignored folders, such as node_modules, available in the worktree",
  },
  skipSelfcheck: {
    ...toggle,
    flag: "",
    variable: "PROFFER_SKIP_SELFCHECK",
    about: "do not test the sandbox at the start of the run",
  },
  passEnv: { ...words, about: "environment variables to pass to commands even though they look like credentials" },
  writable: {
    ...words,
    schema: z.array(word.schema.refine((path) => /^~?\//.test(path))),
    expects: "a list of paths that start with / or ~/",
    about: "extra files and folders outside the worktree that commands may change",
  },
  noSession: { ...toggle, flag: "", about: "do not store the session" },
  sessionDays: {
    ...number(1),
    about: "`workspace gc` removes sessions that have been unused for this many days (default: never)",
  },
  dashboardIdleSecs: {
    ...number(1),
    about: "end a session that the dashboard started after this many idle seconds (default: 600)",
  },
  language: { ...word, about: "the language of the model's answers (default: the language of the task)" },
  dataFolder: {
    ...word,
    schema: word.schema.refine((path) => /^~?\//.test(path)),
    expects: "a path that starts with / or ~/",
    about: "where sessions and worktrees are kept",
  },
  quotaMb: {
    ...number(1),
    about: "the disk space in MB that pooled worktrees, caches, indexes and logs may use (default: 10,000)",
  },
  worktreeBackend: {
    ...choice(["auto", "copy"]),
    about: "`auto` uses file clones or an overlay where it can; `copy` always copies files",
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
    about: "how the UI notifies you: auto (default), bell, osc9, osc777, osc99 or off",
  },
  keys: { ...keys, about: "the UI's key bindings" },
  log: {
    ...choice(logLevels),
    variable: "PROFFER_LOG",
    about: "the level of the log in the data folder (default: silent)",
  },
} satisfies Record<string, Setting>;

export type SettingName = keyof typeof settingsTable;
export type Layer = { [Name in SettingName]?: z.infer<(typeof settingsTable)[Name]["schema"]> };

export const allSettings = Object.entries(settingsTable) as Array<[SettingName, Setting]>;

export const flagName = (name: string): string =>
  name === "allowHosts" ? "allow-host" : name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
