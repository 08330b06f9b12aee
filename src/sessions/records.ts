/** The format of a session: one record a line, each naming its parent. docs/reference/formats.md describes it. */
import * as z from "zod";
import { messageSchema, usageSchema } from "../model/messages.ts";

export const sessionFormat = 1;

const common = { v: z.literal(sessionFormat), id: z.string(), parent: z.string().nullable(), time: z.string() };

export const headerSchema = z.lazy(() =>
  z.object({
    ...common,
    type: z.literal("session"),
    session_id: z.string(),
    project: z.string(),
    /** Tells projects with the same name apart. */
    common_dir: z.string(),
    /** The checkout in which it was started. */
    root: z.string().optional(),
    title: z.string(),
    forked_from: z.string().nullable(),
  }),
);

/** A subagent was started, or has reported, since the record before. Its own record has the same id. */
const subagentNote = z.lazy(() =>
  z.object({
    id: z.string(),
    state: z.enum(["started", "reported"]),
    agent: z.string().optional(),
    task: z.string().optional(),
  }),
);
const subagents = z.array(subagentNote).optional();
export type SubagentNote = z.infer<typeof subagentNote>;

const entry = z.lazy(() => z.object({ mode: z.string(), oid: z.string() }).nullable());
/** In a review, the user rejected a part of the proposal `commit` by these changes, or took the last rejection back. */
const revision = z.lazy(() =>
  z.discriminatedUnion("kind", [
    z.object({
      kind: z.literal("rejected"),
      what: z.string(),
      run_id: z.string(),
      commit: z.string(),
      changes: z.array(z.object({ path: z.string(), before: entry, after: entry })),
    }),
    z.object({ kind: z.literal("restored") }),
  ]),
);
export type Revision = z.infer<typeof revision>;

const choices = () =>
  z.object({
    /** The caller's own choice of model, gateway and budget, under the names of the settings. */
    given: z.record(z.string(), z.unknown()).optional(),
    /** The endpoint of proffer's own loop without its query, or the name of an extension's provider. */
    gateway: z.string().optional(),
    /** With a given endpoint, four digits of a hash of the `PROFFER_API_KEY` that went with it. */
    key_check: z.string().optional(),
  });
export type Choices = z.infer<ReturnType<typeof choices>>;

export const recordSchema = z.lazy(() =>
  z.discriminatedUnion("type", [
    headerSchema,
    /** A new snapshot and worktree. It `carries` the unapplied changes of the run before, if there were any. */
    z.object({
      ...common,
      type: z.literal("run"),
      run_id: z.string(),
      model: z.string(),
      /** Who did the work, unless it was proffer's own loop, and the value of `--with` if that was another agent. */
      engine: z.string().optional(),
      with: z.string().optional(),
      carries: z.boolean().optional(),
      /** The checkout that it took its snapshot of. */
      root: z.string().optional(),
      /** The session's proposals that had been applied by then, oldest first. */
      applied: z.array(z.object({ run_id: z.string(), commit: z.string() })).optional(),
      /** The `--verify` command that the session was given, or null after `--no-verify`. */
      verify: z.string().nullable().optional(),
      /** The flags that limited the run, such as `--no-network`. */
      flags: z.array(z.string()).optional(),
      ...choices().shape,
      /** The issue or pull request that the session works on. */
      source: z.string().optional(),
      /** The head of that pull request, from which the session's later runs start too. */
      base: z.string().optional(),
    }),
    z.object({
      ...common,
      type: z.literal("message"),
      message: messageSchema,
      subagents,
      /** The user has picked another model, gateway or thinking level since the record before. */
      switched: choices().optional(),
    }),
    z.object({
      ...common,
      type: z.literal("context"),
      blankBefore: z.int(),
      from: z.int(),
      summary: z.string(),
      clipFirst: z.boolean().optional(),
      /** These three say what the request for the summary used. */
      model: z.string().optional(),
      usage: usageSchema.optional(),
      cost: z.number().optional(),
    }),
    /** The files after a prompt: those of the proposal `commit`, or with null those of the run's baseline. */
    z.object({
      ...common,
      type: z.literal("checkpoint"),
      run_id: z.string(),
      commit: z.string().nullable(),
      subagents,
      revision: revision.optional(),
      /** The end of what `--verify` printed, if it ran since the checkpoint before. */
      verify_output: z.string().optional(),
    }),
  ]),
);

export type SessionRecord = z.infer<typeof recordSchema>;

type WithoutCommon<T> = T extends unknown ? Omit<T, keyof typeof common> : never;
export type Entry = WithoutCommon<SessionRecord>;
export type RunStart = Extract<Entry, { type: "run" }>;

export const subagentNotesOf = (record: SessionRecord): SubagentNote[] =>
  ("subagents" in record && record.subagents) || [];

export const sessionUri = (id: string): string => `proffer://sessions/${id}`;
