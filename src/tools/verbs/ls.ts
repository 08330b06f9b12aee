import { type Dirent, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { ifPresent } from "../../base/files.ts";
import { byteSize } from "../../base/text.ts";
import { onlyArgument, parseFlags } from "../arguments.ts";
import { fitting, pageBytes } from "../output/page.ts";
import { readablePath } from "../paths.ts";
import type { Verb } from "../verb.ts";

const maxEntries = 400;

export const ls: Verb = {
  name: "ls",
  usage: "ls [PATH]",
  about: "list a folder",
  effect: "reads",
  run(args, context) {
    const name = args.length === 0 ? "." : onlyArgument(parseFlags(args, {}).positionals, "PATH");
    const { path, stats } = readablePath(name, context);
    if (stats.isFile()) return { text: `${name} (${byteSize(stats.size)})` };

    const entries = readdirSync(path, { withFileTypes: true })
      .filter((entry) => entry.name !== ".git")
      .sort((a, b) => Number(b.isDirectory()) - Number(a.isDirectory()) || (a.name < b.name ? -1 : 1));
    const rows = fitting(
      entries.slice(0, maxEntries).map((entry) => describe(entry, path)),
      pageBytes,
    );
    const more = entries.length - rows.length;
    if (more > 0) rows.push(`[and ${more} more; find them with: search -l -g GLOB ^ ${name}]`);
    return { text: rows.join("\n") || "(empty)" };
  },
};

function describe(entry: Dirent, folder: string): string {
  const name = /\p{Cc}/u.test(entry.name) ? JSON.stringify(entry.name) : entry.name;
  if (entry.isSymbolicLink()) return `${name} -> ${ifPresent(() => readlinkSync(join(folder, entry.name))) ?? "?"}`;
  return entry.isDirectory() ? `${name}/` : name;
}
