import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Repository } from "../../git/repository.ts";

/** Where a project's index is kept. Its checkouts and its runs share it. */
export interface IndexLocation {
  folder: string;
  /** The embedding model and its runtime, which all projects share. */
  embedder: string;
  objectFormat: Repository["objectFormat"];
}

export function indexLocation(
  data: string,
  repository: Pick<Repository, "project" | "commonDir" | "objectFormat">,
): IndexLocation {
  const { project, commonDir, objectFormat } = repository;
  const key = createHash("sha256").update(`${objectFormat} ${commonDir}`).digest("hex").slice(0, 8);
  return {
    folder: join(data, "index", `${project.slice(0, 60)}-${key}`),
    embedder: join(data, "index", "embedder"),
    objectFormat,
  };
}

/** Exists once a build has run to its end. What changes after that is little enough to parse on demand. */
export const builtMarker = ({ folder }: IndexLocation): string => join(folder, "built");
