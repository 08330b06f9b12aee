import type { Env } from "../base/programs.ts";
import { outline } from "./answers/outline.ts";
import { path } from "./answers/path.ts";
import { render } from "./answers/render.ts";
import { type QueryReport, rowOf } from "./answers/report.ts";
import { symbolAnswers } from "./answers/symbols.ts";
import { Codebase } from "./codebase.ts";
import { Graph } from "./graph/graph.ts";
import { Resolver } from "./graph/resolver.ts";
import { Listing } from "./listing.ts";
import type { Format, IndexAnswer, IndexSetup, Progress, Question, Summary } from "./protocol.ts";
import { rankByWords } from "./search/ranking.ts";
import { Vectors } from "./search/vectors.ts";
import { IndexStore } from "./store/index-store.ts";

/** Decoded facts use ten times the memory of their records, so at most this many are kept between questions. */
const maxDecodedFiles = 3000;

/** Answers questions about the files of a folder, as they are when it is asked. */
export class Navigator {
  readonly #codebase: Codebase;
  readonly #vectors: Vectors;
  #graph: Graph | undefined;

  constructor(
    { root, location, writable, ripgrep }: IndexSetup,
    use: "questions" | "build",
    env: Env,
    private readonly report: (progress: Progress) => void,
  ) {
    this.#codebase = new Codebase(root, new IndexStore(location, writable, use), new Listing(ripgrep, root, env));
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
    const { symbols, note } = await this.#vectors.fuse(question.text, rankByWords(question.text, graph));
    const rows = symbols.slice(0, format.all ? 30 : 10).map((symbol) => rowOf(symbol));
    return { sections: [{ rows }], empty: "No definition has any of these words.", notes: note ? [note] : [] };
  }

  async index(semantic: boolean): Promise<Summary> {
    await this.#current();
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
