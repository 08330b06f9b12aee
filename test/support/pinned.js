// Installs other agents at fixed versions, once, outside the project.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folder } from "../bench/contestants.js";

/** Gives the folder of their commands. Some need Node 22, which npm has as a package. */
export function installPinned(name, wanted) {
  const packages = Number.parseInt(process.versions.node, 10) < 22 ? [...wanted, "node@22.22.3"] : wanted;
  const prefix = join(folder, name);
  const marker = join(prefix, `installed-${createHash("sha1").update(packages.join()).digest("hex")}`);
  if (!existsSync(marker)) {
    execFileSync("npm", ["install", "--silent", "--save-exact", "--prefix", prefix, ...packages]);
    writeFileSync(marker, "");
  }
  return join(prefix, "node_modules/.bin");
}
