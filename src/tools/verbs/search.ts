import { rmSync } from "node:fs";
import { relative, resolve } from "node:path";
import { isWithin } from "../../base/files.ts";
import { byteSize } from "../../base/text.ts";
import { literalGlob } from "../../permissions/path-patterns.ts";
import { coveredBelow, covers, pathRules } from "../../permissions/paths.ts";
import { parseFlags, refusal, wrongCall } from "../arguments.ts";
import { groupHits } from "../output/hits.ts";
import { LineFile } from "../output/line-file.ts";
import { firstPage, storedPage } from "../output/page.ts";
import { type Places, readablePath } from "../paths.ts";
import { ruledPath } from "../permissions.ts";
import { ripgrepPath } from "../ripgrep.ts";
import type { Verb, VerbContext } from "../verb.ts";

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
  "after-context": { type: "string", short: "A" },
  "before-context": { type: "string", short: "B" },
  regexp: { type: "string", short: "e", multiple: true },
} as const;

const maxGroupedBytes = 4 * 1024 * 1024;
const maxCheckedFolders = 200_000;
const maxSkipped = 5000;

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
  about: "ripgrep, with -i -F -w -g -t -A -B -C -l -e; hits come under their definition and its lines",
  effect: "reads",
  listed: true,
  async run(args, context) {
    const { values, positionals } = parseFlags(args, flags);
    const regexp = values.regexp ?? positionals.splice(0, 1);
    if (regexp.length === 0) throw wrongCall("Expected a PATTERN.");
    const chosen = Object.entries({ ...values, regexp }).flatMap(([name, value]) =>
      [value].flat().map((one) => (one === true ? `--${name}` : `--${name}=${one}`)),
    );
    const paths = positionals.map((name) => searchPath(name, context));
    const groups = !context.forProgram && !values["files-with-matches"];
    const rgArgs = [
      ...chosen,
      ...fixedFlags,
      ...(paths.length > 0 ? paths : ["."]).flatMap((path) => withoutRuledFiles(resolve(context.root, path), context)),
      ...(groups ? ["--null"] : []),
      "--",
      ...(paths.join() === "." ? [] : paths),
    ];
    const { ending, output } = await context.shell.run(await ripgrepPath(), rgArgs, context);
    if (ending.kind !== "exited") return { text: "Cancelled.", failed: true };

    return LineFile.with(output.path, async (file) => {
      if (file.size === 0) rmSync(output.path);
      if (file.size === 0 && !ending.signal) return { text: "No matches." };
      const plain = (): string =>
        context.unpaged ? file.bytes(0, file.size).toString().trimEnd() : firstPage(file, output.id);
      const text = groups ? await grouped(file, context) : plain();
      if (ending.signal) throw refusal(`ripgrep was ended by ${ending.signal}.`, "Search fewer files.");
      // Status 2 can also mean that one file was unreadable. The search failed only if ripgrep printed an error.
      if (ending.code === 2 && text.startsWith("rg: ")) throw wrongCall(text, "With -F the pattern is plain text.");
      return { text: [text, output.loss].filter(Boolean).join("\n") };
    });
  },
};

async function grouped(file: LineFile, context: VerbContext): Promise<string> {
  const listing = file.bytes(0, maxGroupedBytes).toString();
  const isCut = file.size > maxGroupedBytes;
  const text = await groupHits(isCut ? listing.slice(0, listing.lastIndexOf("\n")) : listing, context.root);
  const page = await storedPage(text, context);
  return isCut ? `${page}\n[only the first ${byteSize(maxGroupedBytes)} of hits are kept; narrow the search]` : page;
}

function searchPath(name: string, places: Places): string {
  const { path } = readablePath(name, places);
  const shown = isWithin(path, places.root) ? relative(places.root, path) || "." : path;
  return shown === "-" ? "./-" : shown;
}

/** Flags that skip what a permission rule covers below `top`. If a rule covers `top` itself, the user has allowed that. */
function withoutRuledFiles(top: string, places: Places): string[] {
  const ruled = (path: string): string => ruledPath(path, places);
  const rules = pathRules(places.guard?.rules ?? [], "read").filter((rule) => !covers(rule, ruled(top), true));
  const { found, isWhole } = coveredBelow(top, rules, { ruled, maxFolders: maxCheckedFolders });
  if (!isWhole || found.length > maxSkipped)
    throw refusal("There is too much here to check against the user's permission rules.", "Search a smaller folder.");
  const globOf = (path: string): string =>
    literalGlob(isWithin(path, places.root) ? `/${relative(places.root, path)}` : path).replace(/[{}]/g, "\\$&");
  return found.map((path) => `--glob=!${isWithin(path, places.root) ? "" : "**"}${globOf(path)}`);
}
