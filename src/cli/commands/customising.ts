import { ProfferError } from "../../base/errors.ts";
import { byteSize, oneLine } from "../../base/text.ts";
import { collect } from "../../customising/collection.ts";
import { type Installed, installedPackages } from "../../customising/installed.ts";
import { Memory } from "../../customising/memory.ts";
import { projectAround } from "../../session/customisations.ts";
import { findFolders } from "../../settings/folders.ts";
import { parseJsonFile } from "../../settings/json-file.ts";
import {
  checkoutAround,
  grantTrust,
  hasProjectFolder,
  projectFolder,
  readContent,
  revokeTrust,
  standingOf,
} from "../../settings/trust.ts";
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

async function trust({ cwd, env, flags }: Invocation): Promise<number | undefined> {
  const folders = findFolders(env);
  const root = checkoutAround(cwd);
  if (!root) throw new ProfferError("usage", `${cwd} is not in a git repository.`, "Change to the checkout to trust.");
  const folder = `${root}/${projectFolder}`;
  if (flags.check && flags.revoke)
    throw new ProfferError("usage", "--check changes nothing, and --revoke does.", "Pass one of them.");
  if (flags.revoke) {
    revokeTrust(root, folders);
    return void print(`${folder} is not trusted.`);
  }
  const content = hasProjectFolder(root, folders) ? readContent(root) : new Map<string, Buffer>();
  if (content.size === 0) return void print(`Nothing in ${folder} needs trust.`);
  const { values } = parseJsonFile(`${folder}/settings.json`, content.get("settings.json") ?? Buffer.alloc(0));
  printTable([
    ...[...content].map(([path, bytes]) => ["file", oneLine(path), byteSize(bytes.length)]),
    ...Object.entries(values).map(([name, value]) => ["setting", oneLine(name), JSON.stringify(value)]),
  ]);
  if (!flags.check) grantTrust(root, content, folders);
  const standing = standingOf(root, content, folders);
  const words = {
    trusted: "is trusted, until any of this changes",
    changed: "has changed since you trusted it",
    untrusted: "is not trusted",
  };
  print(`${folder} ${words[standing]}.`);
  return standing === "trusted" ? 0 : 1;
}

async function listCustomisations({ cwd, env, flags, context }: Invocation): Promise<undefined> {
  const { folders, settings } = context();
  const notices = [...settings.notices];
  const found = await collect({ folders, ...(await projectAround(cwd, env)) }, (notice) => notices.push(notice));
  const { verbs = [], commands = [] } = found.extensions?.added ?? {};
  const kinds = {
    instructions: found.instructions.map(({ path }) => ({ name: path, about: "" })),
    skill: [...found.skills.values()],
    template: [...found.templates.values()],
    agent: [...found.agents.values()],
    extension: (found.extensions?.paths ?? []).map((path) => ({ name: path, about: "" })),
    verb: verbs,
    command: commands,
  };
  const rows = Object.entries(kinds).flatMap(([kind, items]) =>
    items.map(({ name, about }) => ({ kind, name, about })),
  );
  for (const notice of notices) remark(`note: ${notice}`, "yellow");
  if (flags.json) printJson(rows);
  else
    for (const { kind, name, about } of rows) print(`${kind.padEnd(12)}  ${name}${about && `: ${oneLine(about, 80)}`}`);
}

export const customisingCommands: Command[] = [
  {
    name: "customisations",
    about: "list the instructions, skills, templates, agents and extensions that count here",
    flags: jsonFlag,
    run: listCustomisations,
  },
  {
    name: "trust",
    about: "let this checkout's .proffer/ count, as it is now",
    flags: { check: { about: "only show it; exit 1 unless it is trusted" }, revoke: { about: "take the trust back" } },
    more: "Its extensions run on your machine, unconfined, and its settings can send your key to another gateway.",
    run: trust,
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
