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

export async function overview(commands: readonly Command[]): Promise<string> {
  const help = await page("proffer does a task in a private copy of your repository and hands you one commit.");
  for (const command of commands) help.example(usageOf(command), command.about);
  help.updateStrings({ "Examples:": "Commands:" });
  return `${await help.getHelp()}\n\nEach command takes --help. \`proffer --version\` prints the version.`;
}
