import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeTree } from "./files.ts";

/** Runs `work` with a new private folder, and removes that folder afterwards. */
export async function inTemporaryFolder<T>(purpose: string, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), `proffer-${purpose}-`));
  try {
    return await work(folder);
  } finally {
    removeTree(folder);
  }
}
