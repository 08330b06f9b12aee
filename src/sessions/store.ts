/** Where sessions lie, and finding them. Nothing here writes, and nothing reads more of a session than its start. */

import { closeSync, openSync, readSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { bytesOf, ifPresent, namesIn } from "../base/files.ts";
import { oneLine, parseJson, someOf } from "../base/text.ts";
import { headerSchema, sessionUri } from "./records.ts";

export interface Project {
  project: string;
  commonDir: string;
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
/** A name that was given later lies beside the session, so that a listing need not search for it. */
export const titleFile = (path: string): string => path.replace(/\.jsonl$/, ".title");

function filesOf(data: string, project?: string): string[] {
  return (project === undefined ? namesIn(storeIn(data)) : [project]).flatMap((folder) =>
    namesIn(join(storeIn(data), folder)).flatMap((name) =>
      name.endsWith(".jsonl") ? join(storeIn(data), folder, name) : [],
    ),
  );
}

function describeSession(path: string): SessionInfo {
  const { size, mtime } = statSync(path);
  const start = Buffer.allocUnsafe(headBytes);
  const fd = openSync(path, "r");
  const length = readSync(fd, start);
  closeSync(fd);
  const header = headerSchema.safeParse(parseJson(start.toString("utf8", 0, length).split("\n", 1).join().trim())).data;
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

/** A namesake belongs to another repository only while that one exists: a project that was moved keeps its sessions. */
export function belongsTo({ project, common_dir }: SessionInfo, wanted: Project): boolean {
  return (
    common_dir === wanted.commonDir || (project === wanted.project && !ifPresent(() => statSync(common_dir ?? "")))
  );
}

/** The most recently used first. */
export function listSessions(data: string, of?: Project): SessionInfo[] {
  return filesOf(data, of?.project)
    .flatMap((path) => ifPresent(() => describeSession(path)) ?? [])
    .filter((info) => !of || belongsTo(info, of))
    .sort((one, other) => (one.updated + one.id < other.updated + other.id ? 1 : -1));
}

/** It passes over those that were opened and given no prompt. They are small, so no large one is read. */
export function latestSession(data: string, of: Project): SessionInfo | undefined {
  const all = listSessions(data, of);
  const isUnused = ({ bytes, path, common_dir }: SessionInfo): boolean =>
    common_dir !== null && bytes < headBytes && !bytesOf(path).includes('"type":"message"');
  return all.find((info) => !isUnused(info)) ?? all[0];
}

/** By its id, a unique prefix of that, or its URI, in any project. */
export function findSession(data: string, name: string): SessionInfo {
  const id = name.trim().replace(sessionUri(""), "");
  const all = filesOf(data);
  const exact = all.find((path) => idOf(path) === id);
  const [only, ...others] = exact ? [exact] : all.filter((path) => id !== "" && idOf(path).startsWith(id));
  if (only && others.length === 0) return describeSession(only);
  const problem = only ? `fits several sessions: ${someOf([only, ...others].map(idOf))}` : "is not a session";
  const hint = "List them with `proffer agent sessions list --all-projects`.";
  throw new ProfferError("usage", `"${oneLine(name, 80)}" ${problem}.`, hint);
}
