import { join } from "node:path";
import { projectKey, type Repository } from "../../git/repository.ts";

/** Where a project's index is kept. Its checkouts and its runs share it. */
export interface IndexLocation {
  folder: string;
  /** The embedding model and its runtime, which all projects share. */
  embedder: string;
  objectFormat: Repository["objectFormat"];
}

export const embedderFolder = (data: string): string => join(data, "index", "embedder");

export function indexLocation(
  data: string,
  repository: Pick<Repository, "project" | "commonDir" | "objectFormat">,
): IndexLocation {
  const { objectFormat } = repository;
  return { folder: join(data, "index", projectKey(repository)), embedder: embedderFolder(data), objectFormat };
}

/** This file exists once a build has completed. Later changes are few enough to parse on demand. */
export const builtMarker = ({ folder }: IndexLocation): string => join(folder, "built");
