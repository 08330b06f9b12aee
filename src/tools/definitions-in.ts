import { languageNameOf, maxSketchedBytes, type Sketched, sketch } from "../code-index/sketch.ts";
import type { LineFile } from "./output/line-file.ts";

/** The definitions in a source file. Other files, and very large ones, have none. */
export function definitionsIn(path: string, file: LineFile): Sketched[] {
  if (!languageNameOf(path) || file.size > maxSketchedBytes) return [];
  return sketch(path, new TextDecoder().decode(file.bytes(0, file.size)).split(/\r?\n/));
}
