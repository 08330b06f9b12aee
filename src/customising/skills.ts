/** Skills in the Agent Skills format: a folder with a SKILL.md, and whatever files that refers to. */
import { statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { isWithin } from "../base/files.ts";
import { oneLine, someOf } from "../base/text.ts";
import { type Boundary, badFile, isPrivate, realPathWithin, textWithin } from "../settings/bounded-files.ts";
import { descriptionOf, nameFrom, parseDocument } from "./front-matter.ts";
import { orNotice, pathsIn } from "./sources.ts";

export interface Skill {
  name: string;
  about: string;
  body: string;
  folder: string;
  boundary: Boundary;
  /** If set, only the user may invoke the skill, so the prompt does not list it. */
  manual: boolean;
}

interface SkillFile {
  path: string;
  boundary: Boundary;
}

/** The Agent Skills format sets this limit. */
const maxDescription = 1024;
/** How deep to search, since skill collections group their skills in subfolders. */
const maxDepth = 3;

export function findSkillFiles(folder: string, boundary: Boundary, notices: string[], depth = 0): SkillFile[] {
  const paths = pathsIn(folder, boundary, notices);
  const own = paths.find((path) => basename(path).toLowerCase() === "skill.md");
  if (own) return [{ path: own, boundary }];
  if (depth === maxDepth) return [];
  return paths
    .filter((path) => basename(path) !== "node_modules")
    .flatMap((path) => findSkillFiles(path, boundary, notices, depth + 1));
}

export function readSkill({ path, boundary }: SkillFile, notices: string[]): Skill[] {
  const skill = orNotice(notices, (): Skill => {
    const document = parseDocument(path, textWithin(path, boundary) ?? "");
    const { fields, body } = document;
    const folder = dirname(path);
    const name = nameFrom(fields.name ?? basename(folder));
    const about = oneLine(descriptionOf(document), maxDescription);
    if (!name || !about) throw badFile(`${path}:1`, "a skill needs a name and a description");
    return {
      name,
      about,
      body,
      folder,
      boundary,
      manual: /^(true|yes)$/i.test(fields["disable-model-invocation"] ?? ""),
    };
  });
  return skill ? [skill] : [];
}

export function skillsSection(skills: readonly Skill[]): string | undefined {
  const lines = skills.map(({ name, about }) => `- ${name}: ${about}`);
  return lines.length > 0
    ? `Skills. Before a task that one fits, load it with: skill NAME\n${lines.join("\n")}`
    : undefined;
}

/** Returns a skill's text. A repository's skill gets a path relative to the root, which is valid in any worktree. */
export function skillText({ name, body, folder }: Skill, root: string): string {
  const place = isWithin(folder, root) ? relative(root, folder) : folder;
  return `The skill ${name}. Its files are in ${place}; print one with: skill ${name} FILE\n\n${body}`;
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
