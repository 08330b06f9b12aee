/** An answer before it is text or JSON. */
import type { Certainty, Link } from "../graph/graph.ts";
import { qualifiedName, type SourceFile, type Sym } from "../source-file.ts";

export interface Row {
  /** Undefined for code at the top level of a file. */
  symbol: Sym | undefined;
  file: SourceFile;
  line: number;
  /** A line at which the symbol uses something; or the symbol's name, signature, first lines or whole source. */
  shows: "use" | "name" | "definition" | "head" | "source";
  certainty?: Certainty;
  via?: Sym;
  /** How far it is indented, or how many calls away. */
  depth?: number;
  /** The line at which it is called, or calls the next row. */
  calledAt?: number;
}

export interface Section {
  title?: string;
  rows: Row[];
  /** How many rows are shown without `--all`. */
  limit?: number;
  /** Rows are grouped under their file, which they then need not name. */
  byFile?: boolean;
}

export interface QueryReport {
  sections: Section[];
  /** What to say when there are no rows. */
  empty: string;
  notes?: string[];
  /** The name did not pick one definition. The rows are then candidates. */
  problem?: string;
}

export function rowOf(symbol: Sym, more: Partial<Row> = {}): Row {
  return { symbol, file: symbol.file, line: symbol.line, shows: "definition", ...more };
}

export function useRow({ reference: { from, file, line }, certainty, via }: Link): Row {
  return { symbol: from, file, line, shows: "use", certainty, via };
}

export const nameOf = (symbol: Sym | undefined): string => (symbol ? qualifiedName(symbol) : "(top level)");
