import { entryAt, writeWithFolders } from "../../base/files.ts";
import { onlyArgument, parseFlags, parseRange, rangeFlags, refusal, wrongCall } from "../arguments.ts";
import { grep, showMatch } from "../output/grep.ts";
import { LineFile } from "../output/line-file.ts";
import { fitting, type PageView, page, pageBytes } from "../output/page.ts";
import { outputNumber, storedOutput } from "../output/store.ts";
import type { Verb } from "../verb.ts";

const maxMatches = 200;
const matchBytes = 400;

export const expand: Verb = {
  name: "expand",
  usage: "expand ID [--lines A:B] [--grep RE]",
  about: "more of a folded output",
  effect: "reads",
  run(args, { outputs, earlier, env }) {
    const { values, positionals } = parseFlags(args, { ...rangeFlags, grep: { type: "string" } });
    const number = outputNumber(onlyArgument(positionals, "ID"));
    if (number === undefined) throw wrongCall("An ID looks like agent-output-7.");
    const range = parseRange(values);
    const { id, path } = storedOutput(outputs, number);
    if (!entryAt(path)) {
      if (earlier === undefined) throw refusal(`There is no ${id}.`, "Use the ID that a fold gave, or run it again.");
      writeWithFolders(path, earlier);
    }

    const view: PageView = { call: `expand ${id}`, kind: "output", numbered: true };
    return LineFile.with(path, async (file) => {
      if (values.grep === undefined) return { text: page(file, view, range) };
      const matches = await grep(file, path, { ...range, pattern: values.grep, limit: maxMatches + 1 }, env);
      const rows = fitting(
        matches.slice(0, maxMatches).map((match) => showMatch(file, match, view, matchBytes)),
        pageBytes,
      );
      const next = matches[rows.length];
      const last = Number.isFinite(range.last) ? range.last : "";
      if (next) rows.push(`[more matches: the same call with --lines ${next.number}:${last}]`);
      return { text: rows.join("\n") || "No matches." };
    });
  },
};
