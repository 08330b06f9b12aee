/** The two sets of files that the index keeps apart, so that a question about code never waits for documents. */
import { documentsAmong, maxDocumentBytes } from "./documents.ts";
import { maxSourceBytes } from "./facts.ts";
import { type Language, languageOf } from "./languages.ts";
import { isThirdParty } from "./listing.ts";

export interface Collection {
  /** The part of the `IndexStore` that holds their records. */
  packs: "records" | "documents";
  maxBytes: number;
  /** Picks the files that belong to it, and counts those for which it has no room. */
  among(paths: string[]): { chosen: Map<string, Language>; leftOut: number };
}

export const sources: Collection = {
  packs: "records",
  maxBytes: maxSourceBytes,
  among(paths) {
    const chosen = new Map<string, Language>();
    for (const path of paths) {
      const language = languageOf(path);
      if (language && !isThirdParty(path)) chosen.set(path, language);
    }
    return { chosen, leftOut: 0 };
  },
};

export const documents: Collection = {
  packs: "documents",
  maxBytes: maxDocumentBytes,
  among: (paths) => documentsAmong(paths.filter((path) => !isThirdParty(path))),
};
