import * as z from "zod";
import { oneLine, someOf } from "../base/text.ts";
import { filesNamedIn } from "./edits/diff.ts";
import { wordsIn } from "./repair.ts";
import { type Access, verbNamed, verbsFor } from "./verb-table.ts";

export const toolDefinition = {
  name: "proffer" as const,
  description: 'Runs one verb in the repository, e.g. {"args":["read","src/a.js"]}. One array item per argument.',
  schema: {
    type: "object" as const,
    properties: { args: { type: "array", items: { type: "string" }, minItems: 1 } },
    required: ["args"],
    additionalProperties: false,
  },
};

export const inputSchema = z.strictObject({ args: z.array(z.string()).min(1) });
const namesAVerb = z.object({ args: z.tuple([z.string()], z.unknown()) });

/** Validates a call. Returns its arguments, or an error message for the model. */
export function checkCall(input: unknown, access: Access): { args: string[] } | { problem: string } {
  const allowed = verbsFor(access);
  const name = namesAVerb.safeParse(input).data?.args[0];
  const verb = allowed.find((one) => one.name === name);
  const args = inputSchema.safeParse(input).data?.args;
  if (args && verb) return { args };

  const usage = verb ? `Usage: ${verb.usage}` : `Verbs:\n${allowed.map((one) => one.usage).join("\n")}`;
  if (!args) return { problem: `The input must be {"args": ["VERB", …]}: strings only, and no other field.\n${usage}` };
  const reason = verbNamed(name)
    ? `${name} is not available: this run is --${access}.`
    : `There is no verb "${oneLine(name ?? "", 60)}". The verb and each argument are separate items of args.`;
  return { problem: `${reason}\n${usage}` };
}

/** Describes a call in one printable line, without file contents. */
export function summarise(input: unknown): string {
  const args = wordsIn(input);
  if (!args) return "(invalid input)";
  const [name = "", ...rest] = args;
  if (name === "patch") return oneLine(`patch ${someOf(filesNamedIn(rest[0] ?? ""), 5)}`, 160);
  const shown = verbNamed(name)?.effect === "edits" ? rest.slice(0, 1) : rest;
  const [firstLine = "", ...more] = [name, ...shown].join(" ").trim().split("\n", 2);
  return oneLine(firstLine + (more.length > 0 ? " …" : ""), 160);
}
