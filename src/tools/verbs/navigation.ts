import { relative } from "node:path";
import { isWithin } from "../../base/files.ts";
import type { Question, SymbolVerb } from "../../code-index/protocol.ts";
import { onlyArgument, parseFlags, refusal, wrongCall } from "../arguments.ts";
import { checkedText, formatFlags, navigate, symbolName } from "../navigation.ts";
import { readablePath } from "../paths.ts";
import type { Verb, VerbContext } from "../verb.ts";

const indexed = { effect: "reads", usesIndex: () => true } as const;

function verb(usage: string, about: string, question: (words: string[], context: VerbContext) => Question): Verb {
  return {
    ...{ name: usage.split(" ")[0] ?? "", usage, about, ...indexed },
    run(args, context) {
      const { values, positionals } = parseFlags(args, formatFlags);
      return navigate(question(positionals, context), values, context);
    },
  };
}

function aboutName(name: SymbolVerb, about: string): Verb {
  return verb(`${name} NAME`, about, (words, context) => ({
    verb: name,
    name: symbolName(onlyArgument(words, "NAME"), "NAME", context),
  }));
}

const outline = verb("outline PATH", "a file's definitions, or a folder's ranked map", (words, context) => {
  const name = words.length === 0 ? "." : onlyArgument(words, "PATH");
  const { path } = readablePath(name, context);
  if (!isWithin(path, context.root)) throw refusal(`${name} is outside the repository.`, "Use read or ls.");
  return { verb: "outline", path: relative(context.root, path) };
});

const semanticSearch: Verb = {
  name: "semantic-search",
  usage: "semantic-search TEXT [--in FOLDER]",
  about: "find code or docs by description",
  ...indexed,
  run(args, context) {
    const { values, positionals } = parseFlags(args, { ...formatFlags, in: { type: "string" } });
    const text = checkedText(positionals.join(" "), "TEXT");
    const path = values.in === undefined ? context.root : readablePath(values.in, context).path;
    if (!isWithin(path, context.root)) throw refusal(`${values.in} is outside the repository.`, "Use search.");
    return navigate({ verb: "semantic-search", text, within: relative(context.root, path) }, values, context);
  },
};

const path: Verb = {
  name: "path",
  usage: "path --from A --to B",
  about: "a chain of calls. It and the 8 above take --code, --all and --json",
  ...indexed,
  run(args, context) {
    const { values, positionals } = parseFlags(args, {
      ...formatFlags,
      from: { type: "string" },
      to: { type: "string" },
    });
    if (positionals.length > 0) throw wrongCall("The names go after --from and --to.");
    const question = {
      verb: "path",
      from: symbolName(values.from, "--from A", context),
      to: symbolName(values.to, "--to B", context),
    } as const;
    return navigate(question, values, context);
  },
};

export const navigationVerbs: readonly Verb[] = [
  outline,
  aboutName("search-symbols", "definitions by part of a name"),
  semanticSearch,
  aboutName("brief", "code, callers, callees and tests; start here. NAME may be Type.name or FILE::NAME"),
  aboutName("who-calls", "its callers"),
  aboutName("callees", "what it calls"),
  aboutName("find-usages", "all references to it"),
  aboutName("impact", "what a change to it reaches"),
  path,
];
