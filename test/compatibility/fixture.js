// Saves a world's repository and data folder as one JSON file, and puts them back in another world.

import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";

const fileOf = (version, name) => join(import.meta.dirname, version, `${name}.json`);
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** What depends on where the world is. The hashes name the trust record and the project's notes in version 0.1. */
const placeholders = ({ dir, repo }) => [
  ["{{world}}", dir],
  ["{{checkout-hash}}", sha256(repo).slice(0, 32)],
  ["{{project-hash}}", sha256(join(repo, ".git")).slice(0, 8)],
];

/** Git's samples and logs, and what proffer makes again when it is missing: the launcher, caches and mount points. */
const leftOut = [
  /(^|\/)\.git\/(hooks|logs|branches|description|COMMIT_EDITMSG)$/,
  /^repo\/\.git\/info$/,
  /^home\/proffer\/(bin|caches|index|logs|sockets|workspace\/pool)$/,
  /^home\/proffer\/workspace\/runs\/[^/]+\/(tmp|outputs)\/./,
];

/** `facts` are the ids and totals that the version reported, for the test to compare with. */
export function saveFixture(world, version, name, facts) {
  const neutral = (text) => placeholders(world).reduce((all, [mark, value]) => all.replaceAll(value, mark), text);
  const files = {};
  function visit(path) {
    const name = relative(world.dir, path);
    if (leftOut.some((pattern) => pattern.test(name))) return;
    const stats = fs.lstatSync(path);
    if (stats.isDirectory()) {
      const entries = fs.readdirSync(path).sort();
      for (const entry of entries) visit(join(path, entry));
      if (entries.length === 0) files[neutral(name)] = { folder: true };
    } else if (stats.isSymbolicLink()) {
      files[neutral(name)] = { link: neutral(fs.readlinkSync(path)) };
    } else if (stats.isFile()) {
      const bytes = fs.readFileSync(path);
      const content =
        isUtf8(bytes) && !bytes.includes(0)
          ? { lines: neutral(bytes.toString()).split("\n") }
          : { base64: bytes.toString("base64") };
      files[neutral(name)] = { mode: (stats.mode & 0o777).toString(8), time: stats.mtime, ...content };
    }
  }
  visit(world.repo);
  visit(world.data);
  const entries = Object.entries(files).map(([path, file]) => `${JSON.stringify(path)}: ${JSON.stringify(file)}`);
  fs.mkdirSync(dirname(fileOf(version, name)), { recursive: true });
  fs.writeFileSync(
    fileOf(version, name),
    `{"facts": ${JSON.stringify(facts)},\n"files": {\n${entries.join(",\n")}\n}}\n`,
  );
}

/** Fills a world that has no repository yet, and returns the fixture's facts. `data` is where its data folder was. */
export function restoreFixture(world, version, name, data = world.data) {
  const text = fs.readFileSync(fileOf(version, name), "utf8").replaceAll("home/proffer", relative(world.dir, data));
  const { facts, files } = JSON.parse(
    placeholders(world).reduce((all, [mark, value]) => all.replaceAll(mark, value), text),
  );
  for (const [name, { folder, link, lines, base64, mode, time }] of Object.entries(files)) {
    const path = join(world.dir, name);
    fs.mkdirSync(folder ? path : dirname(path), { recursive: true });
    if (link) fs.symlinkSync(link, path);
    if (folder || link) continue;
    fs.writeFileSync(path, lines?.join("\n") ?? Buffer.from(base64, "base64"), { mode: Number.parseInt(mode, 8) });
    fs.utimesSync(path, new Date(time), new Date(time));
  }
  return facts;
}
