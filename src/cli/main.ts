import { exitCodes, ProfferError, toProfferError } from "../base/errors.ts";
import { version } from "../base/installation.ts";
import { oneLine } from "../base/text.ts";
import { closeOpenExtensions } from "../customising/open-extensions.ts";
import { detachedRunWord, refuseRun } from "../headless/headless.ts";
import { type Context, loadContext } from "../settings/context.ts";
import { flagLayer } from "../settings/layers.ts";
import type { Layer } from "../settings/table.ts";
import { flush, watchOutput } from "../terminal/output-errors.ts";
import { divert, print, printError, remark, stderr } from "../terminal/print.ts";
import type { Command } from "./command.ts";
import { impliedUi, uiCommand } from "./commands/ui.ts";
import { commands } from "./commands.ts";
import { commandHelp, overview } from "./help.ts";
import { suggestCommand } from "./misspelling.ts";
import { parseArguments, pickCommand, wrongUsage } from "./parse.ts";

async function invoke(command: Command, args: string[]): Promise<number | undefined> {
  const { words, flags } = parseArguments(command, args);
  if (flags.help) return void print(await commandHelp(command));
  const [cwd, env] = [process.cwd(), { ...process.env }];
  const context = (above?: Layer): Context => ({
    ...loadContext({ ...flagLayer(flags, command.settings ?? []), ...above }, cwd, env),
    askToHandOver: async (...request) => (await import("../control/hand-over.ts")).askToHandOver(...request),
  });
  return command.run({ words, flags, cwd, env, context });
}

/** Rejects a typo such as `agent aply last`, which would otherwise be sent to a model as its task. */
function refuseMisspelling(argv: readonly string[]): void {
  const meant = suggestCommand(commands, argv);
  if (!meant) return;
  const message = `"${oneLine(argv.join(" "), 60)}" is not a command.`;
  throw new ProfferError(
    "usage",
    message,
    `Did you mean \`proffer ${meant}\`? A task goes in quotes, after -p or agent.`,
  );
}

/** Handles a command line that names no command: prints the version or help, or throws a usage error. */
async function showHelpOrVersion(argv: readonly string[]): Promise<number | undefined> {
  if (argv[0] === "--version" || argv[0] === "-v") return void print(version());
  const words = argv.filter((word) => !/^(-h|--help|help)$/.test(word));
  const picked = pickCommand(commands, words);
  if (picked) return void print(await commandHelp(picked[0]));
  const group = commands.filter(({ name }) => `${name} `.startsWith(words.map((word) => `${word} `).join("")));
  if (group.length === 0) {
    throw wrongUsage(undefined, `"${oneLine(words.join(" "), 60)}" is not a command. A task goes after -p.`);
  }
  const asked = words.length < argv.length;
  (asked ? print : remark)(await overview(group));
  return asked ? 0 : 2;
}

async function runCommandLine(argv: readonly string[]): Promise<number | undefined> {
  if (argv[0] === detachedRunWord && process.send) return (await import("../headless/detached.ts")).runDetached();
  if (argv[0] === "--dashboard-session" && process.send)
    return (await import("../dashboard/session-host.ts")).hostSession();
  if (argv[0] === "--dashboard-step" && process.send)
    return (await import("../dashboard/review/step-process.ts")).takeStep();
  const picked = pickCommand(commands, argv) ?? impliedUi(argv);
  try {
    // A command without arguments, such as `proposals`, may be the start of a longer name that was mistyped.
    if (!picked || picked[0] === uiCommand || !picked[0].words) refuseMisspelling(argv);
    return await (picked ? invoke(...picked) : showHelpOrVersion(argv));
  } catch (cause) {
    if (picked?.[0].name === "-p") return refuseRun(cause, argv.includes("--json"));
    if (picked?.[0].name === "exec") {
      const own = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
      return refuseRun(cause, own.includes("--json"));
    }
    const error = toProfferError(cause);
    printError(error);
    if (process.env.PROFFER_LOG === "debug" && cause instanceof Error) remark(cause.stack ?? "");
    return error.exitCode;
  }
}

export async function main(argv: readonly string[]): Promise<void> {
  const flushOutput = watchOutput();
  // What an extension prints must not end up among the answers, events or messages on stdout.
  divert("stdout", stderr);
  const exitCode = await runCommandLine(argv);
  await closeOpenExtensions();
  const failure = await flushOutput();
  if (failure) {
    const hint = `${exitCode ? "What the command did still stands" : "The command itself succeeded"}, but its output is incomplete.`;
    printError({ message: `Cannot write to stdout: ${failure.message}`, hint });
  }
  await flush(stderr);
  process.exit(exitCode || (failure ? exitCodes.failed : exitCodes.ok));
}
