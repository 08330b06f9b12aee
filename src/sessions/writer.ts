import {
  appendFileSync,
  closeSync,
  fdatasyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  rmSync,
  utimesSync,
} from "node:fs";
import { basename, dirname } from "node:path";
import { messageOf, ProfferError } from "../base/errors.ts";
import { ifPresent, writeAtomically } from "../base/files.ts";
import { Lock } from "../base/lock.ts";
import type { Env } from "../base/programs.ts";
import { jsonLine, oneLine } from "../base/text.ts";
import type { AssistantContent, Message } from "../model/messages.ts";
import { readRecords } from "./reader.ts";
import { type Entry, type SessionRecord, sessionFormat } from "./records.ts";
import type { Redactor } from "./redact.ts";
import { titleFile } from "./store.ts";

/** These fields are not redacted, because their values are opaque or belong to the format. */
const spared = ["type", "role", "id", "callId", "signature", "data", "mediaType"];

function redacted(message: Message, redactor: Redactor): Message {
  if (message.role !== "assistant") return redactor.data(message, spared);
  const content = message.content.map((part): AssistantContent => {
    if (part.type === "call") return { ...part, input: redactor.data(part.input) };
    if (part.type !== "thinking") return redactor.data(part, spared);
    const thinking = redactor.text(part.thinking);
    // A signature or opaque data stands for the original words, and may repeat them.
    return thinking === part.thinking ? part : { type: "thinking", thinking, field: part.field };
  });
  return { ...message, content };
}

export function sessionInUse(
  id: string,
  advice = `If it is open in the terminal UI, go on there. Otherwise \`proffer agent quit ${id}\` saves its work and ends that process.`,
): ProfferError {
  const hint = `${advice} To leave it running, branch off with --fork ${id}.`;
  return new ProfferError("usage", `The session is in use by another process: ${id}`, hint);
}

async function lockOf(path: string, env: Env, askHolder?: () => Promise<void>): Promise<Lock> {
  // The previous writer may still be exiting.
  const lock = await Lock.take(path, env, 200);
  if (lock) return lock;
  if (!askHolder) throw sessionInUse(basename(path, ".jsonl"));
  await askHolder();
  return lockOf(path, env);
}

/** A session's records, and the one process that may add to them. Without a file they are kept only in memory. */
export class SessionWriter {
  #file: { path: string; fd: number; lock: Lock } | undefined;
  #failure: string | undefined;
  records: SessionRecord[] = [];
  /** Set once clients have been given the session's id. The file is then kept even if it has no messages. */
  keptWhenEmpty = false;
  /** Is called once if the file cannot be written. The run goes on, since its work matters more than its transcript. */
  onFailure: (message: string) => void = () => {};

  constructor(private readonly redactor: Redactor) {}

  /** Opens or creates the file, reads what it holds and drops a torn tail. `askHolder` is called if it is locked. */
  async open(path: string, env: Env, askHolder?: () => Promise<void>): Promise<void> {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const fd = openSync(path, "a", 0o600);
    let lock: Lock | undefined;
    try {
      lock = await lockOf(path, env, askHolder);
      const position = { bytes: 0, lines: 0 };
      this.records = await readRecords(path, position);
      ftruncateSync(fd, position.bytes);
      this.#file = { path, fd, lock };
    } catch (error) {
      closeSync(fd);
      lock?.release();
      throw error;
    }
  }

  /** Continues from the last record, or branches off at `parent`. */
  append(entry: Entry, parent: string | null = this.records.at(-1)?.id ?? null): SessionRecord {
    const id = (this.records.length + 1).toString(36) + Date.now().toString(36).slice(-5);
    const record: SessionRecord = { v: sessionFormat, id, parent, time: new Date().toISOString(), ...entry };
    this.adopt([record]);
    return record;
  }

  /** Adds records as they are, such as those of the session that is being forked. */
  adopt(records: readonly SessionRecord[]): void {
    for (const record of records) this.records.push(record);
    const file = this.#file;
    if (!file || this.#failure) return;
    const text = records.map((record) => jsonLine(this.#redacted(record))).join("");
    try {
      appendFileSync(file.fd, text);
      if (records.at(-1)?.type === "checkpoint") fdatasyncSync(file.fd);
    } catch (error) {
      this.#failure = `The session cannot be stored from here on: ${messageOf(error)}`;
      this.onFailure(this.#failure);
    }
  }

  rename(title: string): void {
    if (this.#file) writeAtomically(titleFile(this.#file.path), oneLine(this.redactor.text(title), 200));
  }

  /** A session in which nothing was said is not kept. */
  close(): void {
    if (!this.#file) return;
    const { path, fd, lock } = this.#file;
    this.#file = undefined;
    const empty = !this.records.some(({ type }) => type === "message");
    if (empty && !this.keptWhenEmpty) for (const file of [path, titleFile(path)]) rmSync(file, { force: true });
    closeSync(fd);
    lock.release();
  }

  #redacted(record: SessionRecord): SessionRecord {
    if (record.type === "message") {
      const switched = this.redactor.data(record.switched);
      return { ...record, message: redacted(record.message, this.redactor), switched };
    }
    if (record.type === "context") return { ...record, summary: this.redactor.text(record.summary) };
    if (record.type !== "run") return record;
    return {
      ...record,
      ...this.redactor.data({ verify: record.verify, with: record.with, given: record.given, gateway: record.gateway }),
    };
  }
}

/** Makes the session at `path` the most recently used one, which `--continue` takes. */
export function markAsLatest(path: string): void {
  const now = new Date(Date.now() + 1);
  ifPresent(() => utimesSync(path, now, now));
}
