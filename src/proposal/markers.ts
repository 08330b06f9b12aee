/** Tells a conflict's markers from lines that only look like them, such as those of a test fixture or a heading. */
import { readFileSync } from "node:fs";
import { entryAt } from "../base/files.ts";
import { type GitPath, onDisk } from "../git/paths.ts";
import { parentsOf } from "./destination.ts";

/** What follows the markers that proffer writes. They are how a later run recognises an unresolved proposal. */
export const markerLabels = ["today's files", "the proposal's baseline", "the proposal"] as const;

const maxTextBytes = 32 * 1024 * 1024;

/** The markers of one file. */
export interface Markers {
  /** The lines that open or close a conflict, or start its base. */
  lines: ReadonlySet<string>;
  /** The line between the two sides. */
  separator: string;
  /** How often that line is in the file for another reason. */
  otherSeparators: number;
}

const markerLinesIn = (text: Buffer): string[] =>
  text.toString("latin1").match(/^(?:(?:<{7,}|\|{7,}|>{7,})(?: [^\r\n]*)?|={7,})(?=\r?$)/gm) ?? [];

/** Reads a regular file that is small enough to merge. Nothing may be changing the folder meanwhile. */
export function readMergeable(root: string, path: GitPath): Buffer | undefined {
  const entry = parentsOf(root, path).blocker ? undefined : entryAt(onDisk(root, path));
  return entry?.isFile() && entry.size <= maxTextBytes ? readFileSync(onDisk(root, path)) : undefined;
}

function markersIn(text: Buffer, isMarker: (line: string) => boolean): Markers | undefined {
  const all = markerLinesIn(text);
  const found = all.filter((line) => !line.startsWith("=") && isMarker(line));
  const size = found[0]?.split(" ")[0]?.length;
  if (!size) return undefined;
  const separator = "=".repeat(size);
  const conflicts = Math.max(...["<", ">"].map((sign) => found.filter((line) => line.startsWith(sign)).length));
  const otherSeparators = Math.max(0, all.filter((line) => line === separator).length - conflicts);
  return { lines: new Set(found), separator, otherSeparators };
}

/** Finds the markers that proffer wrote. */
export function ownMarkersIn(text: Buffer): Markers | undefined {
  return markersIn(text, (line) => markerLabels.some((label) => line.slice(8) === label));
}

/** Finds the markers that git wrote when it merged `sides`. */
export function gitMarkersIn(text: Buffer, sides: readonly Buffer[]): Markers | undefined {
  const quoted = new Set(sides.flatMap(markerLinesIn));
  return markersIn(text, (line) => !quoted.has(line));
}

export function holdsMarkers(text: Buffer, { lines, separator, otherSeparators }: Markers): boolean {
  const all = markerLinesIn(text);
  return all.some((line) => lines.has(line)) || all.filter((line) => line === separator).length > otherSeparators;
}
