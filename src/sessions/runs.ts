/** Finds a session's runs without parsing its messages, which can amount to hundreds of megabytes. */

import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import * as z from "zod";
import { ifPresent } from "../base/files.ts";
import { parseJson } from "../base/text.ts";

const mentionSchema = z.object({
  type: z.enum(["run", "checkpoint"]),
  time: z.string(),
  run_id: z.string(),
  root: z.string().optional(),
  carries: z.boolean().optional(),
  commit: z.string().nullish(),
});

/** The fields of a `run` or `checkpoint` record that say which run it belongs to, where that ran and what it saved. */
export type RunMention = z.infer<typeof mentionSchema>;

const lineFeed = 10;
/** Quotes are escaped inside a message's text, so few other lines match. Each match is parsed to be sure. */
const marker = 'run_id":"';
/** A line that is longer than a block is skipped. The records that matter here have a few hundred bytes. */
const blockBytes = 64 * 1024;

/** Yields the records that name a run, from the end of the file to its start. It skips torn and damaged lines. */
export function* runMentions(path: string): Generator<RunMention> {
  const fd = ifPresent(() => openSync(path, "r"));
  if (fd === undefined) return;
  try {
    const buffer = Buffer.allocUnsafe(blockBytes);
    for (let end = fstatSync(fd).size; end > 0; ) {
      const start = Math.max(0, end - blockBytes);
      const block = buffer.subarray(0, readSync(fd, buffer, 0, end - start, start));
      const firstLineEnd = block.indexOf(lineFeed) + 1;
      for (let at = block.lastIndexOf(marker); at >= firstLineEnd; ) {
        const [from, to] = [block.lastIndexOf(lineFeed, at) + 1, block.indexOf(lineFeed, at)];
        const mention = to > 0 && mentionSchema.safeParse(parseJson(block.toString("utf8", from, to))).data;
        if (mention) yield mention;
        at = from > 0 ? block.lastIndexOf(marker, from - 1) : -1;
      }
      // The block's first line may have begun earlier, so the next block includes it, unless it fills a whole block.
      end = start > 0 && firstLineEnd < block.length ? start + firstLineEnd : start;
    }
  } finally {
    closeSync(fd);
  }
}
