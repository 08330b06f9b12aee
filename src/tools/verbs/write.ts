import { byteSize } from "../../base/text.ts";
import { wrongCall } from "../arguments.ts";
import { type Bytes, bom, encode, fileAt } from "../edits/content.ts";
import { saveEdit } from "../edits/save.ts";
import { LineFile } from "../output/line-file.ts";
import { editablePath } from "../paths.ts";
import type { Verb } from "../verb.ts";

export const write: Verb = {
  name: "write",
  usage: "write FILE TEXT",
  about: "create or overwrite",
  effect: "edits",
  listed: true,
  async run(args, context) {
    const [name, text] = args;
    if (name === undefined || text === undefined || args.length > 2) throw wrongCall("Expected FILE and one TEXT.");
    if (name.endsWith("/")) throw wrongCall(`${name} names a folder.`, "Writing a file makes its folders.");
    const path = editablePath(name, context);
    const stats = fileAt(path, name);
    const before = stats ? await LineFile.with(path, (file) => file.bytes(0, 64 * 1024).toString("latin1")) : "";
    const bytes = encode(text);
    const changes = new Map([[path, { bytes, mode: stats && stats.mode & 0o7777 }]]);
    const summary = `${stats ? "Overwrote" : "Created"} ${name} (${byteSize(bytes.length)}).`;
    return saveEdit(changes, context, [summary, ...formatChanges(before, bytes)].join(" "));
  },
};

function lineEndsOf(bytes: Bytes): string | undefined {
  const kinds = [bytes.includes("\r\n") ? ["CRLF"] : [], /(?<!\r)\n/.test(bytes) ? ["LF"] : []];
  return kinds.flat().join(" and ") || undefined;
}

function formatChanges(before: Bytes, after: Bytes): string[] {
  const [was, is] = [before, after].map(lineEndsOf);
  const notes = was && is && was !== is ? [`Its line ends were ${was} and are now ${is}.`] : [];
  if (before !== "" && before.startsWith(bom) !== after.startsWith(bom)) {
    notes.push(before.startsWith(bom) ? "Its BOM is gone." : "It now has a BOM.");
  }
  return notes.length > 0 ? [...notes, "replace and patch keep these as they are."] : [];
}
