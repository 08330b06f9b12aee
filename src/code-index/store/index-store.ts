import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { messageOf, ProfferError } from "../../base/errors.ts";
import { namesIn, removeTree } from "../../base/files.ts";
import { packageFile } from "../../base/installation.ts";
import type { Language } from "../languages.ts";
import { builtMarker, type IndexLocation } from "./location.ts";
import { Packs } from "./packs.ts";
import { headerBytes } from "./record.ts";

/** The key includes the grammar, because the same bytes parse differently in another one. */
export const recordKey = (blobId: string, { grammar }: Language): string => `${blobId}.${grammar}`;

/** Derives the format version from the parser's code, queries and grammars. A record is valid only for those. */
function formatVersion(): string {
  const queries = namesIn(packageFile("dist", "queries")).map((name) => packageFile("dist", "queries", name));
  const sources = [packageFile("dist", "index-worker.cjs"), ...queries];
  const grammars = namesIn(packageFile("dist", "grammars")).map(
    (name) => statSync(packageFile("dist", "grammars", name)).size,
  );
  return sources.reduce((sum, path) => crc32(readFileSync(path), sum), crc32(grammars.join())).toString(16);
}

/** A project's stored records and vectors. */
export class IndexStore {
  readonly records: Packs;
  readonly #version = formatVersion();
  #documents: Packs | undefined;

  constructor(
    readonly location: IndexLocation,
    readonly writable: boolean,
    private readonly use: "questions" | "build",
  ) {
    // Embeddings are made from whole records. A build without embeddings needs only the headers.
    const headersOnly = use === "build" && !existsSync(join(location.folder, `vectors-${this.#version}`));
    this.records = new Packs(
      join(location.folder, `records-${this.#version}`),
      writable,
      headersOnly ? headerBytes : undefined,
    );
  }

  /** They are loaded when first asked for, since most questions need none. */
  get documents(): Packs {
    const folder = join(this.location.folder, `documents-${this.#version}`);
    this.#documents ??= new Packs(folder, this.writable, this.use === "build" ? headerBytes : undefined);
    return this.#documents;
  }

  vectors(): Packs {
    return new Packs(join(this.location.folder, `vectors-${this.#version}`), this.writable);
  }

  /** Ends a build, and removes what other versions of proffer left. */
  complete(): void {
    const { folder } = this.location;
    try {
      const failure = this.records.failure ?? this.#documents?.failure;
      if (failure) throw failure;
      if (this.records.size === 0 && !this.#documents?.size) return;
      for (const name of namesIn(folder)) {
        if (/^(records|documents|vectors)-/.test(name) && !name.endsWith(`-${this.#version}`))
          removeTree(join(folder, name));
      }
      writeFileSync(builtMarker(this.location), "");
    } catch (cause) {
      const hint = `Make room or fix the rights of ${folder}, or delete it; then run \`proffer index\`.`;
      throw new ProfferError("failed", `The index cannot be saved: ${messageOf(cause)}`, hint, { cause });
    }
  }
}
