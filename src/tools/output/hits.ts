/** Groups the hits of a search under their file and the definition that they lie in. */
import { resolve } from "node:path";
import { around, labelOf, type Sketched, spanOf } from "../../code-index/sketch.ts";
import { definitionsIn } from "../definitions-in.ts";
import { LineFile } from "./line-file.ts";

/** The definitions of further files are not looked for, since their hits lie far beyond the first page. */
const maxSketchedFiles = 150;

/** `listing` is what ripgrep prints with `--null`: a path, a NUL, a line number, `:` or `-`, and the line. */
export async function groupHits(listing: string, root: string): Promise<string> {
  const rows: string[] = [];
  let [file, files] = ["", 0];
  let definitions: Sketched[] = [];
  let current: Sketched | undefined;
  for (const row of listing.split("\n")) {
    const [, path, number, mark, text = ""] = /^([^\0]+)\0(\d+)([:-])(.*)$/s.exec(row) ?? [];
    if (path === undefined) {
      if (row !== "--" && row !== "") rows.push(row.replace("\0", ": "));
      continue;
    }
    if (path !== file) {
      [file, current] = [path, undefined];
      const find = (): Promise<Sketched[]> => LineFile.with(resolve(root, path), (one) => definitionsIn(path, one));
      definitions = ++files > maxSketchedFiles ? [] : await find().catch(() => []);
      rows.push(`== ${path}`);
    }
    const inner = around(definitions, Number(number));
    const definition = inner && inner.first === inner.last ? inner.parent : inner;
    // Lines of context do not start a group, since they mostly belong to the hit beside them.
    if (definition !== current && mark === ":") {
      const heading = definition ? `${labelOf(definition)} ${spanOf(definition)}` : "(top level)";
      let at = rows.length;
      const start = definition?.first ?? (current?.last ?? 0) + 1;
      while (Number(/^(\d+)-/.exec(rows[at - 1] ?? "")?.[1]) >= start) at--;
      rows.splice(at, 0, `@ ${heading}`);
      current = definition;
    }
    rows.push(`${number}${mark}${text}`);
  }
  return rows.join("\n");
}
