import { type Installed, installedPackages } from "../../customising/installed.ts";
import { print, printJson, printTable } from "../../terminal/print.ts";
import { type Command, type Invocation, jsonFlag } from "../command.ts";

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

export const packageCommands: Command[] = [
  { name: "packages", about: "list the installed packages", flags: jsonFlag, run: listPackages },
  { name: "packages list", about: "the same as `proffer packages`", flags: jsonFlag, run: listPackages },
  {
    name: "packages add",
    words: "SOURCE…",
    about: "install extensions, skills, prompts, agents and themes from npm or git",
    flags: jsonFlag,
    more: "SOURCE is npm:NAME[@VERSION], a git URL or git:PATH. The last two may end in #REF.\nA package's extensions run outside the sandbox.",
    run: (invocation) => install(invocation.words, invocation),
  },
  {
    name: "packages update",
    words: "[NAME…]",
    about: "reinstall the named packages from their sources, or all packages if none is named",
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
