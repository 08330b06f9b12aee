import type { Env } from "../base/programs.ts";
import type { Guard } from "../permissions/paths.ts";
import { outline } from "./answers/outline.ts";
import { path } from "./answers/path.ts";
import { render } from "./answers/render.ts";
import type { QueryReport } from "./answers/report.ts";
import { semanticSearch } from "./answers/semantic-search.ts";
import { symbolAnswers } from "./answers/symbols.ts";
import { Codebase } from "./codebase.ts";
import { documents, sources } from "./collections.ts";
import { Graph } from "./graph/graph.ts";
import { Resolver } from "./graph/resolver.ts";
import { Listing } from "./listing.ts";
import { Parsers } from "./parse/parsers.ts";
import type { Format, IndexAnswer, IndexSetup, Progress, Question, Summary } from "./protocol.ts";
import { Vectors } from "./search/vectors.ts";
import { IndexStore } from "./store/index-store.ts";

/** Decoded facts use ten times the memory of their records, so at most this many are kept between questions. */
const maxDecodedFiles = 3000;

/** Answers questions about the files of a folder, as they are when it is asked. */
export class Navigator {
  readonly #codebase: Codebase;
  readonly #documents: Codebase;
  readonly #vectors: Vectors;
  #graph: Graph | undefined;

  constructor(
    { root, location, writable, ripgrep }: IndexSetup,
    use: "questions" | "build",
    env: Env,
    private readonly report: (progress: Progress) => void,
    guard?: Guard,
  ) {
    const [store, parsers] = [new IndexStore(location, writable, use), new Parsers()];
    this.#codebase = new Codebase(root, store, new Listing(ripgrep, root, env, guard), sources, parsers);
    // Documents are refreshed just after the sources, so the folders need not be checked again.
    this.#documents = new Codebase(root, store, { current: async () => this.#codebase.paths }, documents, parsers);
    this.#vectors = new Vectors(this.#codebase);
  }

  async #current(): Promise<Graph> {
    await this.#codebase.refresh(this.report);
    const { files } = this.#codebase;
    const tooManyDecoded =
      files.length > maxDecodedFiles && files.filter((file) => file.isDecoded).length > maxDecodedFiles;
    if (tooManyDecoded) for (const file of files) file.forget();
    if (tooManyDecoded || this.#graph?.resolver.files !== files) this.#graph = new Graph(new Resolver(this.#codebase));
    return this.#graph;
  }

  async ask(question: Question, format: Format): Promise<IndexAnswer> {
    const report = await this.#report(question, format, await this.#current());
    return { text: render(report, format, this.#codebase), failed: report.problem !== undefined };
  }

  async #report(question: Question, format: Format, graph: Graph): Promise<QueryReport> {
    if (question.verb === "outline") return outline(question.path, graph, format);
    if (question.verb === "path") return path(question.from, question.to, graph);
    if (question.verb !== "semantic-search") return symbolAnswers[question.verb](question.name, graph, format);
    await this.#documents.refresh(this.report);
    // Only the few documents in an answer are decoded, so none is kept from the last one.
    for (const file of this.#documents.files) file.forget();
    return semanticSearch(
      question,
      { graph, codebase: this.#codebase, documents: this.#documents, vectors: this.#vectors },
      format,
    );
  }

  async index(semantic: boolean): Promise<Summary> {
    await this.#current();
    await this.#documents.refresh(this.report);
    const { files, parsed, store } = this.#codebase;
    store.complete();
    const embedded = semantic || this.#vectors.inUse ? await this.#vectors.build(this.report) : undefined;
    const languages: Summary["languages"] = {};
    for (const { language } of files) languages[language.name] = (languages[language.name] ?? 0) + 1;
    const definitions = files.reduce((sum, { record }) => sum + record.definitionCount, 0);
    const peakBytes = process.resourceUsage().maxRSS * 1024;
    return { files: files.length, definitions, parsed, languages, flaws: this.#codebase.flaws, embedded, peakBytes };
  }
}
