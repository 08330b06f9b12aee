import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Returns the path of a file in the installed package. The bundles run from `dist`, one level below its root. */
export function packageFile(...path: string[]): string {
  return join(import.meta.dirname, "..", ...path);
}

export function version(): string {
  return JSON.parse(readFileSync(packageFile("package.json"), "utf8")).version;
}
