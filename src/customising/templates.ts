/** Prompt templates, used as `/NAME ARGS`: proffer's `prompts/`, Claude Code's commands and skills, and Codex's prompts. */
import { basename, dirname, join, relative } from "node:path";
import { isWithin } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import { badFile, filesBelow, textWithin } from "../settings/bounded-files.ts";
import type { Findings } from "./findings.ts";
import { descriptionOf, type MarkdownDocument, nameFrom, parseDocument } from "./front-matter.ts";
import { fillIn, fillInAsClaude, fillInAsCodex, remarksOn, withClaudeVariables } from "./placeholders.ts";
import { type Skill, skillText } from "./skills.ts";
import type { Place } from "./sources.ts";

export interface Template {
  name: string;
  about: string;
  path: string;
  remarks?: string[];
  /** Gives the prompt for the text that was typed after the name. */
  fill(typed: string): string;
}

/** Whose rules a template follows. */
export type Dialect = "proffer" | "claude" | "codex";

const aboutOf = (document: MarkdownDocument): string =>
  oneLine([document.fields["argument-hint"], descriptionOf(document)].filter(Boolean).join(" "), 200);

const argumentNames = ({ fields }: MarkdownDocument): string[] => fields.arguments?.match(/[^\s,]+/g) ?? [];

/** `file` is the path from the folder of templates. */
function templateFrom(
  path: string,
  file: string,
  document: MarkdownDocument,
  dialect: Dialect,
  root: string,
): Template {
  const { body } = document;
  if (!body) throw badFile(`${path}:1`, "the template is empty");
  const name = nameFrom(`${dialect === "codex" ? "prompts:" : ""}${file.slice(0, -3).replaceAll("/", ":")}`);
  const common = { name, about: aboutOf(document), path };
  if (dialect === "proffer") return { ...common, fill: (typed) => fillIn(body, typed) };
  if (dialect === "codex") return { ...common, fill: (typed) => fillInAsCodex(body, typed, name) };
  const folder = isWithin(path, root) ? relative(root, dirname(path)) : dirname(path);
  return {
    ...common,
    remarks: remarksOn(document),
    fill: (typed) => fillInAsClaude(withClaudeVariables(body, folder), typed, argumentNames(document)),
  };
}

/** Only Claude Code looks in subfolders, whose names become part of the command's. */
export async function readTemplates(
  sources: readonly Place[],
  dialect: Dialect,
  root: string,
  findings: Findings,
): Promise<Template[]> {
  const templates: Template[] = [];
  for (const { folder: parent, boundary } of sources) {
    const folder = join(parent, dialect === "claude" ? "commands" : "prompts");
    for (const path of filesBelow(folder, ".md", boundary, (path, error) => findings.fail("template", path, error))) {
      const file = relative(folder, path);
      if (dialect !== "claude" && file.includes("/")) {
        findings.skip("template", path, "it is in a subfolder of prompts/");
        continue;
      }
      const template = await findings.attempt("template", path, async () => {
        const document = await parseDocument(path, textWithin(path, boundary) ?? "");
        return templateFrom(path, file, document, dialect, root);
      });
      if (template) templates.push(template);
    }
  }
  return templates;
}

/** In Claude Code a skill is also a command, which has the name of its folder. */
export function commandOfSkill(skill: Skill, root: string): Template {
  return {
    name: nameFrom(basename(skill.folder)),
    about: aboutOf(skill),
    path: skill.path,
    fill: (typed) => fillInAsClaude(skillText(skill, root), typed, argumentNames(skill)),
  };
}
