// Checks that imports point down the layers of docs/internals/architecture.md, that they form no circle, and that only front
// ends touch the process.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const layers = [
  ["base"],
  ["git", "sandbox", "network", "permissions"],
  [
    "agent",
    "model",
    "tools",
    "code-index",
    "workspace",
    "lending",
    "proposal",
    "forge",
    "sessions",
    "settings",
    "customising",
    "mcp-client",
    "other-agents",
  ],
  ["operations"],
  ["session"],
  ["cli", "headless", "terminal", "presentation", "rpc", "tui", "control", "acp", "mcp", "library", "dashboard"],
];
const root = join(import.meta.dirname, "..", "src");
const folderOf = (file) => file.split("/")[0];
const layerOf = (file) => layers.findIndex((folders) => folders.includes(folderOf(file)));

const faults = [];
const uses = new Map();
const imports = new Map();
for (const file of readdirSync(root, { recursive: true }).filter((name) => /\.tsx?$/.test(name))) {
  const source = readFileSync(join(root, file), "utf8");
  imports.set(file, []);
  if (layerOf(file) < 0) faults.push(`${file} is in no layer`);
  for (const [, target] of source.matchAll(/(?:from|import\(?) ?"(\.[^"]+\.tsx?)"/g)) {
    const imported = relative(root, join(root, dirname(file), target));
    imports.get(file).push(imported);
    if (layerOf(imported) > layerOf(file)) faults.push(`${file} imports ${imported}, which is above it`);
    if (folderOf(imported) !== folderOf(file)) uses.set(`${folderOf(file)} ${folderOf(imported)}`, file);
  }
  // A file that ends in -main.ts is the entry of a process of its own.
  const touch = source.match(/\bprocess\.(env|exit|stdout|stderr|stdin|cwd|argv)\b|\bconsole\.\w+\(/);
  if (touch && layerOf(file) < layers.length - 1 && !file.endsWith("-main.ts")) faults.push(`${file} uses ${touch[0]}`);
}
for (const [pair, file] of uses) {
  const back = uses.get(pair.split(" ").reverse().join(" "));
  if (back && file < back) faults.push(`${file} and ${back} make their folders import each other`);
}

const visited = new Set();
/** Imports of types and imports on demand count too. */
function findCircles(file, path) {
  if (path.includes(file)) faults.push(`A circle of imports: ${[...path.slice(path.indexOf(file)), file].join(" → ")}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const imported of new Set(imports.get(file))) findCircles(imported, [...path, file]);
}
for (const file of imports.keys()) findCircles(file, []);

console.log(faults.join("\n") || "Imports point down.");
process.exitCode = faults.length > 0 ? 1 : 0;
