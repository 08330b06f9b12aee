import { rmSync } from "node:fs";
import { relative } from "node:path";
import { isWithin } from "../../base/files.ts";
import { parseFlags, refusal, wrongCall } from "../arguments.ts";
import { LineFile } from "../output/line-file.ts";
import { firstPage } from "../output/page.ts";
import { type Places, readablePath } from "../paths.ts";
import { ripgrepPath } from "../ripgrep.ts";
import type { Verb } from "../verb.ts";

/** Only these flags reach ripgrep, because others, such as --pre, run programs. */
const flags = {
  "ignore-case": { type: "boolean", short: "i" },
  "fixed-strings": { type: "boolean", short: "F" },
  "word-regexp": { type: "boolean", short: "w" },
  "files-with-matches": { type: "boolean", short: "l" },
  "line-number": { type: "boolean", short: "n" },
  glob: { type: "string", short: "g", multiple: true },
  type: { type: "string", short: "t", multiple: true },
  context: { type: "string", short: "C" },
  regexp: { type: "string", short: "e", multiple: true },
} as const;

const fixedFlags = [
  "--no-config",
  "--no-messages",
  "--hidden",
  "--glob=!.git",
  "--sort=path",
  "--line-number",
  "--with-filename",
  "--max-columns=400",
  "--max-columns-preview",
];

export const search: Verb = {
  name: "search",
  usage: "search PATTERN [PATH…]",
  about: "ripgrep, with -i -F -w -g -t -C -l -e",
  effect: "reads",
  async run(args, context) {
    const { values, positionals } = parseFlags(attachPatterns(args), flags);
    const regexp = values.regexp ?? positionals.splice(0, 1);
    if (regexp.length === 0) throw wrongCall("Expected a PATTERN.");
    const chosen = Object.entries({ ...values, regexp }).flatMap(([name, value]) =>
      [value].flat().map((one) => (one === true ? `--${name}` : `--${name}=${one}`)),
    );
    const paths = positionals.map((name) => searchPath(name, context));
    const rgArgs = [...chosen, ...fixedFlags, "--", ...(paths.join() === "." ? [] : paths)];
    const { ending, output } = await context.shell.run(await ripgrepPath(), rgArgs, context);
    if (ending.kind !== "exited") return { text: "Cancelled.", failed: true };

    return LineFile.with(output.path, (file) => {
      if (file.size === 0) rmSync(output.path);
      if (file.size === 0 && !ending.signal) return { text: "No matches." };
      const text = context.unpaged ? file.bytes(0, file.size).toString().trimEnd() : firstPage(file, output.id);
      if (ending.signal) throw refusal(`ripgrep was ended by ${ending.signal}.`, "Search fewer files.");
      // Status 2 can also mean that one file was unreadable. The search failed only if ripgrep printed an error.
      if (ending.code === 2 && text.startsWith("rg: ")) throw wrongCall(text, "With -F the pattern is plain text.");
      return { text: [text, output.loss].filter(Boolean).join("\n") };
    });
  },
};

/** `-e -x` searches for `-x`, which Node's parser takes only as `--regexp=-x`. */
function attachPatterns(args: string[]): string[] {
  const rest = [...args];
  const attached: string[] = [];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === "--") return [...attached, arg, ...rest];
    attached.push(arg === "-e" && rest.length > 0 ? `--regexp=${rest.shift()}` : arg);
  }
  return attached;
}

function searchPath(name: string, places: Places): string {
  const { path } = readablePath(name, places);
  const shown = isWithin(path, places.root) ? relative(places.root, path) || "." : path;
  return shown === "-" ? "./-" : shown;
}
