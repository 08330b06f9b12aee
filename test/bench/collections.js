// How much of real collections for other agents loads. Run `node build.js` first. Exits 1 under the target.
//   npm run bench -- collections KIND FOLDER… [KIND FOLDER…]…
// Each KIND starts a collection, whose folders are copied to where that agent looks in a new, trusted repository.
// The files are counted here, and `proffer customisations` says which of them count.
import { cpSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { parse } from "yaml";
import { createWorld } from "../support/world.js";
import { expectStatus, row } from "./measure.js";

const kinds = {
  agents: { folder: ".claude/agents", files: /(?<!(^|\/)readme)\.md$/i },
  commands: { folder: ".claude/commands", files: /(?<!(^|\/)readme)\.md$/i },
  skills: { folder: ".claude/skills", files: /(^|\/)skill\.md$/i },
  "codex-agents": { folder: ".codex/agents", files: /\.toml$/ },
  "codex-skills": { folder: ".agents/skills", files: /(^|\/)skill\.md$/i },
};

const collections = [];
for (const word of process.argv.slice(2)) {
  if (Object.hasOwn(kinds, word)) collections.push({ kind: word, folders: [] });
  else collections.at(-1)?.folders.push(word);
}
if (collections.length === 0 || collections.some(({ folders }) => folders.length === 0)) {
  console.error(`Give KIND FOLDER… for each collection. KIND is one of: ${Object.keys(kinds).join(", ")}.`);
  process.exit(2);
}

/** Where the front matter is valid YAML, proffer must have the description that a strict parser finds. */
function isMisread({ path, about }) {
  try {
    const { description } = parse(/^---\r?\n(.*?)\n---/s.exec(readFileSync(path, "utf8"))[1], { logLevel: "error" });
    const letters = (text) => text.replace(/\\n|[\s…]/g, "");
    return typeof description === "string" && !letters(about).includes(letters(description).slice(0, 40));
  } catch {
    return false;
  }
}

async function load({ kind, folders }) {
  const w = await createWorld();
  try {
    const top = w.path(kinds[kind].folder);
    for (const [at, folder] of folders.entries()) {
      const filter = (path) => basename(path) !== ".git";
      cpSync(folder, folders.length > 1 ? join(top, String(at)) : top, {
        recursive: true,
        filter,
        verbatimSymlinks: true,
      });
    }
    const files = readdirSync(top, { recursive: true })
      .filter((name) => kinds[kind].files.test(name))
      .map((name) => join(top, name))
      .filter((path) => statSync(path).isFile());
    if (kind.endsWith("agents")) expectStatus(await w.proffer(["trust"]));
    const listing = await w.proffer(["customisations", "--json"]);
    expectStatus(listing);
    const found = new Map(JSON.parse(listing.stdout).map((one) => [one.path, one]));
    return files.map((path) => {
      const one = found.get(path);
      const name = relative(top, path);
      if (!one) return { name, fault: "proffer does not list it" };
      if (/has the same name/.test(one.reason)) return { name, isRepeat: true };
      return { name, fault: one.reason ?? (isMisread(one) ? `its description is misread: ${one.about}` : undefined) };
    });
  } finally {
    await w.close();
  }
}

function report(label, files, target) {
  const loaded = files.filter(({ fault }) => !fault).length;
  const repeats = files.filter(({ isRepeat }) => isRepeat).length;
  const share = (100 * loaded) / files.length;
  row(label, `${loaded} of ${files.length} (${share.toFixed(1)} %); ${repeats} repeat a name`, target);
  return share;
}

const all = [];
for (const collection of collections) {
  const files = await load(collection);
  report(`${collection.kind} ${collection.folders[0]}${collection.folders.length > 1 ? " …" : ""}`, files);
  for (const { name, fault } of files) if (fault) console.log(`    ${name}: ${fault}`);
  all.push(...files);
}
process.exitCode = report("all", all, "98 %") >= 98 ? 0 : 1;
