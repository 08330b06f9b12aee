/** The user's own slash commands. If names clash, extensions win over templates, and templates over skills. */
import { ProfferError } from "../base/errors.ts";
import type { Collection } from "./collection.ts";
import type { Asking } from "./extension-api.ts";
import { skillText } from "./skills.ts";
import { byName } from "./sources.ts";

export interface OwnCommand {
  /** Without the slash. */
  name: string;
  about: string;
  /** Receives the text typed after the name. If it returns text, that becomes the prompt. */
  run(typed: string, asking: Asking): unknown;
}

/** `root` is the top of the checkout. */
export function commandsOf({ extensions, templates, skillCommands, skills }: Collection, root: string): OwnCommand[] {
  const all: OwnCommand[] = [
    ...(extensions?.added.commands ?? []),
    ...[...templates.values(), ...skillCommands].map(({ name, about, fill }) => ({
      name,
      about,
      run: (typed: string) => fill(typed).trim(),
    })),
    ...[...skills.values()].map((skill) => ({
      name: `skill:${skill.name}`,
      about: skill.about,
      run(typed: string) {
        const text = skillText(skill, root);
        return text.includes("$ARGUMENTS") ? text.replaceAll("$ARGUMENTS", () => typed) : `${text}\n\n${typed}`.trim();
      },
    })),
  ];
  return [...byName(all).values()];
}

/** Expands a slash command to its prompt, or to null if it gives none. Other text is returned unchanged. */
export async function expand(task: string, commands: readonly OwnCommand[], asking: Asking): Promise<string | null> {
  const [, name = "", typed = ""] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(task.trim()) ?? [];
  const command = name && commands.find((one) => one.name === name);
  if (!command && name.startsWith("skill:"))
    throw new ProfferError("usage", `There is no /${name}.`, "`proffer customisations` lists the skills.");
  if (!command) return task;
  const prompt = await command.run(typed, asking);
  return typeof prompt === "string" && prompt.trim() ? prompt : null;
}
