/**
 * Keeps a run's copy of an agent's log-in the same as the user's. A refresh token works only once, so whichever side
 * refreshes it, the other needs the new one. The files are compared and copied as bytes, and never parsed or logged.
 */

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { codeOf } from "../base/errors.ts";
import { bytesOf, entryAt, existing, ifPresent, namesIn, removeTree, writeWithFolders } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { parseJson } from "../base/text.ts";

const maxBytes = 1024 * 1024;

const recordSchema = z.object({
  version: z.literal(1),
  /** The user's folder. */
  folder: z.string(),
  /** For each file, the hash that both sides had when they were last the same. */
  agreed: z.record(z.string(), z.string().nullable()),
});
type LogInRecord = z.infer<typeof recordSchema>;

/** A run can put a link or a pipe in the place of its copy. The host must not follow the one or wait for the other. */
function readCopy(path: string): Buffer | undefined {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  if (!entryAt(path)?.isFile()) return undefined;
  const fd = ifPresent(() => fs.openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  if (fd === undefined) return undefined;
  try {
    const stats = fs.fstatSync(fd);
    return stats.isFile() && stats.size <= maxBytes ? fs.readFileSync(fd) : undefined;
  } finally {
    fs.closeSync(fd);
  }
}

/** Some agents write in place, so a file may be caught empty or cut short. */
function isWhole(bytes: Buffer): boolean {
  const text = bytes.toString("latin1").trim();
  const times = (character: string): number => text.split(character).length;
  return text !== "" && (!text.startsWith("{") || (text.endsWith("}") && times("{") <= times("}")));
}

/** These match the fields that are not empty. They read only the first character of a value. */
const refreshTokens = /"refresh(_token|Token)?"\s*:\s*"[^"]/g;
const apiKeys = /"(key|OPENAI_API_KEY)"\s*:\s*"[^"]/g;
const countIn = (bytes: Buffer, fields: RegExp): number => bytes.toString("latin1").match(fields)?.length ?? 0;

/** Gemini CLI has a file that is not JSON but encrypted, so nothing can be counted in it. */
const isJson = (bytes: Buffer): boolean => /^\W*[{[]/.test(bytes.toString("latin1"));

/** An entry of this type makes opencode fetch settings from a URL. An escape could spell the same word. */
const mayNameSettings = /wellknown|\\u00[67]/i;

/**
 * Decides which side gets the other's file. When two programs spend one token at the same time, the one that is
 * refused may empty its file before the other has saved the new token. An emptied file must therefore never win.
 */
function moveFor(agreed: string | null, users: Buffer, copy?: Buffer): "toUser" | "toRun" | "setAside" | "none" {
  const usersChanged = sha256(users) !== agreed;
  if (!agreed || !copy) return "toRun";
  if (copy.equals(users) || !isWhole(copy)) return usersChanged ? "toRun" : "none";
  const [ofUsers, ofCopy] = [countIn(users, refreshTokens), countIn(copy, refreshTokens)];
  // Without a refresh token there was nothing to refresh, so the change is a sign-out or another key.
  const isRefreshed = sha256(copy) !== agreed && ofCopy >= ofUsers && (ofCopy > 0 || !isJson(users));
  if (usersChanged && (ofUsers > 0 || ofCopy === 0)) return isRefreshed ? "setAside" : "toRun";
  if (!isRefreshed) return "none";
  const losesKey = countIn(copy, apiKeys) < countIn(users, apiKeys);
  return losesKey || mayNameSettings.test(copy.toString("latin1")) ? "setAside" : "toUser";
}

/** The temporary file goes into `folder`, which must be one that no run can write to. */
function replace(path: string, bytes: Buffer, folder = dirname(path)): void {
  const temporary = join(folder, `.proffer-${process.pid}`);
  try {
    fs.writeFileSync(temporary, bytes, { mode: 0o600, flush: true });
    fs.renameSync(temporary, path);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    // A file that is mounted into a container cannot be replaced.
    if (codeOf(error) !== "EBUSY" || folder !== dirname(path)) throw error;
    fs.writeFileSync(path, bytes, { flush: true });
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** A folder of the host's, whose subfolder `files` holds the copies. Several runs may have it open at once. */
export class LogIn {
  readonly copies: string;
  readonly #recordFile: string;
  readonly #holders: string;

  constructor(private readonly own: string) {
    this.copies = join(own, "files");
    this.#recordFile = join(own, "log-in.json");
    this.#holders = join(own, "holders");
  }

  /** Gives a run copies of the named files of the user's folder, or brings them up to date. Returns notices. */
  lend(holder: string, folder: string, names: readonly string[]): string[] {
    fs.mkdirSync(this.copies, { recursive: true, mode: 0o700 });
    writeWithFolders(join(this.#holders, `${process.pid}-${holder}`), "");
    const earlier = this.#read();
    const agreed = Object.fromEntries(names.map((name) => [name, null]));
    const notices = earlier && earlier.folder !== folder ? this.#syncAll() : [];
    if (earlier?.folder !== folder) this.#write({ version: 1, folder, agreed });
    return [...notices, ...this.#syncAll()];
  }

  #syncAll(): string[] {
    const record = this.#read();
    return record ? Object.keys(record.agreed).flatMap((name) => this.#sync(record, name) ?? []) : [];
  }

  /** Copies back what was refreshed, and removes the copies unless a live run still uses them. */
  leave(holder?: string): string[] {
    const record = this.#read();
    if (holder) fs.rmSync(join(this.#holders, `${process.pid}-${holder}`), { force: true });
    const notices = this.#syncAll();
    if (!record || namesIn(this.#holders).some((name) => isAlive(Number.parseInt(name, 10)))) return notices;
    const copies = Object.keys(record.agreed).map((name) => join(this.copies, name));
    for (const path of [this.#recordFile, this.#holders, ...copies]) removeTree(path);
    return notices;
  }

  #read(): LogInRecord | undefined {
    return recordSchema.safeParse(parseJson(bytesOf(this.#recordFile).toString())).data;
  }

  #write(record: LogInRecord): void {
    replace(this.#recordFile, Buffer.from(JSON.stringify(record)));
  }

  #sync(record: LogInRecord, name: string): string | undefined {
    const [path] = existing([join(record.folder, name)]);
    const users = path === undefined ? undefined : ifPresent(() => fs.readFileSync(path));
    // A run cannot sign the user in, to an account of its choice or after they have signed out.
    if (!path || !users || !isWhole(users)) return undefined;
    const agreed = record.agreed[name];
    const copy = readCopy(join(this.copies, name));
    const move = moveFor(agreed ?? null, users, copy);
    if (move === "none") return undefined;

    const spare = join(this.own, `replaced-${name}`);
    if (copy && move === "setAside") replace(spare, copy);
    if (copy && move === "toUser") replace(path, copy);
    else if (!copy?.equals(users)) replace(join(this.copies, name), users, this.own);
    record.agreed[name] = sha256(copy && move === "toUser" ? copy : users);
    this.#write(record);
    if (move !== "setAside") return undefined;
    return `A run changed its copy of ${path}, but yours was kept. If you find yourself signed out, copy ${spare} over it.`;
  }
}
