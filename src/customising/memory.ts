import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as z from "zod";
import { ProfferError } from "../base/errors.ts";
import { attempt, namesIn, writeAtomically } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { newId } from "../base/ids.ts";
import { oneLine, parseJson } from "../base/text.ts";
import type { Repository } from "../git/repository.ts";
import { badFile } from "../settings/bounded-files.ts";
import { ensureDataFolder, type Folders } from "../settings/folders.ts";

export type Scope = "user" | "project";

export interface Note {
  id: string;
  scope: Scope;
  text: string;
}

/** The limits are low because every prompt includes every note. */
export const limits = { notes: 100, length: 500 };
const stored = z.object({ version: z.literal(1), text: z.string() });
const storedNote = z.object({
  id: z.string().regex(/^[^/\0]+$/),
  scope: z.enum(["user", "project"]),
  text: z.string(),
});
/** `notes` are all that there were before a tidying, and `removed` and `added` say what it did. */
const storedBackup = z.object({
  version: z.literal(1),
  notes: z.array(storedNote),
  removed: z.array(storedNote),
  added: z.array(storedNote),
});

export interface Rewrite {
  removed: Note[];
  added: Note[];
}

export class Memory {
  readonly #folders: Partial<Record<Scope, string>>;

  /** Outside a project there are only the user's notes. */
  constructor(
    private readonly folders: Folders,
    project?: Pick<Repository, "project" | "commonDir">,
  ) {
    const key = project && `${project.project.slice(0, 60)}-${sha256(project.commonDir).slice(0, 8)}`;
    this.#folders = { user: join(folders.data, "memory", "user"), project: key && join(folders.data, "memory", key) };
  }

  /** Lists the user's notes, then the project's, each oldest first. A damaged note is skipped. */
  list(): Note[] {
    return (["user", "project"] as const).flatMap((scope) => {
      const folder = this.#folders[scope];
      if (!folder) return [];
      return namesIn(folder).flatMap((name) => {
        const note =
          name.endsWith(".json") && attempt(() => stored.parse(JSON.parse(readFileSync(join(folder, name), "utf8"))));
        return note ? { id: basename(name, ".json"), scope, text: note.text } : [];
      });
    });
  }

  add(scope: Scope, words: string): Note {
    const text = oneLine(words);
    const folder = this.#folders[scope];
    if (!folder)
      throw new ProfferError("usage", "This folder is in no project.", "Pass --user, or change to a checkout.");
    if (!text || text.length > limits.length) {
      throw new ProfferError("usage", `A note has 1 to ${limits.length} characters.`, "Keep one fact in each.");
    }
    const others = this.list().filter((note) => note.scope === scope);
    const same = others.find((note) => note.text === text);
    if (same) return same;
    if (others.length >= limits.notes) {
      const hint = "The user can make room with `proffer memory remove ID` or `proffer memory tidy`.";
      throw new ProfferError("refused", `There are ${limits.notes} ${scope} notes already.`, hint);
    }
    const note = { id: newId(), scope, text };
    this.#apply({ added: [note], removed: [] });
    return note;
  }

  /** Takes ids or unique prefixes, and removes all of them or none. */
  remove(ids: readonly string[]): Note[] {
    const all = this.list();
    const notes = ids.map((id) => {
      const [note, second] = all.filter((one) => id !== "" && one.id.startsWith(id));
      if (note && !second) return note;
      const problem = note ? "fits several notes" : "is not the id of a note";
      throw new ProfferError("usage", `"${oneLine(id, 60)}" ${problem}.`, "List them with `proffer memory`.");
    });
    this.#apply({ added: [], removed: notes });
    return notes;
  }

  /** Makes a backup and then the change. Returns the backup's path. */
  rewrite(change: Rewrite): string {
    const path = join(this.#backups, `${newId()}.json`);
    ensureDataFolder(this.folders);
    mkdirSync(this.#backups, { recursive: true, mode: 0o700 });
    writeAtomically(path, JSON.stringify({ version: 1, notes: this.list(), ...change }, null, 2));
    this.#apply(change);
    return path;
  }

  /** Undoes the last rewrite. Notes that were kept since then stay. */
  restore(): Rewrite {
    const name = namesIn(this.#backups).findLast((one) => one.endsWith(".json"));
    if (!name)
      throw new ProfferError("usage", "There is no backup here.", "Run this where you ran `proffer memory tidy`.");
    const path = join(this.#backups, name);
    const backup = storedBackup.safeParse(parseJson(readFileSync(path, "utf8"))).data;
    if (!backup) throw badFile(path, "it is damaged, or from a later version");
    const change = { added: backup.removed, removed: backup.added };
    this.#apply(change);
    rmSync(path);
    return change;
  }

  get #backups(): string {
    return join(this.folders.data, "memory", "backups", basename(this.#folders.project ?? "user"));
  }

  /** It adds before it removes, so that a crash loses no note. */
  #apply({ added, removed }: Rewrite): void {
    const pathOf = ({ id, scope }: Note): string => {
      const folder = this.#folders[scope];
      if (!folder) throw new ProfferError("usage", "This folder is in no project.", "Change to a checkout.");
      return join(folder, `${id}.json`);
    };
    for (const note of added) {
      ensureDataFolder(this.folders);
      mkdirSync(dirname(pathOf(note)), { recursive: true, mode: 0o700 });
      writeAtomically(pathOf(note), JSON.stringify({ version: 1, text: note.text }));
    }
    for (const note of removed) rmSync(pathOf(note), { force: true });
  }
}

export function memorySection(notes: readonly Note[]): string | undefined {
  const lines = notes.map(({ scope, text }) => `- (${scope}) ${text}`);
  return lines.length > 0 ? `Notes from earlier sessions, which may be out of date:\n${lines.join("\n")}` : undefined;
}
