/** The entry point of a parser thread. It replies to a file's bytes with their record, or with a load error. */
import { readFileSync } from "node:fs";
import { parentPort } from "node:worker_threads";
import type { Language as Grammar, Parser, Query } from "web-tree-sitter";
import { messageOf } from "../../base/errors.ts";
import { packageFile } from "../../base/installation.ts";
import { type DocumentFormat, documentFormats } from "../documents.ts";
import { emptyFacts } from "../facts.ts";
import { type Language, languages } from "../languages.ts";
import { sectionsOf } from "../search/sections.ts";
import { describeDefinitions, describeSections } from "../search/terms.ts";
import { keys, RecordWriter } from "../store/record.ts";
import { extract } from "./extract.ts";
import { parserFor, withTree } from "./grammar.ts";
import { withoutMacros } from "./macros.ts";
import { flawOf, sourceText } from "./source-text.ts";
import { structureOf } from "./structure.ts";

export interface ParseJob {
  language: string;
  bytes: Uint8Array;
}

const parseLimitMs = 10_000;
const queries = new Map<string, Query>();

async function toolsFor(language: Language): Promise<[Parser, Query]> {
  const { Query } = await import("web-tree-sitter");
  const parser = await parserFor(language);
  const read = (file: string): string => readFileSync(packageFile("dist", "queries", `${file}.scm`), "utf8");
  const query =
    queries.get(language.grammar) ?? new Query(parser.language as Grammar, language.queries.map(read).join("\n"));
  queries.set(language.grammar, query);
  return [parser, query];
}

function recordOf(bytes: Uint8Array, language: Language, [parser, query]: [Parser, Query]): Uint8Array<ArrayBuffer> {
  const writer = new RecordWriter();
  const text = sourceText(bytes);
  const flaw = flawOf(text);
  if (flaw === "binary" || flaw === "minified") return writer.finish(undefined, flaw);

  const record = withTree(parser, withoutMacros(text, language), parseLimitMs, ({ rootNode }) => {
    const extracted = extract(text, language, structureOf(rootNode, text, query, language));
    // Generated files keep their definitions, which other code calls, but not their references or search words.
    if (flaw) return writer.finish({ ...extracted.facts, references: [] }, flaw);
    describeDefinitions(extracted, (stem, definition, weight) => writer.add(keys.word(stem), definition, weight));
    return writer.finish(extracted.facts, rootNode.hasError ? "partly parsed" : undefined);
  });
  return record ?? writer.finish(undefined, "unreadable");
}

function documentRecord(bytes: Uint8Array, format: DocumentFormat): Uint8Array<ArrayBuffer> {
  const writer = new RecordWriter();
  const text = sourceText(bytes);
  const flaw = flawOf(text);
  if (flaw) return writer.finish(undefined, flaw);
  const lines = text.trimEnd().split(/\r?\n/);
  const definitions = sectionsOf(lines, format);
  describeSections(definitions, lines, (term, section, weight) => writer.add(keys.word(term), section, weight));
  return writer.finish({ ...emptyFacts(), definitions });
}

parentPort?.on("message", async (job: ParseJob) => {
  if (documentFormats.has(job.language)) {
    const record = documentRecord(job.bytes, job.language as DocumentFormat);
    return parentPort?.postMessage(record, [record.buffer]);
  }
  const language = languages.find(({ name }) => name === job.language) as Language;
  const tools = await toolsFor(language).catch(messageOf);
  if (typeof tools === "string") return parentPort?.postMessage(tools);
  const record = recordOf(job.bytes, language, tools);
  parentPort?.postMessage(record, [record.buffer]);
});
