import { chmodSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { codeOf, messageOf } from "../../base/errors.ts";
import { bytesOf, entryAt } from "../../base/files.ts";
import { newSyntaxError } from "../../code-index/syntax.ts";
import { refusal } from "../arguments.ts";
import type { Answer, VerbContext } from "../verb.ts";
import type { Changes } from "./content.ts";
import { previewOf } from "./preview.ts";

let sequence = 0;

function temporaryBeside(path: string): string {
  return join(dirname(path), `.proffer-edit-${process.pid}-${sequence++}`);
}

const maxSyntaxNotes = 5;

/** Saves the changes and returns `report`, followed by notes about any new syntax errors. */
export async function saveEdit(changes: Changes, { root, preview }: VerbContext, report: string): Promise<Answer> {
  if (preview) return previewOf(changes, root);
  const notes: string[] = [];
  for (const [path, content] of changes) {
    if (!content || notes.length >= maxSyntaxNotes) continue;
    const after = Buffer.from(content.bytes, "latin1");
    // A failure of the parser must not block the edit.
    const note = await newSyntaxError(relative(root, path), after, () => bytesOf(path)).catch(() => undefined);
    if (note) notes.push(note);
  }
  return { text: [report, ...notes].join("\n"), written: save(changes, root) };
}

/**
 * Makes all the changes or none, and returns the written paths relative to the root. The steps that can fail for lack
 * of space or permission come first and can be undone. Then each file is put in place by a rename.
 */
function save(changes: Changes, root: string): string[] {
  const undo: (() => void)[] = [];
  const finish: (() => void)[] = [];
  const written = [...changes].flatMap(([path, content]) => (content ? [{ path, ...content }] : []));
  let currentPath = "";
  try {
    for (const [path, content] of changes) {
      currentPath = path;
      if (content || !entryAt(path)) continue;
      const aside = temporaryBeside(path);
      renameSync(path, aside);
      undo.push(() => renameSync(aside, path));
      finish.push(() => rmSync(aside));
    }
    for (const { path } of written) {
      currentPath = path;
      const made = mkdirSync(dirname(path), { recursive: true });
      if (made) undo.push(() => rmSync(made, { recursive: true }));
    }
    for (const { path, bytes, mode } of written) {
      currentPath = path;
      if (entryAt(path)?.isDirectory()) throw new Error("it is also a folder");
      const temporary = temporaryBeside(path);
      undo.push(() => rmSync(temporary, { force: true }));
      writeFileSync(temporary, bytes, { encoding: "latin1", flag: "wx" });
      if (mode !== undefined) chmodSync(temporary, mode);
      finish.push(() => renameSync(temporary, path));
    }
  } catch (error) {
    for (const step of undo.reverse()) step();
    const why = /^(EEXIST|ENOTDIR)$/.test(codeOf(error) ?? "") ? "a part of its path is a file" : messageOf(error);
    throw refusal(`${relative(root, currentPath)} cannot be written (${why}); nothing was changed.`, "");
  }
  for (const step of finish) step();
  return written.map(({ path }) => relative(root, path));
}
