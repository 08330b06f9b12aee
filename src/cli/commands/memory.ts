import { Memory, type Rewrite } from "../../customising/memory.ts";
import { projectAround } from "../../session/customisations.ts";
import { modelFor } from "../../settings/context.ts";
import { checkoutAround } from "../../settings/trust.ts";
import { print, printJson, printNote, printTable } from "../../terminal/print.ts";
import { type Command, type Invocation, jsonFlag } from "../command.ts";

async function memoryOf({ cwd, env, context }: Invocation): Promise<Memory> {
  return new Memory(context().folders, checkoutAround(cwd) ? await projectAround(cwd, env) : undefined);
}

async function listNotes(invocation: Invocation): Promise<undefined> {
  const notes = (await memoryOf(invocation)).list();
  if (invocation.flags.json) printJson(notes);
  else if (notes.length === 0) print("no notes");
  else printTable(notes.map(({ id, scope, text }) => [id, scope, text]));
}

function showRewrite({ removed, added }: Rewrite): void {
  for (const { scope, text } of removed) print(`- (${scope}) ${text}`, "red");
  for (const { scope, text } of added) print(`+ (${scope}) ${text}`, "green");
}

async function tidyNotes(invocation: Invocation): Promise<undefined> {
  const { tidy } = await import("../../customising/tidy.ts");
  const { cancelOnSignals } = await import("../../terminal/signals.ts");
  const memory = await memoryOf(invocation);
  const notes = memory.list();
  const change = await tidy(notes, () => modelFor(invocation.context()), cancelOnSignals(), printNote);
  const isChanged = change.removed.length + change.added.length > 0;
  const backup = isChanged && !invocation.flags["dry-run"] ? memory.rewrite(change) : null;
  if (invocation.flags.json) return void printJson({ ...change, backup });
  showRewrite(change);
  if (backup) print(`The old notes are in ${backup}. \`proffer memory restore\` brings them back.`);
  else print(notes.length === 0 ? "no notes" : isChanged ? "Nothing was changed." : "The notes need no tidying.");
}

export const memoryCommands: Command[] = [
  { name: "memory", about: "list the notes that are saved for later sessions", flags: jsonFlag, run: listNotes },
  { name: "memory list", about: "the same as `proffer memory`", flags: jsonFlag, run: listNotes },
  {
    name: "memory add",
    words: "TEXT…",
    about: "save a note for this project's later sessions",
    flags: { user: { about: "save the note for all your projects" } },
    async run(invocation) {
      print(
        (await memoryOf(invocation)).add(invocation.flags.user ? "user" : "project", invocation.words.join(" ")).id,
      );
    },
  },
  {
    name: "memory remove",
    words: "ID…",
    about: "remove notes",
    async run(invocation) {
      for (const { text } of (await memoryOf(invocation)).remove(invocation.words)) print(`removed: ${text}`);
    },
  },
  {
    name: "memory tidy",
    about: "back up the notes, then have the model merge and prune them",
    flags: { "dry-run": { about: "only show what would change" }, ...jsonFlag },
    settings: ["model", "endpoint", "api", "provider", "thinking"],
    run: tidyNotes,
  },
  {
    name: "memory restore",
    about: "undo the last `memory tidy`",
    run: async (invocation) => void showRewrite((await memoryOf(invocation)).restore()),
  },
];
