import { entryAt } from "../../base/files.ts";
import { onlyArgument, refusal, wrongCall } from "../arguments.ts";
import { bom, type Changes, type Content, contentAt } from "../edits/content.ts";
import { type FileDiff, parseDiff } from "../edits/diff.ts";
import { applyHunks } from "../edits/hunks.ts";
import { describeLanding } from "../edits/landing.ts";
import { saveEdit } from "../edits/save.ts";
import { editablePath, namedPath, type Places } from "../paths.ts";
import type { Verb } from "../verb.ts";

export const patch: Verb = {
  name: "patch",
  usage: "patch DIFF",
  about: "a unified diff over any files; all or nothing",
  effect: "edits",
  listed: true,
  run(args, context) {
    const changes: Changes = new Map();
    const report = parseDiff(onlyArgument(args, "DIFF")).map((diff) => addFileDiff(diff, changes, context));
    return saveEdit(changes, context, report.join("\n"));
  },
};

/** Adds one file's diff to `changes`, on top of what is already there, and says what it does. */
function addFileDiff(diff: FileDiff, changes: Changes, places: Places): string {
  const { to, move, hunks, executable } = diff;
  const current = (name: string): Content | undefined => {
    const path = editablePath(name, places);
    return changes.has(path) ? changes.get(path) : contentAt(path, name);
  };
  // `diff -u x.orig x` has two names for one file.
  const from = !move && diff.from !== null && to !== null && current(to) ? to : diff.from;
  const name = to ?? from;
  if (name === null) throw wrongCall("Both sides of the diff are /dev/null.");
  const changesText = hunks.some(({ lines }) => lines.some(({ kind }) => kind !== " "));
  if (from === to && !changesText && executable === undefined) throw wrongCall(`The diff changes nothing in ${name}.`);

  const before = from === null ? { bytes: "" } : current(from);
  if (!before) throw refusal(`${from} does not exist; nothing was changed.`, "A new file starts with --- /dev/null.");
  if (to !== null && to !== from && current(to)) {
    throw refusal(`${to} already exists; nothing was changed.`, "Patch it as it is, or overwrite it with write.");
  }
  const { bytes, landed } = applyHunks(name, before.bytes, hunks);
  if (to === null && hunks.length > 0 && bytes !== "" && bytes !== bom) {
    throw refusal(`${name} holds more than the diff deletes; nothing was changed.`, "Read the file again.");
  }

  if (from !== null && from !== to && move !== "copy") {
    if (entryAt(namedPath(from, places))?.isSymbolicLink()) {
      throw refusal(`${from} is a symlink; nothing was changed.`, "Move or remove it with a command.");
    }
    changes.set(editablePath(from, places), undefined);
  }
  if (to === null) return `Deleted ${name}.`;
  changes.set(editablePath(to, places), { bytes, mode: modeFor(before.mode, executable) });
  if (from === null) return `Created ${to}.`;
  const where = landed.length > 0 ? `, at ${describeLanding(to, bytes, landed)}` : "";
  return from === to ? `Patched ${to}${where}.` : `${move === "copy" ? "Copied" : "Renamed"} ${from} to ${to}.`;
}

/** Git tracks only the executable bit. It is set for everyone who can read the file, and the other bits are kept. */
function modeFor(mode: number | undefined, executable: boolean | undefined): number | undefined {
  if (mode === undefined) return executable ? 0o755 : undefined;
  if (executable === undefined) return mode;
  return executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
}
