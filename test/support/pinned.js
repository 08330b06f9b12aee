// Installs other agents at fixed versions, once, outside the project.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export const folder = process.env.PROFFER_PEERS_FOLDER ?? join(homedir(), ".cache", "proffer-peers");

/** Some agents need Node 22, which npm has as a package. */
export const newerNode = Number.parseInt(process.versions.node, 10) < 22 ? ["node@22.22.3"] : [];

export function installOnce(prefix, packages) {
  const marker = join(prefix, `installed-${createHash("sha1").update(packages.join()).digest("hex")}`);
  if (existsSync(marker)) return;
  execFileSync("npm", ["install", "--silent", "--save-exact", "--prefix", prefix, ...packages]);
  writeFileSync(marker, "");
}

/** Gives the folder of their commands. */
export function installPinned(name, wanted) {
  installOnce(join(folder, name), [...wanted, ...newerNode]);
  return join(folder, name, "node_modules/.bin");
}
