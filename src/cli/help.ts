import type { Argv } from "yargs";
import { stdout } from "../terminal/print.ts";
import type { Command } from "./command.ts";
import { flagsOf, usageOf } from "./parse.ts";

async function page(usage: string): Promise<Argv> {
  const { default: yargs } = await import("yargs");
  const width = Math.min(stdout.columns || 120, 120);
  return yargs([]).scriptName("proffer").detectLocale(false).help(false).version(false).wrap(width).usage(usage);
}

export async function commandHelp(command: Command): Promise<string> {
  const help = await page(`${usageOf(command)}\n\n${command.about}`);
  for (const [name, { about, value, short }] of Object.entries(flagsOf(command))) {
    help.option([name, value].filter(Boolean).join(" "), { describe: about, alias: short });
  }
  return [await help.getHelp(), command.more].filter(Boolean).join("\n\n");
}

/** The commands that most people need, in the order in which they need them. */
const mainCommands = ["-p", "agent", "proposals", "show", "apply", "pr"];

async function table(heading: string, commands: readonly Command[]): Promise<string> {
  const help = await page("");
  for (const command of commands) help.example(usageOf(command), command.about);
  return (await help.getHelp()).replace(/^.*?Examples:/s, heading);
}

export async function overview(commands: readonly Command[]): Promise<string> {
  const main = mainCommands.flatMap((name) => commands.filter((command) => command.name === name));
  const others = commands.filter((command) => !main.includes(command));
  const tables =
    main.length === mainCommands.length
      ? [await table("Commands:", main), await table("More commands:", others)]
      : [await table("Commands:", commands)];
  return [
    "proffer does a task in a private copy of your repository and hands you one commit.",
    ...tables,
    "Each command takes --help. `proffer --version` prints the version.",
  ].join("\n\n");
}
