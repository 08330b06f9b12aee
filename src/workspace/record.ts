import { statSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { bytesOf, entryAt, writeAtomically } from "../base/files.ts";
import { parseJson } from "../base/text.ts";
import { type GitPath, splitRecords } from "../git/paths.ts";
import type { Slot } from "./slot.ts";

const gitPath = z.custom<GitPath>((path) => typeof path === "string");

const submodule = z.lazy(() =>
  z.object({
    /** From the top of the checkout, also for one that lies in another. */
    path: gitPath,
    commonDir: z.string(),
    partialClone: z.boolean(),
    pinned: z.string(),
    commit: z.string(),
    tree: z.string(),
  }),
);

const baseline = z.lazy(() =>
  z.object({
    pinned: z.string().nullable(),
    commit: z.string(),
    tree: z.string(),
    /** It has no gitlinks: the files of submodules are in it like any others. */
    rawTree: z.string(),
    submodules: z.array(submodule).default([]),
    /** Submodules that the user has not checked out. */
    emptySubmodules: z.array(gitPath).default([]),
  }),
);

const standing = z.lazy(() =>
  z.object({
    /** The subject and the body. */
    description: z.string(),
    /** The values of the trailers `Proffer-Model`, `Proffer-Engine` and `Proffer-Verify`. */
    model: z.string().optional(),
    engine: z.string().optional(),
    verify: z.string().optional(),
    /** The value of `Proffer-History`, which says that the agent merged commits of the user's into its files. */
    history: z.string().optional(),
    /** Whether the verification ran on other files, because the user's edits were merged in since. */
    verifyIsStale: z.boolean().optional(),
    /** Whether the next report replaces it even if no file changes, as after `resolve` has merged the changes anew. */
    provisional: z.boolean().optional(),
    /** Of the changes that the message describes. */
    digest: z.string(),
  }),
);

const schema = z.lazy(() =>
  z.object({
    version: z.literal(1),
    runId: z.string(),
    sessionId: z.string(),
    model: z.string(),
    /** Who does the work, unless it is proffer's own loop. */
    engine: z.string().optional(),
    /** The start of the task, for a proposal that has no answer to take its subject from. */
    task: z.string(),
    project: z.string(),
    root: z.string(),
    commonDir: z.string(),
    objectFormat: z.enum(["sha1", "sha256"]),
    partialClone: z.boolean(),
    /** Null until the worktree is whole; before that, no tool has run and there is nothing to rescue. */
    baseline: baseline.nullable(),
    /** The first of the earlier runs whose unapplied changes this one was given. */
    carries: z.string().optional(),
    /** The run of the first attempt at the same task, if this is another. */
    rival: z.string().optional(),
    /** The value of the trailer `Proffer-Source`. */
    source: z.string().optional(),
    /** The message that the proposal has so far. */
    standing: standing.optional(),
    /** Set once the worktree's changes are saved, or there were none. */
    delivered: z.boolean(),
    /** When the run ended and left its worktree behind on purpose, in epoch milliseconds. */
    keptAt: z.number().nullable(),
    /** Version 0.1 wrote none of the fields below. This is the inode of `commonDir`, which a rename keeps. */
    repositoryInode: z.number().optional(),
    /** When the baseline's files were all written, by the file system's clock. */
    filledAt: z.number().optional(),
    /** The slot's exclude files also list these paths, but they are not synced. */
    excluded: z.array(gitPath).optional(),
    /** A copy of the slot's list of hidden paths, for the same reason. */
    hidden: z.array(gitPath).optional(),
    /** A copy of the slot's note of the denied paths. */
    denied: z.string().optional(),
    /** What a rescue could not vouch for. */
    doubts: z.array(z.string()).optional(),
    /** Set when the worktree holds work that a rescue had to leave out, so that only the user may delete it. */
    holdsMore: z.boolean().optional(),
  }),
);

/** All that another process needs to turn a dead run's worktree into a proposal. */
export type RunRecord = z.infer<typeof schema>;
export type Standing = z.infer<typeof standing>;
export type Baseline = z.infer<typeof baseline>;
export type Submodule = z.infer<typeof submodule>;

/** The record is the only file of a slot that is synced, so it also takes the facts that a rescue relies on. */
export function writeRecord(slot: Slot, record: RunRecord): void {
  record.repositoryInode ??= statSync(record.commonDir, { throwIfNoEntry: false })?.ino;
  if (record.baseline) record.filledAt ??= entryAt(slot.path("inventory"))?.mtimeMs;
  if (slot.excluded.length > 0) record.excluded = [...new Set(slot.excluded)];
  const hidden = record.baseline ? splitRecords(bytesOf(slot.path("hidden-paths"))) : [];
  if (hidden.length > 0) record.hidden ??= hidden;
  writeAtomically(slot.path("run.json"), JSON.stringify(record));
}

/** Returns the record of the run that the folder is named after. After a power cut, it can still hold an earlier run's. */
function recordIn(folder: string, name: string): RunRecord | undefined {
  const record = schema.safeParse(parseJson(bytesOf(join(folder, name)).toString())).data;
  return record?.runId === basename(folder) ? record : undefined;
}

/** Returns undefined if the run has not begun or has ended properly, and throws if a run's record is lost. */
export function readRecord(folder: string): RunRecord | undefined {
  // A new record is synced before it is renamed, so a power cut can leave it under its temporary name.
  const record = recordIn(folder, "run.json.new") ?? recordIn(folder, "run.json");
  if (record || recordIn(folder, "ended")) return record;
  const text = bytesOf(join(folder, "run.json")).toString();
  if (/\w/.test(text) && !schema.safeParse(parseJson(text)).success) {
    throw new Error("its run.json is damaged, or was written by a newer proffer");
  }
  // The agent's `.git` is made just before its first tool runs.
  if (entryAt(join(folder, "tree", ".git", "refs", "heads", `proffer-${basename(folder)}`))) {
    throw new Error("its run.json is lost, so the agent's changes cannot be told from the files that it was given");
  }
  if (entryAt(join(folder, "run.json")) && !/\w/.test(text)) throw new Error("its run.json is empty");
  return undefined;
}
