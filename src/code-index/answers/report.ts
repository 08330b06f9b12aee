/** The structure of an answer before it is rendered as text or JSON. */
import type { Certainty, Link } from "../graph/graph.ts";
import { qualifiedName, type SourceFile, type Sym } from "../source-file.ts";

export interface Row {
  /** Undefined for code at the top level of a file. */
  symbol: Sym | undefined;
  file: SourceFile;
  line: number;
  /** What the row shows: a line where the symbol uses something, or its name, signature, first lines or source. */
  shows: "use" | "name" | "definition" | "head" | "source";
  certainty?: Certainty;
  via?: Sym;
  /** What a test uses, when it reaches the symbol that was asked about only by way of that. */
  through?: Sym;
  /** The row's indentation level, or its distance in calls from the symbol that was asked about. */
  depth?: number;
  /** The line at which it is called, or calls the next row. */
  calledAt?: number;
  /** The line that stands for a section, in place of a signature. */
  excerpt?: number;
}

export interface Section {
  title?: string;
  rows: Row[];
  /** How many rows are shown without `--all`. */
  limit?: number;
  /** Groups the rows under their file, so that they do not repeat its path. */
  byFile?: boolean;
}

export interface QueryReport {
  sections: Section[];
  /** What to say when there are no rows. */
  empty: string;
  notes?: string[];
  /** Set when the name is unknown or ambiguous. The rows are then candidates. */
  problem?: string;
  /** For a name with a few definitions, the answer about each. There are then no sections here. */
  parts?: { subject: Sym; report: QueryReport }[];
}

export function rowOf(symbol: Sym, more: Partial<Row> = {}): Row {
  return { symbol, file: symbol.file, line: symbol.line, shows: "definition", ...more };
}

export function useRow({ reference: { from, file, line }, certainty, via }: Link): Row {
  return { symbol: from, file, line, shows: "use", certainty, via };
}

export const nameOf = (symbol: Sym | undefined): string => (symbol && qualifiedName(symbol)) || "(top level)";
