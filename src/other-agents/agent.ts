/** Finds the agent that the user has named. Proffer never installs one. */

import { constants, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { attempt, canAccess, withHome } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { oneLine, shellWord } from "../base/text.ts";
import { simpleCommandsIn } from "../permissions/shell-syntax.ts";
import { type KnownAgent, knownAgents } from "./catalogue.ts";

export interface OtherAgent {
  /** For messages and the proposal's trailer. It never holds an argument, which might be a secret. */
  name: string;
  command: string[];
  /** What it must reach when the network is narrowed, each as `HOST` or `HOST:PORT`. */
  hosts: string[];
  /** What to do when it says that nobody is signed in. */
  signIn: string;
  /** Files that it writes into a project for its own use, relative to the folder that it works in. */
  litter: readonly string[];
  known?: KnownAgent;
}

const choices = `Name ${knownAgents.map(({ name }) => name).join(", ")}, or the command line of a program that speaks ACP.`;

const isRelative = (program: string): boolean => program.includes("/") && !/^~?\//.test(program);

/** A relative entry of PATH would find a program that a run has written. */
function findProgram(program: string, env: Env, cwd = "/"): string | undefined {
  const folders = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  const path = withHome(program, env.HOME ?? "~");
  const places = path.includes("/") ? [resolve(cwd, path)] : folders.map((folder) => join(folder, path));
  return places.find((place) => canAccess(place, constants.X_OK) && statSync(place).isFile());
}

function hostsOf({ baseUrls, modelHosts, otherHosts }: KnownAgent, env: Env): string[] {
  const named = baseUrls.flatMap((variable) => {
    const url = attempt(() => new URL(env[variable] ?? ""));
    return url?.hostname ? `${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}` : [];
  });
  return [...(named.length > 0 ? named : modelHosts), ...otherHosts];
}

function agentOf(command: string[], known: KnownAgent | undefined, env: Env): OtherAgent {
  const name = known?.name ?? oneLine(basename(command[0] ?? ""), 100);
  if (known) return { name, command, known, hosts: hostsOf(known, env), signIn: known.signIn, litter: known.litter };
  const signIn = `Sign in to ${name} outside proffer, or name the variable with its key in the setting \`passEnv\`.`;
  return { name, command, hosts: [], signIn, litter: [] };
}

/** The word that says what a command starts: its program, or the package that a runner such as npx is given. */
function startedBy(command: readonly string[]): { at: number; name: string } {
  const program = basename(command[0] ?? "");
  const isRunner = /^(npx|bunx|pnpx)$/.test(program);
  const at = isRunner ? command.findIndex((word, index) => index > 0 && !word.startsWith("-")) : 0;
  return { at, name: isRunner ? (command[at] ?? "").replace(/(?<!^)@.*/, "") : program };
}

/** A package that only has the name of an agent's program, such as `gemini`, is somebody else's. */
function knownAs(command: readonly string[]): KnownAgent | undefined {
  const { at, name } = startedBy(command);
  return knownAgents.find((known) =>
    (at === 0 ? [known.name, known.acp[0]] : [known.npmPackage, known.ownPackage]).includes(name),
  );
}

/** Where the arguments of the agent's own program begin, if the command starts that and not an adapter. */
export function ownArgumentsAt(command: readonly string[], known: KnownAgent): number | undefined {
  const { at, name } = startedBy(command);
  return name === (at === 0 ? known.name : (known.ownPackage ?? known.npmPackage)) ? at + 1 : undefined;
}

function wordsOf(line: string): string[] {
  const [command, ...more] = attempt(() => simpleCommandsIn(line)) ?? [];
  const { words = [], reads = [], writes = [] } = command ?? {};
  if (words.length === 0) throw new ProfferError("usage", "--with names no agent.", choices);
  if (more.length + reads.length + writes.length > 0 || /^\w+=/.test(words[0] ?? "")) {
    const message = "--with takes one program with its arguments. No shell runs it.";
    throw new ProfferError("usage", message, "Put pipes, redirections and variables into a script, and name that.");
  }
  return words;
}

/**
 * `given` is the name of a known agent, or the command line of any program that speaks ACP. `again` names the same
 * agent from any other folder.
 */
export function resolveAgent(given: string, env: Env, cwd: string): OtherAgent & { again: string } {
  const named = knownAgents.find(({ name }) => name === given.trim());
  const [program = "", ...args] = named?.acp ?? wordsOf(given);
  const known = named ?? knownAs([program, ...args]);
  if (known && !named && ownArgumentsAt([program, ...args], known) && !args.some((arg) => arg.includes("acp"))) {
    const hint = `Use --with ${known.name}. Choose its model with --model, and the rest in its own settings.`;
    throw new ProfferError("usage", `That command line starts ${known.title} without ACP.`, hint);
  }
  const path = findProgram(program, env, cwd);
  if (path) {
    const again = isRelative(program) ? [path, ...args].map(shellWord).join(" ") : given;
    return { ...agentOf([path, ...args], known, env), again };
  }
  if (known?.acp[0] !== program)
    throw new ProfferError("usage", `Cannot find the agent's program ${oneLine(program, 200)}.`, choices);
  const what = program === known.name ? known.title : `The ACP adapter for ${known.title}`;
  const message = `${what} is not installed: there is no ${program} on PATH.`;
  throw new ProfferError("usage", message, `Install it with \`npm install -g ${known.npmPackage}\`.`);
}

/** The agent that a command starts, if it is a known one. A program that is not found stays as it was typed. */
export function recogniseAgent([program = "", ...args]: readonly string[], env: Env): OtherAgent | undefined {
  // A relative path means the worktree's file. A project must not get a log-in by what it calls a script.
  const known = isRelative(program) ? undefined : knownAs([program, ...args]);
  const path = program.includes("/") ? program : findProgram(program, env);
  return known && agentOf([path ?? program, ...args], known, env);
}
