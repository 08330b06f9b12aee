/** Installs packages of extensions, skills, prompts, agents and themes, without running their install scripts. */
import { existsSync, mkdirSync, mkdtempSync, renameSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { bytesOf, removeTree } from "../base/files.ts";
import { type Env, runProgram } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import { Git } from "../git/git.ts";
import { Redactor } from "../sessions/redact.ts";
import { ensureDataFolder, type Folders } from "../settings/folders.ts";
import { parseJsonFile } from "../settings/json-file.ts";
import { type Installed, installedPackages, type PackageRecord, packagesFolder, recordName } from "./installed.ts";

interface Installer {
  cwd: string;
  env: Env;
  folders: Folders;
  signal: AbortSignal;
}

type FetchedPackage = Omit<PackageRecord, "version">;

const kinds = ["extensions", "skills", "prompts", "agents", "themes"];
const npmFlags = [
  "--ignore-scripts",
  "--omit=dev",
  "--omit=peer",
  "--no-audit",
  "--no-fund",
  "--global=false",
  "--prefix",
  ".",
];
const sourceHint = "Give npm:NAME, npm:NAME@VERSION, a git URL or git:PATH. The last two may end in #REF.";

export const contentsOf = (folder: string): string[] => kinds.filter((kind) => existsSync(join(folder, kind)));

function manifestOf(folder: string): Record<string, unknown> {
  const path = join(folder, "package.json");
  return { ...parseJsonFile(path, bytesOf(path)).values };
}

async function run(program: string, args: readonly string[], cwd: string, env: Env): Promise<string> {
  const { status, stdout, stderr } = await runProgram(program, args, { cwd, env });
  if (status === 0) return stdout.toString().trim();
  const message = `${program} ${args[0]} failed, and nothing was changed:\n${stderr}`;
  throw new ProfferError("failed", message, "Check the package's name or URL and your access to it.");
}

/** A path that the user typed must mean the same file when the package is updated from elsewhere. */
const absolute = (place: string, cwd: string): string => (place.startsWith(".") ? resolve(cwd, place) : place);

async function fromNpm(typed: string, draft: string, { cwd, env }: Installer): Promise<FetchedPackage> {
  const spec = absolute(typed, cwd);
  writeFileSync(join(draft, "package.json"), "{}");
  await run("npm", ["install", ...npmFlags, "--save", "--install-links", "--", spec], draft, env);
  const [name = ""] = Object.keys(manifestOf(draft).dependencies ?? {});
  const path = join("node_modules", name);
  return { name, source: `npm:${spec}`, revision: String(manifestOf(join(draft, path)).version), path };
}

async function fromGit(typed: string, draft: string, installer: Installer): Promise<FetchedPackage> {
  const [place = "", ref] = typed.split(/#(.+)/);
  const url = absolute(place, installer.cwd);
  const { env } = Git.asUser(draft, installer.env);
  const folder = join(draft, "package");
  await run("git", ["init", "--quiet", "--template=", folder], draft, env);
  // Unlike a clone, a fetch also takes a commit id.
  await run("git", ["fetch", "--quiet", "--depth=1", "--", url, ref ?? "HEAD"], folder, env);
  await run("git", ["checkout", "--quiet", "FETCH_HEAD"], folder, env);
  const revision = await run("git", ["rev-parse", "--short=12", "HEAD"], folder, env);
  removeTree(join(folder, ".git"));
  if (contentsOf(folder).includes("extensions") && manifestOf(folder).dependencies) {
    // Its own .npmrc could name a program for npm to run.
    removeTree(join(folder, ".npmrc"));
    await run("npm", ["install", ...npmFlags], folder, installer.env);
  }
  const name = basename(url.replace(/\/?(\.git)?\/*$/, "").replace(/^.*:/, ""));
  return { name, source: `git:${url}${ref ? `#${ref}` : ""}`, revision, path: "package" };
}

function fetchPackage(source: string, draft: string, installer: Installer): Promise<FetchedPackage> {
  if (/^npm:./.test(source)) return fromNpm(source.slice("npm:".length), draft, installer);
  if (/^git(:(?!\/\/)|\+)./.test(source)) return fromGit(source.slice("git:".length), draft, installer);
  if (/^(\w+:\/\/|[\w.-]+@[\w.-]+:)/.test(source)) return fromGit(source, draft, installer);
  // A bare word could be a folder or a stranger's package, so it is not guessed at.
  throw new ProfferError("usage", `"${oneLine(source, 100)}" is not a package's source.`, sourceHint);
}

/** Identifies where a package comes from, ignoring its version or ref. */
const originOf = ({ source }: FetchedPackage): string =>
  source.startsWith("npm:") ? "npm" : source.replace(/#.*/, "");

/** Installs a package, or replaces it with another version. If anything fails, nothing is changed. */
export async function addPackage(source: string, installer: Installer): Promise<Installed> {
  const { folders } = installer;
  // The source is stored for updates in a file that a run can read, so it must not contain a secret.
  if (new Redactor({}).text(source) !== source) {
    const hint = "Leave it out, and keep it in a git credential helper or in ~/.npmrc.";
    throw new ProfferError("usage", "The package's URL holds a password or a token.", hint);
  }
  ensureDataFolder(folders);
  mkdirSync(packagesFolder(folders), { recursive: true, mode: 0o700 });
  const work = mkdtempSync(join(packagesFolder(folders), "."));
  const draft = join(work, "new");
  try {
    mkdirSync(draft);
    const record: PackageRecord = { version: 1, ...(await fetchPackage(source.trim(), draft, installer)) };
    if (installer.signal.aborted) throw new ProfferError("cancelled", "Cancelled; nothing was changed.", "");
    if (contentsOf(join(draft, record.path)).length === 0) {
      const hint = `A package has one of these folders at its top: ${kinds.join(", ")}.`;
      throw new ProfferError("usage", `${record.name} holds nothing for proffer, and was not installed.`, hint);
    }
    const other = installedPackages(folders).find(({ name }) => name === record.name);
    if (other && originOf(other) !== originOf(record)) {
      const hint = `Run \`proffer packages remove ${other.name}\` first.`;
      throw new ProfferError("usage", `Another package is called ${other.name}: ${shownSource(other)}`, hint);
    }
    writeFileSync(join(draft, recordName), JSON.stringify(record));
    const home = join(packagesFolder(folders), encodeURIComponent(record.name).replace(/^\.|^$/, "_$&"));
    if (existsSync(home)) renameSync(home, join(work, "old"));
    renameSync(draft, home);
    return { ...record, home, folder: join(home, record.path) };
  } finally {
    removeTree(work);
  }
}

/** Returns the source without any password or token in its URL. */
export function shownSource({ source }: Pick<PackageRecord, "source">): string {
  return source.replace(/(?<=https?:\/\/)[^/@]+@/, "");
}

export function packageNamed(name: string, folders: Folders): Installed {
  const found = installedPackages(folders).find((one) => [one.name, one.source].includes(name.trim()));
  if (found) return found;
  throw new ProfferError("usage", `No package "${oneLine(name, 100)}" is installed.`, "See `proffer packages list`.");
}

export function removePackage({ home }: Installed, folders: Folders): void {
  const trash = mkdtempSync(join(packagesFolder(folders), "."));
  renameSync(home, join(trash, "old"));
  removeTree(trash);
}
