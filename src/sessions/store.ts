/** Finds and lists stored sessions. Nothing here writes, and nothing parses a session's messages. */

import { closeSync, existsSync, openSync, readSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type * as z from "zod";
import { ProfferError } from "../base/errors.ts";
import { bytesOf, entryAt, ifPresent, namesIn } from "../base/files.ts";
import { parentRunOf, timeOfId } from "../base/ids.ts";
import { oneLine, parseJson, someOf } from "../base/text.ts";
import type { Version } from "../proposal/ledger.ts";
import { headerSchema, sessionUri } from "./records.ts";
import { type RunMention, runMentions } from "./runs.ts";

export interface Project {
  project: string;
  commonDir: string;
  /** The real path of the checkout that the user is in. */
  root?: string;
}

export interface SessionInfo {
  id: string;
  uri: string;
  project: string;
  title: string;
  updated: string;
  bytes: number;
  path: string;
  /** Null when the first record cannot be read. */
  common_dir: string | null;
  forked_from: string | null;
}

const headBytes = 8192;

export const storeIn = (data: string): string => join(data, "agent-sessions");
const idOf = (path: string): string => basename(path, ".jsonl");

export const sessionFile = (data: string, project: string, id: string): string =>
  join(storeIn(data), project, `${id}.jsonl`);
/** A title that was given later is in a file beside the session, so that a listing need not search for it. */
export const titleFile = (path: string): string => path.replace(/\.jsonl$/, ".title");

export const subagentsFolder = (path: string): string => path.replace(/\.jsonl$/, ".subagents");

function filesOf(data: string, project?: string): string[] {
  return (project === undefined ? namesIn(storeIn(data)) : [project]).flatMap((folder) =>
    namesIn(join(storeIn(data), folder)).flatMap((name) =>
      name.endsWith(".jsonl") ? join(storeIn(data), folder, name) : [],
    ),
  );
}

function headerOf(path: string): z.infer<typeof headerSchema> | undefined {
  const start = Buffer.allocUnsafe(headBytes);
  const fd = openSync(path, "r");
  const length = readSync(fd, start);
  closeSync(fd);
  return headerSchema.safeParse(parseJson(start.toString("utf8", 0, length).split("\n", 1).join().trim())).data;
}

function describeSession(path: string): SessionInfo {
  const { size, mtime } = statSync(path);
  const header = headerOf(path);
  return {
    id: idOf(path),
    uri: sessionUri(idOf(path)),
    project: basename(dirname(path)),
    title: oneLine(bytesOf(titleFile(path)).toString() || (header?.title ?? "(damaged)")),
    updated: mtime.toISOString(),
    bytes: size,
    path,
    common_dir: header?.common_dir ?? null,
    forked_from: header?.forked_from ?? null,
  };
}

/** Matches by repository, or by name if the session's repository is gone, so a moved project keeps its sessions. */
export function belongsTo({ project, common_dir }: SessionInfo, wanted: Project): boolean {
  return (
    common_dir === wanted.commonDir || (project === wanted.project && !ifPresent(() => statSync(common_dir ?? "")))
  );
}

/** Lists sessions, the most recently used first. */
export function listSessions(data: string, of?: Project): SessionInfo[] {
  return filesOf(data, of?.project)
    .flatMap((path) => ifPresent(() => describeSession(path)) ?? [])
    .filter((info) => !of || belongsTo(info, of))
    .sort((one, other) => (one.updated + one.id < other.updated + other.id ? 1 : -1));
}

/** A fork starts with copies of the original's records. They keep their times, so they are older than its header. */
function copiedBefore(path: string): string {
  const header = ifPresent(() => headerOf(path));
  return header?.forked_from ? header.time : "";
}

/** Yields the records that name one of the session's own runs, the latest first. */
function* ownRuns(path: string): Generator<RunMention> {
  const since = copiedBefore(path);
  for (const mention of runMentions(path)) {
    if (mention.time < since) return;
    yield mention;
  }
}

/** Returns the id of the session's latest run, or null if it has had none. */
export function latestRunOf({ path }: SessionInfo): string | null {
  const [latest] = ownRuns(path);
  return latest?.run_id ?? null;
}

/** Whether this is the whole id of one of the session's own runs. */
export function hasRun({ path }: SessionInfo, runId: string): boolean {
  return [...ownRuns(path)].some(({ run_id }) => run_id === runId);
}

/** Returns the runs that a session copied when it was forked. There are none if it is no fork, or is not stored. */
export function inheritedRuns(data: string, project: string, id: string): Set<string> {
  const path = sessionFile(data, project, id);
  const since = /^\w+$/.test(id) && copiedBefore(path);
  return new Set(since ? [...runMentions(path)].flatMap(({ time, run_id }) => (time < since ? run_id : [])) : []);
}

/**
 * Whether a session is a fork that may lack some of the proposal `commit` of another session's run. That is so if the
 * fork has gone back to an earlier prompt, or if that run saved again after the fork was made.
 */
export function forkLacks(data: string, project: string, id: string, { runId, commit }: Version): boolean {
  const path = sessionFile(data, project, id);
  const since = /^\w+$/.test(id) && copiedBefore(path);
  const mentions = since ? [...runMentions(path)] : [];
  // A rewind repeats the record of its run.
  const ownStarts = mentions.flatMap(({ type, time, run_id }) =>
    type === "run" && since && time >= since ? run_id : [],
  );
  const saves = mentions.filter(({ type, run_id }) => type === "checkpoint" && run_id === runId);
  return (
    new Set(ownStarts).size < ownStarts.length || (saves.length > 0 && !saves.some((save) => save.commit === commit))
  );
}

/** Returns the checkout of the session's latest run. Version 0.1 recorded none. */
export function checkoutOf({ path }: SessionInfo): string | undefined {
  for (const mention of ownRuns(path)) if (mention.type === "run") return mention.root;
  return ifPresent(() => headerOf(path))?.root;
}

/** Returns the session's checkout if that is known not to be `root`. */
function otherCheckoutOf(info: SessionInfo, { root, commonDir }: Project): string | undefined {
  if (root === undefined) return undefined;
  const recorded = checkoutOf(info);
  // When the whole project has been moved, its old path is not another checkout.
  const moved = info.common_dir !== commonDir && !existsSync(recorded ?? "");
  return recorded === root || moved ? undefined : recorded;
}

/**
 * Finds the session for `--continue`: the latest of this checkout, or else the latest of another, which `otherCheckout`
 * then names. It skips sessions that were opened and given no prompt.
 */
export function latestSession(data: string, of: Project): (SessionInfo & { otherCheckout?: string }) | undefined {
  const all = listSessions(data, of);
  const isUnused = ({ bytes, path, common_dir }: SessionInfo): boolean =>
    common_dir !== null && bytes < headBytes && !bytesOf(path).includes('"type":"message"');
  const own = all.find((info) => !isUnused(info) && !otherCheckoutOf(info, of));
  if (own) return own;
  const latest = all.find((info) => !isUnused(info)) ?? all[0];
  return latest && { ...latest, otherCheckout: otherCheckoutOf(latest, of) };
}

/** Returns those of `files` that have a run whose id starts with `prefix`. */
function filesWithRun(files: readonly string[], prefix: string): string[] {
  if (!/^[0-9a-z]{1,12}$/.test(prefix)) return [];
  const matches = (path: string): boolean => [...ownRuns(path)].some(({ run_id }) => run_id.startsWith(prefix));
  // An id tells when it was made, so only sessions that were in use then are read, unless a clock has been wrong.
  const [earliest, latest] = [timeOfId(prefix), timeOfId(prefix.padEnd(8, "z"))];
  const wasInUse = (path: string): boolean =>
    timeOfId(idOf(path)) <= latest && (entryAt(path)?.mtimeMs ?? 0) >= earliest;
  const found = files.filter(wasInUse).filter(matches);
  return found.length > 0 ? found : files.filter(matches);
}

/**
 * Finds a session in any project by its id or URI, by the id of one of its runs, or by a unique prefix of either.
 * A prefix is tried on the ids of sessions first.
 */
export function findSession(data: string, name: string): SessionInfo {
  const id = name.trim().replace(sessionUri(""), "");
  const all = filesOf(data);
  const exact = all.find((path) => idOf(path) === id);
  const named = exact ? [exact] : all.filter((path) => id !== "" && idOf(path).startsWith(id));
  const [only, ...others] = named.length > 0 ? named : filesWithRun(all, parentRunOf(id) ?? id);
  if (only && others.length === 0) return describeSession(only);
  const problem = only ? `fits several sessions: ${someOf([only, ...others].map(idOf))}` : "is not a session";
  const hint = "List them with `proffer sessions list --all-projects`.";
  throw new ProfferError("usage", `"${oneLine(name, 80)}" ${problem}.`, hint);
}

/** As `findSession`, but a subagent's id gives its own record, where it has one. That is only for reading. */
export function findRecord(data: string, name: string): SessionInfo & { parent_session?: string } {
  const session = findSession(data, name);
  const id = name.trim().replace(sessionUri(""), "");
  const folder = subagentsFolder(session.path);
  const [only, ...others] = parentRunOf(id) ? namesIn(folder).filter((file) => file.startsWith(id)) : [];
  if (!only) return session;
  if (others.length > 0) {
    const message = `"${oneLine(name, 80)}" fits several subagents: ${someOf([only, ...others].map(idOf))}.`;
    throw new ProfferError("usage", message, "Give the whole id.");
  }
  return { ...describeSession(join(folder, only)), project: session.project, parent_session: session.id };
}
