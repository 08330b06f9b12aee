/**
 * Gives another agent its log-in and the user's settings in a private folder, which no other run can read. The user's
 * own folder stays as closed to the run as to any other, and only a refreshed log-in is copied back to it.
 */

import { existsSync, mkdirSync, symlinkSync, unwatchFile, watchFile } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { messageOf, ProfferError } from "../base/errors.ts";
import { entriesIn, existing, namesIn, removeTree } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { Lock } from "../base/lock.ts";
import type { Env } from "../base/programs.ts";
import { agentStoresFolder } from "../sandbox/hidden.ts";
import type { Policy } from "../sandbox/policy.ts";
import type { Confinement } from "../sandbox/spawn.ts";
import { type OtherAgent, ownArgumentsAt } from "./agent.ts";
import { type KnownAgent, knownAgents } from "./catalogue.ts";
import { LogIn } from "./log-in.ts";
import { clearStore, fillStore, forgetIfMoved, linkEntries } from "./store-folder.ts";

export interface StoreOptions<Confined> {
  /** The run's own confinement, from which the agent's is made. */
  confinement: Confined;
  /** The user's environment and home folder, and the real path of proffer's data folder. */
  env: Env;
  home: string;
  data: string;
  /** The session's id, or else the run's. A later run with the same one finds the agent's conversations again. */
  id: string;
  keepsSessions: boolean;
  /** The folder that it is to work in, if it may be asked to continue a conversation there. */
  root?: string;
  notify(message: string): void;
}

export interface AgentStore<Confined = Confinement> {
  /** What to start the agent with. */
  command: string[];
  confinement: Confined;
  /** Copies a refreshed log-in back now. That also happens by itself, a moment after each refresh. */
  keep(): void;
  /** Call it once the agent's processes have ended. */
  close(): void;
}

type Unlocked = Omit<Confinement, "lockFd">;

const watchIntervalMs = 50;

/** A run can write to these two, but not to the folder that holds them, so it cannot replace one with a link. */
const filesIn = (store: string): string => join(store, "files");
const aboveIn = (store: string): string => join(store, "above");

/** The `namespace` tier has a /tmp of its own, so an agent that is installed there has to be brought along. */
function withInstallation<Confined extends Unlocked>(confinement: Confined, command: readonly string[]): Confined {
  const { policy } = confinement;
  const paths = command.filter((word) => word.startsWith("/tmp/"));
  const folders = [...paths, ...existing(command.filter((word) => word.startsWith("/")))].map(
    (path) => /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path,
  );
  const view = policy.view && { ...policy.view, kept: [...policy.view.kept, ...existing(folders)] };
  return { ...confinement, policy: { ...policy, view } };
}

/** Lets the run into folders that lie in a hidden one. `folders` are by name, and so are their paths in the run. */
function admit<Name extends string>(
  { tier, policy }: Unlocked,
  folders: Record<Name, string>,
  data: string,
): { seen: Record<Name, string>; policy: Policy } {
  const all = Object.entries<string>(folders);
  if (tier.name !== "namespace" || !policy.view)
    return { seen: folders, policy: { ...policy, writable: [...policy.writable, ...all.map(([, path]) => path)] } };
  // An empty folder is mounted over the hidden one, so these appear beside it.
  const placeOf = (name: string): string => join(data, "agent-store", name);
  const mounts = all.map(([name, source]) => ({ kind: "bind" as const, source, target: placeOf(name) }));
  for (const { target } of mounts) mkdirSync(target, { recursive: true });
  const view = { ...policy.view, mounts: [...policy.view.mounts, ...mounts] };
  return {
    seen: Object.fromEntries(all.map(([name]) => [name, placeOf(name)])) as Record<Name, string>,
    policy: { ...policy, writable: [...policy.writable, ...mounts.map(({ target }) => target)], view },
  };
}

/** Fills the store, points the agent at it, and gives the agent back its own keys. */
function confine<Confined extends Unlocked>(
  known: KnownAgent,
  store: string,
  logIn: LogIn,
  { confinement, env, home, data }: StoreOptions<Confined>,
): Confined {
  const { variable, subfolder, sharedDefault, logInVariable } = known.store;
  const folders = { files: filesIn(store), above: aboveIn(store), "log-in": logIn.copies };
  const { seen, policy } = admit(confinement, folders, data);
  fillStore(folders.files, known.store, home, env);
  if (subfolder) symlinkSync(seen.files, join(folders.above, subfolder));
  if (sharedDefault) {
    const inRun = confinement.env[variable] || join(confinement.env.HOME ?? home, sharedDefault);
    linkEntries(dirname(known.store.folder(home, env)), folders.above, (name) => name !== subfolder, inRun);
  }
  // A version that is older than the variable looks in the store.
  for (const name of logInVariable ? known.store.logIn : [])
    symlinkSync(join(seen["log-in"], name), join(folders.files, name));

  const own = (confinement.emptied ?? []).filter((name) => known.variables.test(name));
  const withKeys = { ...confinement.env, ...Object.fromEntries(own.map((name) => [name, env[name]])) };
  const variables = {
    ...withKeys,
    ...known.environment(withKeys),
    ...(confinement.tier.name !== "off" && known.withoutSandbox?.variables),
    ...(policy.network && known.quiet),
    [variable]: subfolder ? seen.above : seen.files,
    ...(logInVariable && { [logInVariable]: seen["log-in"] }),
  };
  return { ...confinement, policy, env: variables, emptied: confinement.emptied?.filter((one) => !own.includes(one)) };
}

function commandFor(known: KnownAgent, command: string[], { tier }: Unlocked): string[] {
  const at = ownArgumentsAt(command, known);
  return at && tier.name !== "off" ? command.toSpliced(at, 0, ...(known.withoutSandbox?.options ?? [])) : command;
}

/** Removes a store's copies of the user's settings. */
function clear(store: string): void {
  const known = knownAgents.find(({ name }) => basename(store).startsWith(`${name}-`));
  if (known) clearStore(filesIn(store), known.store);
  removeTree(aboveIn(store));
}

const notKept = ({ copies }: LogIn, error: unknown): string =>
  `Your log-in and its copy in ${copies} cannot be kept the same: ${messageOf(error)}. Fix the cause, then run \`proffer workspace gc\`.`;

/** Copies back the log-ins of runs that were killed, and clears their stores. Returns what the user should be told. */
export async function recoverLogIns(data: string, env: Env): Promise<string[]> {
  const notices: string[] = [];
  for (const store of entriesIn(agentStoresFolder(data))) {
    const logIn = new LogIn(store);
    // Only a store that was opened and not closed has this folder.
    const lock = existsSync(aboveIn(store)) ? await Lock.take(store, env).catch(() => null) : undefined;
    try {
      if (lock !== null) notices.push(...logIn.leave());
      if (lock) clear(store);
    } catch (error) {
      notices.push(notKept(logIn, error));
    } finally {
      lock?.release();
    }
  }
  return notices;
}

export async function openAgentStore<Confined extends Unlocked>(
  { known, command }: OtherAgent,
  options: StoreOptions<Confined>,
): Promise<AgentStore<Confined>> {
  const { env, home, data, id, keepsSessions, root, notify } = options;
  const confinement = withInstallation(options.confinement, command);
  if (!known) return { command, confinement, keep() {}, close() {} };

  const tell = (notices: string[]): void => notices.forEach((notice) => void notify(notice));
  tell(await recoverLogIns(data, env));
  const store = join(agentStoresFolder(data), `${known.name}-${id}`);
  mkdirSync(filesIn(store), { recursive: true, mode: 0o700 });
  const lock = await Lock.take(store, env, 2000);
  if (!lock) throw new ProfferError("refused", `${known.title} still runs for this session.`, "End that run first.");

  const { logInVariable, logIn: names } = known.store;
  const users = resolve((logInVariable && env[logInVariable]) || known.store.folder(home, env));
  const shared = `log-in-${sha256(users).slice(0, 16)}`;
  const logIn = new LogIn(logInVariable ? join(agentStoresFolder(data), shared) : store);
  const watched = names.flatMap((name) => [join(users, name), join(logIn.copies, name)]);
  let failure: string | undefined;
  let isOpen = true;
  function keep(): void {
    try {
      if (isOpen) tell(logIn.lend(id, users, names));
    } catch (error) {
      if (failure !== messageOf(error)) notify(notKept(logIn, error));
      failure = messageOf(error);
    }
  }
  function close(): void {
    if (!isOpen) return;
    isOpen = false;
    for (const path of watched) unwatchFile(path, keep);
    try {
      tell(logIn.leave(id));
      clear(store);
      if (!keepsSessions) removeTree(filesIn(store));
      if (namesIn(store).length === 0) removeTree(store);
    } catch (error) {
      notify(notKept(logIn, error));
    } finally {
      lock?.release();
    }
  }

  try {
    clear(store);
    if (root && keepsSessions) forgetIfMoved(filesIn(store), known.store, join(store, "root"), root);
    mkdirSync(aboveIn(store));
    keep();
    for (const path of watched) watchFile(path, { interval: watchIntervalMs, persistent: false }, keep);
    const confined = confine(known, store, logIn, { ...options, confinement });
    return { command: commandFor(known, command, confinement), confinement: confined, keep, close };
  } catch (cause) {
    close();
    const message = `Cannot give ${known.title} its log-in and settings: ${messageOf(cause)}`;
    throw new ProfferError("failed", message, "Fix the cause, then run the command again.", { cause });
  }
}
