/** What the index process is asked, one request at a time, and what it says. */
import type { Env } from "../base/programs.ts";
import type { Progress } from "./codebase.ts";
import type { Flaw } from "./facts.ts";
import type { IndexLocation } from "./store/location.ts";

export type { Progress };

export type SymbolVerb = "search-symbols" | "read" | "who-calls" | "callees" | "find-usages" | "brief" | "impact";

export type Question =
  | { verb: SymbolVerb; name: string }
  | { verb: "outline"; path: string }
  | { verb: "path"; from: string; to: string }
  | { verb: "semantic-search"; text: string };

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
  /** Where embeddings are in use: how many definitions have one, or why the model does not work. */
  embedded?: number | string;
  peakBytes: number;
}

export interface IndexSetup {
  root: string;
  location: IndexLocation;
  /** Only a process of the user's may write the shared index. */
  writable: boolean;
  ripgrep: string;
}

export interface IndexRequests {
  ask: { with: { question: Question; format: Format }; gives: IndexAnswer };
  /** Without `semantic`, and as the first request, it keeps too little for a question to follow. */
  index: { with: { semantic: boolean }; gives: Summary };
  /** Indexes a tree of a git directory that the host owns. Unless it is `urgent`, with one parser. */
  tree: { with: { tree: string; gitDir: string; env: Env; urgent: boolean }; gives: null };
}

export type IndexRequest = { [K in keyof IndexRequests]: { type: K } & IndexRequests[K]["with"] }[keyof IndexRequests];

export type IndexMessage =
  | { type: "progress"; progress: Progress }
  | { type: "done"; result: IndexRequests[keyof IndexRequests]["gives"] }
  | { type: "failed"; message: string; hint: string };
