/** The verbs that the host answers itself, because they need the session. They touch no file of the worktree. */
import type { Verb } from "./verb.ts";

export type VerbSummary = Pick<Verb, "name" | "usage" | "about" | "details" | "listed">;

/** Released extensions may have verbs of these names, so an extension's verb takes the place of the built-in one. */
export const replaceableVerbs: readonly string[] = ["ask", "finish", "git", "help", "mcp", "wait", "web-search"];

/** Takes the place of the sandbox's `wait` for an agent that can delegate. */
export const waitVerb: VerbSummary = {
  name: "wait",
  usage: "wait [JOB…] [--timeout S] [--end]",
  about: "wait for subagents or a command in the background, and get the reports or new output; --end ends them",
  details:
    "Without JOB it waits for all subagents, or else for the one command. What an ended subagent has changed is merged.",
};

export const hostVerbs: readonly VerbSummary[] = [
  { name: "skill", usage: "skill NAME [FILE]", about: "a skill's instructions, or one of its files", listed: true },
  {
    name: "tasks",
    usage: "tasks ITEM…",
    about: 'set the visible plan of a long task; items start "[ ]", "[>]" or "[x]"',
  },
  { name: "ask", usage: "ask QUESTION CHOICE…", about: "let the user choose", listed: true },
  {
    name: "web-search",
    usage: "web-search QUERY",
    about: "titles, addresses and excerpts of web pages; fetch reads one",
    listed: true,
  },
  { name: "remember", usage: "remember [--user] TEXT", about: "keep a lasting fact for later sessions", listed: true },
  {
    name: "delegate",
    usage: "delegate [--chain] [--background] [--agent NAME] TASK…",
    about:
      "up to 8 subagents in parallel, each on a copy of your files and told only its TASK; their edits are merged " +
      "back. --chain: in turn, passing reports on. --background: returns at once, and reports come between your turns. " +
      "--agent explore, planner or reviewer: read-only",
  },
  {
    name: "mcp",
    usage: "mcp [SERVER [TOOL [JSON]]]",
    about: "list MCP tools; with TOOL, its input schema; with a JSON object, call it",
    listed: true,
  },
  {
    name: "finish",
    usage: "finish",
    about:
      "ends the run if this reply has your report, ends with a test, joins commands only with && and every call " +
      "passes. If not, the report is dropped and you see the results",
    listed: true,
  },
  { name: "help", usage: "help [VERB…]", about: "how to use a verb, or all of them" },
];
