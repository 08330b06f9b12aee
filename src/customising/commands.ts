/** The user's own slash commands: those of extensions, templates and skills, in that order of rank. */
import { ProfferError } from "../base/errors.ts";
import type { Collection } from "./collection.ts";
import type { Asking } from "./extension-api.ts";
import { skillText } from "./skills.ts";
import { byName } from "./sources.ts";
import { fillIn } from "./templates.ts";

export interface OwnCommand {
  /** Without the slash. */
  name: string;
  about: string;
  /** Gets what was typed after the name. Text that it gives is the prompt. */
  run(typed: string, asking: Asking): unknown;
}

/** `root` is the top of the checkout. */
export function commandsOf({ extensions, templates, skills }: Collection, root: string): OwnCommand[] {
  const all: OwnCommand[] = [
    ...(extensions?.added.commands ?? []),
    ...[...templates.values()].map(({ name, about, body }) => ({
      name,
      about,
      run: (typed: string) => fillIn(body, typed).trim(),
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

/** What the model is to get for a task, or null for nothing. Text that names no command stays as it is. */
export async function expand(task: string, commands: readonly OwnCommand[], asking: Asking): Promise<string | null> {
  const [, name = "", typed = ""] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(task.trim()) ?? [];
  const command = name && commands.find((one) => one.name === name);
  if (!command && name.startsWith("skill:"))
    throw new ProfferError("usage", `There is no /${name}.`, "`proffer customisations` lists the skills.");
  if (!command) return task;
  const prompt = await command.run(typed, asking);
  return typeof prompt === "string" && prompt.trim() ? prompt : null;
}
