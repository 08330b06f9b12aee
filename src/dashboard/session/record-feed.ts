import { entryAt } from "../../base/files.ts";
import { branchTo, readRecords } from "../../sessions/reader.ts";
import type { SessionRecord } from "../../sessions/records.ts";
import { Transcript } from "./transcript.ts";

const isReply = (record: SessionRecord): boolean => record.type === "message" && record.message.role === "assistant";

/** Reads a session's file as it grows, and passes to a transcript as many records as the caller asks for. */
export class RecordFeed {
  readonly records: SessionRecord[] = [];
  /** It is replaced when the session goes back to an earlier point, and by `restart`. */
  transcript = new Transcript();
  #given = 0;
  readonly #position = { bytes: 0, lines: 0 };

  /** A session with `--no-session` has no file. */
  constructor(private readonly path: string | undefined) {}

  restart(): void {
    this.transcript = new Transcript();
    this.#given = 0;
  }

  /**
   * Passes on the first `stored` records. With `stopsAtReply`, a final reply is held back, because its last streamed
   * words arrive after its record.
   */
  async giveUpTo(stored: number, stopsAtReply = false): Promise<void> {
    const { records, path } = this;
    if (stored <= this.#given) return;
    if (path && stored > records.length && (entryAt(path)?.size ?? 0) > this.#position.bytes)
      for (const record of await readRecords(path, this.#position)) records.push(record);
    let fresh = records.slice(this.#given, stored);
    if (stopsAtReply && fresh.length > 0 && isReply(fresh.at(-1) as SessionRecord)) fresh.pop();
    const goesBack = fresh.some(({ parent }, at) => parent !== (records[this.#given + at - 1]?.id ?? null));
    this.#given += fresh.length;
    if (goesBack) {
      this.transcript = new Transcript();
      fresh = branchTo(records.slice(0, this.#given));
    }
    for (const record of fresh) this.transcript.store(record);
  }
}
