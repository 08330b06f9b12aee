/** The names that the user gave to prompts. They are in a file beside the session, which earlier releases ignore. */
import * as z from "zod";
import { bytesOf, writeAtomically } from "../base/files.ts";
import { jsonLine, parseJson } from "../base/text.ts";

/** Maps the id of a prompt's record to its label. */
export type Labels = Map<string, string>;

const fileSchema = z.object({ v: z.literal(1), labels: z.record(z.string(), z.string()) });

const labelsFile = (sessionPath: string): string => sessionPath.replace(/\.jsonl$/, ".labels");

/** A file that is missing or damaged holds no labels, and does not keep the session from opening. */
export function readLabels(sessionPath: string): Labels {
  const stored = fileSchema.safeParse(parseJson(bytesOf(labelsFile(sessionPath)).toString())).data;
  return new Map(Object.entries(stored?.labels ?? {}));
}

export function writeLabels(sessionPath: string, labels: Labels): void {
  writeAtomically(labelsFile(sessionPath), jsonLine({ v: 1, labels: Object.fromEntries(labels) }));
}
