/** The messages to and from the index process, which handles one request at a time. */
import type { Env } from "../base/programs.ts";
import type { Guard } from "../permissions/paths.ts";
import type { Progress } from "./codebase.ts";
import type { Flaw } from "./facts.ts";
import type { IndexLocation } from "./store/location.ts";

export type { Progress };

export type SymbolVerb = "search-symbols" | "read" | "who-calls" | "callees" | "find-usages" | "brief" | "impact";

export type Question =
  | { verb: SymbolVerb; name: string }
  | { verb: "outline"; path: string }
  | { verb: "path"; from: string; to: string }
  /** `within` is a folder or a file, relative to the root. */
  | { verb: "semantic-search"; text: string; within?: string };

export interface Format {
  code: boolean;
  all: boolean;
  json: boolean;
  /** JSON cannot be paged, so rows are left out, and counted, until it fits. */
  maxJsonBytes?: number;
}

export interface IndexAnswer {
  text: string;
  /** Set when a name is unknown or ambiguous. */
  failed?: boolean;
}

export interface Summary {
  files: number;
  definitions: number;
  /** The files, and their bytes, that were not in the index before. */
  parsed: { files: number; bytes: number };
  languages: Record<string, number>;
  flaws: Partial<Record<Flaw, number>>;
  /** If embeddings are in use, the number of definitions that have one, or the reason why the model does not work. */
  embedded?: number | string;
  peakBytes: number;
}

export interface IndexSetup {
  root: string;
  location: IndexLocation;
  /** Only the user's own processes may write the shared index. The agent's tools may not. */
  writable: boolean;
  ripgrep: string;
}

export interface IndexRequests {
  /** The index leaves out the files that the first request's `guard` covers. */
  ask: { with: { question: Question; format: Format; guard?: Guard }; gives: IndexAnswer };
  /** If this is the first request and `semantic` is off, only record headers are kept, so no question may follow. */
  index: { with: { semantic: boolean }; gives: Summary };
  /** Indexes a tree of a git directory that the host owns. It uses only one parser thread unless `urgent` is set. */
  tree: { with: { tree: string; gitDir: string; env: Env; urgent: boolean }; gives: null };
}

export type IndexRequest = { [K in keyof IndexRequests]: { type: K } & IndexRequests[K]["with"] }[keyof IndexRequests];

export type IndexMessage =
  | { type: "progress"; progress: Progress }
  | { type: "done"; result: IndexRequests[keyof IndexRequests]["gives"] }
  | { type: "failed"; message: string; hint: string };
