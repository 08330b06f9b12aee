import { type Installed, installedPackages } from "../../customising/installed.ts";
import { Memory, type Rewrite } from "../../customising/memory.ts";
import { projectAround } from "../../session/customisations.ts";
import { modelFor } from "../../settings/context.ts";
import { checkoutAround } from "../../settings/trust.ts";
import { print, printJson, printTable, remark } from "../../terminal/print.ts";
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

async function showPackages(packages: readonly Installed[], { flags }: Invocation): Promise<undefined> {
  const { contentsOf, shownSource } = await import("../../customising/packages.ts");
  const rows = packages.map((one) => {
    const { name, revision, folder } = one;
    return { name, revision, source: shownSource(one), contents: contentsOf(folder), folder };
  });
  if (flags.json) printJson(rows);
  else if (rows.length === 0) print("no packages");
  else printTable(rows.map(({ name, revision, source, contents }) => [name, revision, contents.join(", "), source]));
}

const listPackages = (invocation: Invocation): Promise<undefined> =>
  showPackages(installedPackages(invocation.context().folders), invocation);

/** Installs packages. Ctrl+C waits for npm or git to finish, so that no package is left half installed. */
async function install(sources: readonly string[], invocation: Invocation): Promise<undefined> {
  const { addPackage } = await import("../../customising/packages.ts");
  const { cancelOnSignals } = await import("../../terminal/signals.ts");
  const installer = { ...invocation, folders: invocation.context().folders, signal: cancelOnSignals() };
  const added: Installed[] = [];
  try {
    for (const source of sources) added.push(await addPackage(source, installer));
  } finally {
    if (added.length > 0 || sources.length === 0) await showPackages(added, invocation);
  }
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
  const notify = (message: string): void => remark(`note: ${message}`, "yellow");
  const change = await tidy(notes, () => modelFor(invocation.context()), cancelOnSignals(), notify);
  const isChanged = change.removed.length + change.added.length > 0;
  const backup = isChanged && !invocation.flags["dry-run"] ? memory.rewrite(change) : null;
  if (invocation.flags.json) return void printJson({ ...change, backup });
  showRewrite(change);
  if (backup) print(`The old notes are in ${backup}. \`proffer memory restore\` brings them back.`);
  else print(notes.length === 0 ? "no notes" : isChanged ? "Nothing was changed." : "The notes need no tidying.");
}

export const customisingCommands: Command[] = [
  {
    name: "customisations",
    about: "list all that customises proffer here, and say what of it does not count",
    flags: jsonFlag,
    settings: ["noOtherAgents"],
    run: async (invocation) => (await import("./customisations.ts")).listCustomisations(invocation),
  },
  {
    name: "trust",
    about: "let this checkout's .proffer/, MCP servers and agents count, as they are now",
    flags: { check: { about: "only show it; exit 1 unless it is trusted" }, revoke: { about: "take the trust back" } },
    more: "Its extensions run on your machine, unconfined, and its settings can send your key to another gateway.",
    run: async (invocation) => (await import("./trust.ts")).trust(invocation),
  },
  { name: "memory", about: "list the notes that `remember` has kept", flags: jsonFlag, run: listNotes },
  { name: "memory list", about: "the same", flags: jsonFlag, run: listNotes },
  {
    name: "memory add",
    words: "TEXT…",
    about: "keep a note for this project",
    flags: { user: { about: "keep it for all your projects" } },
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
    about: "have the model merge and prune the notes, after a backup",
    flags: { "dry-run": { about: "only show what would change" }, ...jsonFlag },
    settings: ["model", "endpoint", "api", "provider", "thinking"],
    run: tidyNotes,
  },
  {
    name: "memory restore",
    about: "undo the last `memory tidy`",
    run: async (invocation) => void showRewrite((await memoryOf(invocation)).restore()),
  },
  { name: "packages", about: "list the installed packages", flags: jsonFlag, run: listPackages },
  { name: "packages list", about: "the same", flags: jsonFlag, run: listPackages },
  {
    name: "packages add",
    words: "SOURCE…",
    about: "install extensions, skills, prompts, agents and themes from npm or git",
    flags: jsonFlag,
    more: "SOURCE is npm:NAME[@VERSION], a git URL or git:PATH. The last two may end in #REF.\nA package's extensions run on your machine, unconfined.",
    run: (invocation) => install(invocation.words, invocation),
  },
  {
    name: "packages update",
    words: "[NAME…]",
    about: "install packages again from their sources; all if none is named",
    flags: jsonFlag,
    async run(invocation) {
      const { packageNamed } = await import("../../customising/packages.ts");
      const folders = invocation.context().folders;
      const named = invocation.words.map((name) => packageNamed(name, folders));
      await install(
        (named.length > 0 ? named : installedPackages(folders)).map(({ source }) => source),
        invocation,
      );
    },
  },
  {
    name: "packages remove",
    words: "NAME…",
    about: "remove packages",
    async run({ words, context }) {
      const { packageNamed, removePackage } = await import("../../customising/packages.ts");
      const { folders } = context();
      for (const one of [...new Set(words)].map((name) => packageNamed(name, folders))) {
        removePackage(one, folders);
        print(`removed: ${one.name}`);
      }
    },
  },
];
