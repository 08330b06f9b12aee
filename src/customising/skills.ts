/** Skills in the Agent Skills format: a folder with a SKILL.md, and whatever files that refers to. */
import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { attempt, isWithin, namesIn } from "../base/files.ts";
import { oneLine, someOf } from "../base/text.ts";
import { deniedReason } from "../permissions/rules.ts";
import {
  type Boundary,
  badFile,
  filesBelow,
  isPrivate,
  realPathWithin,
  textWithin,
} from "../settings/bounded-files.ts";
import type { Findings } from "./findings.ts";
import { descriptionOf, isTrue, type MarkdownDocument, nameFrom, parseDocument } from "./front-matter.ts";
import { listingOf } from "./listing.ts";
import { remarksOn, withClaudeVariables } from "./placeholders.ts";
import { type Place, pathsIn } from "./sources.ts";

export interface Skill {
  name: string;
  about: string;
  body: string;
  path: string;
  folder: string;
  boundary: Boundary;
  /** If set, only the user may invoke the skill, so the prompt does not list it. */
  manual: boolean;
  fields: MarkdownDocument["fields"];
  remarks: string[];
}

/** The Agent Skills format sets this limit. */
const maxDescription = 1024;
/** How deep to search, since skill collections group their skills in subfolders. */
const maxDepth = 3;

export const skillFilesBelow = (folder: string, boundary: Boundary): string[] =>
  filesBelow(folder, "SKILL.md", boundary, () => {}).filter((path) => basename(path) === "SKILL.md");

function findSkillFiles(folder: string, boundary: Boundary, findings: Findings, depth = 0): string[] {
  if (!existsSync(folder)) return [];
  let names: string[] = [];
  try {
    if (boundary === undefined || realPathWithin(folder, boundary)) names = namesIn(folder);
  } catch (error) {
    findings.fail("skill", folder, error);
  }
  const own = names.find((name) => name.toLowerCase() === "skill.md");
  if (own) return [join(folder, own)];
  if (depth === maxDepth) {
    for (const path of skillFilesBelow(folder, boundary))
      findings.skip("skill", path, `it is over ${maxDepth} folders deep`);
    return [];
  }
  return names
    .filter((name) => !name.startsWith(".") && name !== "node_modules")
    .flatMap((name) => findSkillFiles(join(folder, name), boundary, findings, depth + 1));
}

/** Codex keeps this choice in a file beside the skill. */
function isManualInCodex(folder: string, boundary: Boundary): boolean {
  const path = join(folder, "agents", "openai.yaml");
  const text = existsSync(path) ? attempt(() => textWithin(path, boundary)) : undefined;
  return /^[ \t]+allow_implicit_invocation:[ \t]*false\b/m.test(text ?? "");
}

async function readSkill(path: string, boundary: Boundary): Promise<Skill> {
  const document = await parseDocument(path, textWithin(path, boundary) ?? "");
  const { fields, body } = document;
  const folder = dirname(path);
  const name = nameFrom(fields.name ?? basename(folder));
  const about = oneLine(`${descriptionOf(document)} ${fields.when_to_use ?? ""}`, maxDescription);
  if (!name || !about) throw badFile(`${path}:1`, "a skill needs a name and a description");
  const manual = isTrue(fields["disable-model-invocation"]) || isManualInCodex(folder, boundary);
  const remarks = [...(manual ? ["only you can invoke it"] : []), ...remarksOn(document)];
  return { name, about, body, path, folder, boundary, manual, fields, remarks };
}

/** Reads the skills in `skills/` of each source. */
export async function readSkills(
  sources: readonly Place[],
  findings: Findings,
  isDenied?: (path: string) => boolean,
): Promise<Skill[]> {
  const skills: Skill[] = [];
  for (const { folder, boundary } of sources) {
    for (const path of findSkillFiles(join(folder, "skills"), boundary, findings)) {
      const skill = await findings.attempt("skill", path, () =>
        isDenied?.(path) ? void findings.skip("skill", path, deniedReason) : readSkill(path, boundary),
      );
      if (skill) skills.push(skill);
    }
  }
  return skills;
}

export function skillsSection(skills: readonly Skill[]): string | undefined {
  if (skills.length === 0) return undefined;
  return `Skills. Before a task that one fits, load it with: skill NAME\n${listingOf(skills)}`;
}

/** The skills of a subfolder are not in the prompt. The model hears of them when it first works there. */
export function nestedSkillsNote(skills: readonly Skill[], folder: string, root: string): string {
  const files = skills.map(({ path, about }) => ({ name: relative(root, path), about }));
  return `Skills for ${folder}/. Before a task that one fits, read its file.\n${listingOf(files)}`;
}

/** Returns a skill's text. A repository's skill gets a path relative to the root, which is valid in any worktree. */
export function skillText({ name, body, folder }: Skill, root: string): string {
  const place = isWithin(folder, root) ? relative(root, folder) : folder;
  return `The skill ${name}. Its files are in ${place}; print one with: skill ${name} FILE\n\n${withClaudeVariables(body, place)}`;
}

/** Implements the `skill` verb. The host reads the files, since the worktree lacks ignored skills and the user's. */
export function runSkillVerb(args: readonly string[], skills: readonly Skill[], root: string): string {
  const [name = "", file, extra] = args;
  const skill = skills.find((one) => one.name === name);
  if (!skill || extra !== undefined) {
    const problem = skill ? "Expected one FILE at most." : `There is no skill "${oneLine(name, 64)}".`;
    throw new ProfferError(
      "usage",
      problem,
      `Skills: ${someOf(
        skills.map((one) => one.name),
        50,
      )}`,
    );
  }
  if (file === undefined) return skillText(skill, root);
  const folder = realPathWithin(skill.folder, skill.boundary) ?? skill.folder;
  const path = resolve(folder, file);
  const real = isWithin(path, folder) ? realPathWithin(path, folder) : undefined;
  // A repository could link a skill to the repository's root, which would expose its ignored files.
  if (!real || (skill.boundary && (folder === skill.boundary || isPrivate(relative(skill.boundary, real)))))
    throw new ProfferError("refused", `The skill has no file ${file}.`, `List them with: skill ${name} .`);
  if (!statSync(real).isDirectory()) return textWithin(path, folder) ?? "";
  return pathsIn(real, folder, [])
    .map((one) => join(file, basename(one)))
    .join("\n");
}
