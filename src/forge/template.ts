/** Fits a description into the repository's template for pull requests. */
import type { Git } from "../git/git.ts";

const maxTemplateBytes = 16_000;
const folders = [".github", ".gitea", "", "docs"];
const [opening, closing] = ["<!-- proffer: a section from here -->", "<!-- proffer: the section ends -->"];
const ownSection = new RegExp(`\\r?\\n\\r?\\n${opening}.*?${closing}`, "gs");
/** The headings that ask for a description, the likeliest first. */
const describing = [/summary|description|overview/, /^what (?!type|kind)|^(proposed )?changes?$|purpose|motivation/];

/** Reads it from `commit`, which is the user's, so that no run can choose the template of its own pull request. */
export async function templateAt(git: Git, commit: string): Promise<string | undefined> {
  const places = [...folders.map((folder) => `${folder || "."}/`), ".gitlab/merge_request_templates/"];
  const listing = await git.text(["ls-tree", "--full-tree", "-l", commit, "--", ...places]);
  const files = new Map(
    [...listing.matchAll(/^100\d+ blob (\w+) +(\d+)\t(.*)$/gm)]
      .filter(([, , size]) => Number(size) <= maxTemplateBytes)
      .map(([, oid = "", , path = ""]) => [path.toLowerCase().replace(/\.(md|txt)$/, ""), oid]),
  );
  const names = [
    ...folders.map((folder) => `${folder && `${folder}/`}pull_request_template`),
    ".gitlab/merge_request_templates/default",
  ];
  const [oid] = names.flatMap((name) => files.get(name) ?? []);
  return oid && new TextDecoder().decode(await git.bytes(["cat-file", "blob", oid])).replaceAll("\r\n", "\n");
}

const keyOf = (heading: string): string => (heading.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(" ");

/** Finds the Markdown headings that lie in no comment and no block of code, each with the place where its line ends. */
function headingsIn(text: string): Array<{ title: string; end: number }> {
  const found = [...text.matchAll(/<!--.*?-->|^```.*?^```|^ {0,3}#{1,6}[ \t]+([^\r\n]+)/gms)];
  return found.flatMap(({ 0: whole, 1: title, index }) =>
    title ? { title: title.trim(), end: index + whole.length } : [],
  );
}

/** Asks the model for a report with the template's sections. */
export function templateNote(template: string): string | undefined {
  const titles = headingsIn(template).map(({ title }) => `## ${title.slice(0, 80)}`);
  if (titles.length === 0) return undefined;
  const request =
    "Your report becomes a pull request. After its Status line, write it under those of these headings that apply";
  return `${request}: ${titles.slice(0, 12).join(", ")}.`;
}

/** Takes out of the report the sections for which `text` has a heading. */
export function sectionsOf(report: string, text: string): { rest: string; sections: Map<string, string> } {
  const known = new Set(headingsIn(text).map(({ title }) => keyOf(title)));
  const parts = new Map<string, string>();
  let current = "";
  for (const line of report.split("\n")) {
    if (/^ {0,3}#{1,6}\s/.test(line) && known.has(keyOf(line))) current = keyOf(line);
    else parts.set(current, `${parts.get(current) ?? ""}${line}\n`);
  }
  const sections = new Map([...parts].flatMap(([key, part]) => (key && part.trim() ? [[key, part.trim()]] : [])));
  return { rest: parts.get("")?.trim() ?? "", sections };
}

export const withoutSections = (body: string): string => body.replace(ownSection, "");

/** Puts each of `sections`, which is ready Markdown, below its heading, and takes it out of the map. */
export function withSections(text: string, sections: Map<string, string>): string {
  return headingsIn(text).reduceRight((all, { title, end }) => {
    const section = sections.get(keyOf(title));
    if (!sections.delete(keyOf(title))) return all;
    return `${all.slice(0, end)}\n\n${opening}\n\n${section}\n\n${closing}${all.slice(end)}`;
  }, text);
}

/** Splits the template where proffer's own part belongs: below the heading that asks for a description, or on top. */
export function aroundDescription(template = ""): [before: string, after: string] {
  const headings = headingsIn(template);
  const end = describing.flatMap((words) => headings.filter(({ title }) => words.test(keyOf(title))))[0]?.end;
  if (end === undefined) return ["", template && `\n\n${template}`];
  return [`${template.slice(0, end)}\n\n`, `\n${template.slice(end)}`];
}
