import { appendFileSync, copyFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { together } from "../../base/concurrency.ts";
import { bytesOf, ifPresent, removeTree, writeWithFolders } from "../../base/files.ts";
import { type Env, runProgram } from "../../base/programs.ts";
import { formatConfig, parseConfig, pick } from "../../git/config.ts";
import { copyIndex } from "../../git/index-file.ts";
import { refusal, wrongCall } from "../arguments.ts";
import { checkGitArguments } from "../git-permissions.ts";
import { LineFile } from "../output/line-file.ts";
import { firstPage } from "../output/page.ts";
import type { Verb, VerbContext } from "../verb.ts";

const usualCommits = 20;
const timeoutMs = 120_000;
/** Looking for changes inside a submodule would start a git there, which reads that submodule's config. */
const noSubmodules = "--ignore-submodules=dirty";
/** The commands, each with the options that come before the caller's. */
const commands = new Map([
  ["log", [`--max-count=${usualCommits}`]],
  ["show", []],
  ["diff", [noSubmodules]],
  ["blame", []],
  ["status", ["--short", noSubmodules]],
]);
/** These write a file or start a program. Git also takes an option by the start of its name. */
const refused = ["--output", "--help", "--ext-diff", "--submodule", "--ignore-submodules", "--remerge-diff"];
/** These say how files are stored, and name no program. */
const copiedSettings = ["autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode"];

/** Makes a git directory with the repository's objects, refs and index, but none of its config or hooks. */
async function cleanGit(folder: string, { root, env }: VerbContext): Promise<Env> {
  const places = ["--git-dir", "--git-common-dir", "--show-toplevel", "--show-object-format"];
  const [found, settings] = await together([
    runProgram("git", ["rev-parse", "--path-format=absolute", ...places], { cwd: root, env }),
    runProgram("git", ["config", "--list", "-z"], { cwd: root, env }),
  ]);
  const [gitDir, commonDir, top, format] = found.stdout.toString().split("\n");
  if (found.status !== 0 || !gitDir || !commonDir || !top) {
    throw refusal(`Git cannot read this repository: ${found.stderr}`, "Use read and search.");
  }
  const storage = copiedSettings.map((name) => `core.${name}`);
  const config = formatConfig({
    "core.repositoryformatversion": format === "sha1" ? "0" : "1",
    "extensions.objectformat": format === "sha1" ? undefined : format,
    "core.quotepath": "false",
    ...Object.fromEntries(["", "ssh.", "x509."].map((kind) => [`gpg.${kind}program`, "false"])),
    ...pick(parseConfig(settings.stdout), storage),
  });
  writeWithFolders(join(folder, "config"), config);
  writeWithFolders(join(folder, "objects/info/alternates"), `${join(commonDir, "objects")}\n`);
  copyFileSync(join(gitDir, "HEAD"), join(folder, "HEAD"));
  copyIndex(join(gitDir, "index"), join(folder, "index"));
  for (const name of ["refs", "packed-refs", "shallow"]) symlinkSync(join(commonDir, name), join(folder, name));
  for (const name of ["exclude", "attributes"].map((one) => join("info", one))) {
    writeWithFolders(join(folder, name), bytesOf(join(commonDir, name)));
  }
  const nothingElse = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_NO_REPLACE_OBJECTS: "1" };
  return { PATH: env.PATH, TMPDIR: env.TMPDIR, GIT_DIR: folder, GIT_WORK_TREE: top, ...nothingElse };
}

export const git: Verb = {
  name: "git",
  usage: "git log|show|diff|blame|status [ARG…]",
  about: "read history and changes, without a shell",
  details: `log gives ${usualCommits} commits unless -n is given. A plain diff includes new files.`,
  effect: "reads",
  async run([command = "", ...args], context) {
    const first = commands.get(command);
    if (!first) throw wrongCall("This verb only reads.", "Each argument is an item of args.");
    const options = args
      .slice(0, args.includes("--") ? args.indexOf("--") : undefined)
      .map((arg) => arg.split("=")[0] ?? "");
    const bad = options.find((option) => option.length > 3 && refused.some((name) => name.startsWith(option)));
    if (bad) throw refusal(`${bad} is not taken, since it can write a file or start a program.`, "Leave it out.");

    mkdirSync(context.outputs, { recursive: true });
    const folder = mkdtempSync(join(context.outputs, "git-"));
    try {
      const env = await cleanGit(folder, context);
      appendFileSync(join(folder, "info", "attributes"), await checkGitArguments(args, env, context));
      if (command === "diff") {
        const listed = await runProgram("git", ["ls-files", "-z", "--others", "--exclude-standard"], {
          cwd: context.root,
          env,
        });
        const input = listed.stdout
          .toString("latin1")
          .split("\0")
          .filter((path) => path && !path.endsWith("/"));
        const add = ["--literal-pathspecs", "add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul"];
        if (input.length > 0)
          await runProgram("git", add, { cwd: context.root, env, input: Buffer.from(input.join("\0"), "latin1") });
      }
      const { number, signal } = context;
      const { ending, output } = await context.shell.run(
        "git",
        [command, ...first, ...args],
        { number, signal, timeoutMs },
        env,
      );
      if (ending.kind === "timed-out")
        throw refusal("Git took too long, and was ended.", "Name fewer commits or files.");
      if (ending.kind !== "exited") return { text: "Cancelled.", failed: true };
      const text = await LineFile.with(output.path, (file) => (file.size === 0 ? "" : firstPage(file, output.id)));
      if (text === "") ifPresent(() => rmSync(output.path));
      const commits = text.match(/^(commit )?[0-9a-f]{7,}\b/gm)?.length;
      const isCut =
        command === "log" && commits === usualCommits && !args.some((arg) => /^-(n|\d|-max-count)/.test(arg));
      const notes = [isCut && `[only the first ${usualCommits} commits are listed; -n N gives more]`, output.loss];
      return { text: [text, ...notes].filter(Boolean).join("\n"), failed: ending.code > 1 };
    } finally {
      removeTree(folder);
    }
  },
};
