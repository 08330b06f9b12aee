import { isUtf8 } from "node:buffer";
import { chmodSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { elisionIn } from "../../base/elision.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import { attempt, bytesOf, entryAt } from "../../base/files.ts";
import { byteSize, oneLine } from "../../base/text.ts";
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
const maxComparedBytes = 2 * 1024 * 1024;

/** Warns of text that an edit has lost without meaning to. */
function lossesIn(name: string, path: string, after: Buffer): string[] {
  const stats = entryAt(path);
  const before = stats?.isFile() && stats.size <= maxComparedBytes && attempt(() => bytesOf(path));
  if (!before) return [];
  const placeholder = elisionIn(before.toString(), after.toString());
  const restore = `If you did not mean that, get the text back with: git show HEAD:${name}`;
  const sizes = `${name} shrank from ${byteSize(before.length)} to ${byteSize(after.length)}`;
  const lost = after.includes("\ufffd") ? ", and each \ufffd that you wrote has replaced a character" : "";
  return [
    placeholder &&
      `Warning: ${sizes}. "${oneLine(placeholder)}" keeps nothing; what it stands for is deleted. ${restore}`,
    !isUtf8(before) &&
      isUtf8(after) &&
      `Warning: ${name} was not UTF-8 and now is${lost}. A command such as iconv can write its old encoding.`,
  ].flatMap((note) => note || []);
}

/** Saves the changes and returns `report`, followed by notes about lost text and new syntax errors. */
export async function saveEdit(changes: Changes, { root, preview }: VerbContext, report: string): Promise<Answer> {
  if (preview) return previewOf(changes, root);
  const notes: string[] = [];
  for (const [path, content] of changes) {
    if (!content || notes.length >= maxSyntaxNotes) continue;
    const after = Buffer.from(content.bytes, "latin1");
    notes.push(...lossesIn(relative(root, path), path, after));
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
