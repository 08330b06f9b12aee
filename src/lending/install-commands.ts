/** The commands that bring the user's installed packages up to date with changed manifests and lock files. */

import { basename, dirname } from "node:path";
import { entryAt } from "../base/files.ts";
import { shellWord } from "../base/text.ts";
import { ancestorsOf, type GitPath, joinPaths, onDisk, showPath, top } from "../git/paths.ts";
import { conventions, javascript, python } from "./conventions.ts";

interface Installers {
  declaredIn: RegExp;
  /** Each command by the file that shows it to be in use. The one nearest to the changed file counts. */
  byFile: Record<string, string>;
  /** The command where there is no such file. It runs in the changed file's folder. */
  otherwise?(name: string): string | undefined;
}

const single = (declaredIn: RegExp, command: string): Installers => ({
  declaredIn,
  byFile: {},
  otherwise: () => command,
});

/** Cargo, Go, Maven, Gradle and .NET are absent, since they fetch what they lack when they build. */
const installers: readonly Installers[] = [
  {
    declaredIn: javascript.declaredIn,
    byFile: {
      ...{ "pnpm-lock.yaml": "pnpm install", "pnpm-workspace.yaml": "pnpm install", "yarn.lock": "yarn install" },
      ...{ "bun.lock": "bun install", "bun.lockb": "bun install", "package-lock.json": "npm install" },
    },
    otherwise: () => "npm install",
  },
  {
    declaredIn: python.declaredIn,
    byFile: {
      ...{ "uv.lock": "uv sync", "poetry.lock": "poetry install" },
      ...{ "pdm.lock": "pdm sync", Pipfile: "pipenv install" },
    },
    otherwise: (name) =>
      name.endsWith(".txt")
        ? `pip install -r ${shellWord(name)}`
        : name.endsWith(".in")
          ? undefined
          : "pip install -e .",
  },
  ...conventions.flatMap(({ declaredIn, install }) => (install ? single(declaredIn, install) : [])),
  single(/(^|\/)\.terraform\.lock\.hcl$/, "terraform init"),
];

/** The commands are meant for the root of the checkout, which must hold the changed files already. */
export function installCommands(root: string, changed: readonly GitPath[]): string[] {
  const commands = installers.flatMap(({ declaredIn, byFile, otherwise }) =>
    changed
      .filter((path) => declaredIn.test(path))
      .flatMap((path) => {
        const inUse = [top, ...ancestorsOf(path)].reverse().flatMap((folder) =>
          Object.entries(byFile)
            .filter(([file]) => entryAt(onDisk(root, joinPaths(folder, file))))
            .map(([, command]) => ({ folder, command })),
        );
        const own = { folder: dirname(path).replace(/^\.$/, ""), command: otherwise?.(basename(showPath(path))) };
        const { folder, command } = inUse[0] ?? own;
        if (!command) return [];
        return folder ? `(cd ${shellWord(`./${showPath(folder as GitPath)}`)} && ${command})` : command;
      }),
  );
  return [...new Set(commands)];
}

export const installAdvice = (commands: readonly string[]): string =>
  `A manifest or lock file has changed. To install what it asks for, run: ${commands.join(" && ")}`;
