/** Lists the installed packages. Each has its own folder, which is added or removed by a single rename. */
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { namesIn } from "../base/files.ts";
import type { Folders } from "../settings/folders.ts";

const recordSchema = z.object({
  version: z.literal(1),
  name: z.string(),
  /** The source, in the form that `proffer packages add` accepts. */
  source: z.string(),
  /** The npm version or the commit. */
  revision: z.string(),
  /** The folder with the package's files, relative to the record's folder. */
  path: z.string(),
});
export type PackageRecord = z.infer<typeof recordSchema>;

export interface Installed extends PackageRecord {
  /** Holds the record, the package and its dependencies. */
  home: string;
  folder: string;
}

export const recordName = "installed.json";
export const packagesFolder = ({ data }: Folders): string => join(data, "packages");

export function installedPackages(folders: Folders): Installed[] {
  return namesIn(packagesFolder(folders)).flatMap((name) => {
    const home = join(packagesFolder(folders), name);
    try {
      const record = recordSchema.parse(JSON.parse(readFileSync(join(home, recordName), "utf8")));
      return name.startsWith(".") ? [] : { ...record, home, folder: realpathSync.native(join(home, record.path)) };
    } catch {
      // It is half installed, or not a package.
      return [];
    }
  });
}
