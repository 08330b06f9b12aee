import { exitCodes, ProfferError } from "../../base/errors.ts";
import { byteSize, count } from "../../base/text.ts";
import type { Progress } from "../../operations/navigation.ts";
import { print, printJson, remark } from "../../terminal/print.ts";
import { type Verb, verbsFor } from "../../tools/verb-table.ts";
import { type Command, jsonFlag, textFlag } from "../command.ts";

const barWidth = 30;
/** The progress bar appears only after this long. */
const quietMs = 300;

/** Shows a bar on stderr while `action` runs, if that is a terminal. */
async function withBar<T>(
  action: (onProgress: (progress: Progress) => void) => Promise<T>,
  afterMs: number,
): Promise<T> {
  const showAt = Date.now() + afterMs;
  let shown = false;
  try {
    return await action(({ stage, done, total }) => {
      if (!process.stderr.isTTY || Date.now() < showAt) return;
      const bar = "#".repeat(Math.floor((barWidth * done) / total)).padEnd(barWidth, "-");
      process.stderr.write(`\r${stage} [${bar}] ${done}/${total} files\x1b[K`);
      shown = true;
    });
  } finally {
    if (shown) process.stderr.write("\r\x1b[K");
  }
}

const nameHelp = "NAME is a name, Type.name, FILE::NAME or FILE:LINE.\n";
export const navigationFlags = `  --code  show the source of each result
  --all   leave nothing out
  --json  print {"results": [{"name", "file", "line", …}]}`;

function navigationHelp({ name, usage, details }: Verb): string {
  const symbol = name === "read" ? `${details}\nThe flags below go with a NAME.\n` : "";
  return symbol + (symbol || /NAME|--from/.test(usage) ? nameHelp : "") + navigationFlags;
}

/** A verb's own description is kept short for the model, and depends on the verbs around it. These stand alone. */
const descriptions: Record<string, string> = {
  read: "print files, line ranges or definitions",
  search: "search with ripgrep; takes its flags -i -F -w -g -t -A -B -C -l -e",
  outline: "list a file's definitions, or a folder's most used files and names",
  "search-symbols": "find definitions by part of their name",
  "semantic-search": "find code or documents that match a description",
  brief: "summarise a definition: its code, callers, callees and tests",
  "who-calls": "list the callers of a function or method",
  callees: "list what a function or method calls",
  "find-usages": "list all references to a definition",
  impact: "list the code and tests that a change to a definition can affect",
  path: "find the shortest chain of calls from A to B",
  fetch: "print a web page as text",
};

function commandFor(verb: Verb): Command {
  return {
    name: verb.name,
    words: verb.usage.slice(verb.name.length + 1),
    about: descriptions[verb.name] ?? verb.about,
    more: verb.usesIndex ? navigationHelp(verb) : undefined,
    raw: true,
    async run({ words, context }) {
      const { runVerb } = await import("../../operations/navigation.ts");
      try {
        const { text, failed, json } = await withBar(
          (onProgress) => runVerb(context(), verb, words, onProgress),
          quietMs,
        );
        if (json) printJson(JSON.parse(text));
        else (failed ? remark : print)(text);
        return failed ? exitCodes.usage : exitCodes.ok;
      } catch (cause) {
        // Exit code 4 means that an apply was refused. Here a refusal is caused by the arguments, so it is a usage
        // error.
        if (!(cause instanceof ProfferError) || (cause.exitCode !== exitCodes.refused && cause.hint)) throw cause;
        throw new ProfferError("usage", cause.message, cause.hint || `Usage: proffer ${verb.usage}`, { cause });
      }
    },
  };
}

const index: Command = {
  name: "index",
  about: "build the code index ahead of time",
  settings: ["noSandbox"],
  flags: {
    "agent-worktree": { about: "also prepare a worktree for the next run" },
    semantic: { about: "add embeddings; the first time, this downloads a model and installs its runtime with npm" },
    "model-folder": {
      about: "load the embedding model all-MiniLM-L6-v2 from this folder; implies --semantic",
      value: "DIR",
    },
    ...jsonFlag,
  },
  async run(invocation) {
    const { flags, context } = invocation;
    const { buildIndex } = await import("../../operations/navigation.ts");
    const modelFolder = textFlag(invocation, "model-folder");
    const options = {
      semantic: Boolean(flags.semantic || modelFolder),
      modelFolder,
    };
    const { peakBytes, ...built } = await withBar(
      (onProgress) => buildIndex(context(), { ...options, onProgress, notify: remark }),
      0,
    );
    const { setUp } = await import("../../session/backends/warm-up.ts");
    const worktree = flags["agent-worktree"] ? (await setUp(context())).worktree : null;
    if (flags.json) return void printJson({ ...built, worktree, peak_bytes: peakBytes });

    const { files, definitions, parsed, languages, flaws, embedded } = built;
    const listed = (counts: Partial<Record<string, number>>): string =>
      Object.entries(counts)
        .map(([name, amount]) => `${amount} ${name}`)
        .join(", ");
    print(
      `Indexed ${count(definitions, "definition")} in ${count(files, "file")}${files > 0 ? ` (${listed(languages)})` : ""}.`,
    );
    print(`Parsed ${count(parsed.files, "new or changed file")} (${byteSize(parsed.bytes)}).`);
    if (Object.keys(flaws).length > 0) print(`Skipped or read in part: ${listed(flaws)}.`);
    if (embedded !== undefined) print(`Definitions with embeddings: ${embedded}.`);
    if (worktree) print(`A worktree is ready: ${worktree}`);
  },
};

/** `expand` and `git` are left out, because outside a run no output is folded and the user has git itself. */
export const navigationCommands: Command[] = [
  index,
  ...verbsFor("read-only")
    .filter(({ name }) => name !== "expand" && name !== "git")
    .map(commandFor),
];
