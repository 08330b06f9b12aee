/** Stores notes across sessions. Each note is a separate file, so concurrent runs cannot overwrite each other's. */
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { ProfferError } from "../base/errors.ts";
import { namesIn, writeAtomically } from "../base/files.ts";
import { newId } from "../base/ids.ts";
import { oneLine } from "../base/text.ts";
import type { Repository } from "../git/repository.ts";
import { ensureDataFolder, type Folders } from "../settings/folders.ts";
import { orNotice } from "./sources.ts";

export type Scope = "user" | "project";

interface Note {
  id: string;
  scope: Scope;
  text: string;
}

/** The limits are low because every prompt includes every note. */
const limits = { notes: 100, length: 500 };
const stored = z.object({ version: z.literal(1), text: z.string() });

export class Memory {
  readonly #folders: Partial<Record<Scope, string>>;

  /** Outside a project there are only the user's notes. */
  constructor(
    private readonly folders: Folders,
    project?: Pick<Repository, "project" | "commonDir">,
  ) {
    const key =
      project &&
      `${project.project.slice(0, 60)}-${createHash("sha256").update(project.commonDir).digest("hex").slice(0, 8)}`;
    this.#folders = { user: join(folders.data, "memory", "user"), project: key && join(folders.data, "memory", key) };
  }

  /** Lists the user's notes, then the project's, each oldest first. A damaged note is skipped. */
  list(): Note[] {
    return (["user", "project"] as const).flatMap((scope) => {
      const folder = this.#folders[scope];
      if (!folder) return [];
      return namesIn(folder).flatMap((name) => {
        const note =
          name.endsWith(".json") &&
          orNotice([], () => stored.parse(JSON.parse(readFileSync(join(folder, name), "utf8"))));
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
      const hint = "The user can make room with `proffer memory remove ID`.";
      throw new ProfferError("refused", `There are ${limits.notes} ${scope} notes already.`, hint);
    }
    ensureDataFolder(this.folders);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const id = newId();
    writeAtomically(join(folder, `${id}.json`), JSON.stringify({ version: 1, text }));
    return { id, scope, text };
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
    for (const { id, scope } of notes) rmSync(join(this.#folders[scope] ?? "", `${id}.json`), { force: true });
    return notes;
  }
}

export function memorySection(notes: readonly Note[]): string | undefined {
  const lines = notes.map(({ scope, text }) => `- (${scope}) ${text}`);
  return lines.length > 0 ? `Notes from earlier sessions, which may be out of date:\n${lines.join("\n")}` : undefined;
}
