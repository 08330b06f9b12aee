/** Runs the read-only verbs and builds the index on the user's checkout. They write only to the data folder. */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { removeTree } from "../base/files.ts";
import { IndexProcess } from "../code-index/index-process.ts";
import type { Progress, Summary } from "../code-index/protocol.ts";
import { forgetEmbedder, installEmbedder } from "../code-index/search/install.ts";
import { type IndexLocation, indexLocation } from "../code-index/store/location.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { insideRunVariable } from "../sandbox/environment.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { ripgrepPath } from "../tools/ripgrep.ts";
import { Shell } from "../tools/shell/shell.ts";
import type { Answer, Verb } from "../tools/verb.ts";

export type { Progress };

const never = new AbortController().signal;

async function indexProcessFor(
  { env, folders }: Context,
  repository: Repository,
): Promise<[IndexProcess, IndexLocation]> {
  // When proffer is a command inside a run, it cannot write to the data folder.
  const writable = !env[insideRunVariable];
  const location = indexLocation(writable ? ensureDataFolder(folders) : folders.data, repository);
  return [new IndexProcess({ root: repository.root, location, writable, ripgrep: await ripgrepPath() }, env), location];
}

export async function runVerb(
  context: Context,
  verb: Verb,
  args: string[],
  onProgress: (progress: Progress) => void,
): Promise<Answer> {
  const { cwd, env } = context;
  const repository = await openRepository(cwd, env);
  const outputs = mkdtempSync(join(tmpdir(), "proffer-"));
  const places = {
    root: repository.root,
    checkout: repository.root,
    outputs,
    lent: [],
    cwd: join(repository.root, repository.subfolder),
  };
  let index: IndexProcess | undefined;
  try {
    return await verb.run(args, {
      ...{ ...places, env, shell: new Shell(places, env), number: 1, signal: never, unpaged: true, forProgram: true },
      async ask(question, format) {
        [index] = await indexProcessFor(context, repository);
        return index.request("ask", { question, format }, never, onProgress);
      },
    });
  } finally {
    await index?.stop();
    removeTree(outputs);
  }
}

export interface IndexOptions {
  semantic: boolean;
  /** Holds the embedding model, in place of the download. */
  modelFolder?: string;
  onProgress(progress: Progress): void;
  notify(message: string): void;
}

export async function buildIndex(context: Context, options: IndexOptions): Promise<Summary & { folder: string }> {
  const { cwd, env } = context;
  const { semantic, modelFolder, onProgress, notify } = options;
  if (env[insideRunVariable])
    throw new ProfferError(
      "usage",
      "A run cannot write the shared index.",
      "Use the navigation verbs: they need no preparation.",
    );
  const [index, { folder, embedder }] = await indexProcessFor(context, await openRepository(cwd, env));
  try {
    if (semantic) await installEmbedder(embedder, { env, notify, from: modelFolder && resolve(cwd, modelFolder) });
    const summary = await index.request("index", { semantic }, never, onProgress);
    if (typeof summary.embedded === "string") {
      forgetEmbedder(embedder);
      throw new ProfferError(
        "failed",
        `The index is built, but the embedding model does not work: ${summary.embedded}`,
        "Run `proffer index --semantic` to fetch it again.",
      );
    }
    return { ...summary, folder };
  } finally {
    await index.stop();
  }
}
