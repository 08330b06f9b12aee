import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { ifPresent, writeAtomically } from "../base/files.ts";
import type { GitPath } from "../git/paths.ts";
import type { Slot } from "./slot.ts";

const gitPath = z.custom<GitPath>((path) => typeof path === "string");

const submodule = z.object({
  /** From the top of the checkout, also for one that lies in another. */
  path: gitPath,
  commonDir: z.string(),
  partialClone: z.boolean(),
  pinned: z.string(),
  commit: z.string(),
  tree: z.string(),
});

const baseline = z.object({
  pinned: z.string().nullable(),
  commit: z.string(),
  tree: z.string(),
  /** It has no gitlinks: the files of submodules are in it like any others. */
  rawTree: z.string(),
  submodules: z.array(submodule).default([]),
  /** Submodules that the user has not checked out. */
  emptySubmodules: z.array(gitPath).default([]),
});

const standing = z.object({
  /** The subject and the body. */
  description: z.string(),
  /** The values of the trailers `Proffer-Model` and `Proffer-Verify`. */
  model: z.string().optional(),
  verify: z.string().optional(),
  /** Whether the verification ran on other files, because the user's edits were merged in since. */
  verifyIsStale: z.boolean().optional(),
  /** Of the changes that the message describes. */
  digest: z.string(),
});

const schema = z.object({
  version: z.literal(1),
  runId: z.string(),
  sessionId: z.string(),
  model: z.string(),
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
  /** The message that the proposal has so far. */
  standing: standing.optional(),
  /** Set once the worktree's changes are saved, or there were none. */
  delivered: z.boolean(),
  /** When the run ended and left its worktree behind on purpose, in epoch milliseconds. */
  keptAt: z.number().nullable(),
});

/** All that another process needs to turn a dead run's worktree into a proposal. */
export type RunRecord = z.infer<typeof schema>;
export type Standing = z.infer<typeof standing>;
export type Baseline = z.infer<typeof baseline>;
export type Submodule = z.infer<typeof submodule>;

export function writeRecord(slot: Slot, record: RunRecord): void {
  writeAtomically(slot.path("run.json"), JSON.stringify(record));
}

export function readRecord(folder: string): RunRecord | undefined {
  const text = ifPresent(() => readFileSync(join(folder, "run.json"), "utf8"));
  if (text === undefined) return undefined;
  const parsed = schema.safeParse(JSON.parse(text));
  if (!parsed.success) throw new Error("its run.json is damaged, or was written by a newer proffer");
  return parsed.data;
}
