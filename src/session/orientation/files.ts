/** The baseline's files. The worktree is still being filled when the first request goes out, so they are not read from it. */
import { createHash } from "node:crypto";
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { attempt, entryAt } from "../../base/files.ts";
import { isTestFile } from "../../base/test-files.ts";
import { languageNameOf, maxSketchedBytes } from "../../code-index/sketch.ts";
import type { Git } from "../../git/git.ts";

export interface ListedFile {
  /** A folder, which only a partial listing has, ends with a slash. */
  path: string;
  oid: string;
  size: number;
}

export interface Listing {
  files: ListedFile[];
  /** The number of files, if only the top level and those that were asked for are listed. */
  total?: number;
}

/** Listing more files than this would hold back the first request. */
const maxListed = 1500;

const notOwn = /(^|\/)(vendor|node_modules|third[_-]party|dist|testdata|fixtures)\/|\.min\.js$|(^|\/)\./;
const aside = /(^|\/)(docs?|examples?|samples?|bench(es|marks?)?|scripts|fuzz\w*|typings)\/|\.d\.ts$|\.config\.\w+$/;

export const isSource = ({ path, size }: ListedFile): boolean =>
  size <= maxSketchedBytes && languageNameOf(path) !== undefined && !notOwn.test(path);

/** Whether a source file is part of the product, and not a test, an example or a script. */
export const isProduct = ({ path }: ListedFile): boolean => !isTestFile(path) && !aside.test(path);

/** An index gives the number of its entries in its header, after the signature and the version. */
export function entriesInIndex(indexFile: string): number {
  const header = Buffer.alloc(12);
  attempt(() => {
    const fd = openSync(indexFile, "r");
    readSync(fd, header, 0, header.length, 0);
    closeSync(fd);
  });
  return header.readUInt32BE(8);
}

/** `named` are paths that may exist. They are all that is listed below the top level of a large repository. */
export async function listFiles(git: Git, tree: string, total: number, named: readonly string[]): Promise<Listing> {
  const isWhole = total <= maxListed;
  const list = (...args: string[]): Promise<Buffer> =>
    git.with({ GIT_LITERAL_PATHSPECS: "1" }).bytes(["ls-tree", "-z", "-l", ...args]);
  const listings = await Promise.all(
    isWhole ? [list("-r", tree)] : [list(tree), ...(named.length > 0 ? [list(tree, "--", ...named)] : [])],
  );
  // "MODE TYPE OID SIZE\tPATH". Links are left out, and so are names that would not stay on one line.
  const entries = Buffer.concat(listings)
    .toString()
    .matchAll(/(?<=^|\0)(?:100\d+ blob|040000 (tree)) (\w+) +(\d+|-)\t(\P{Cc}+)\0/gu);
  const files = new Map<string, ListedFile>();
  for (const [, isFolder, oid = "", size, path = ""] of entries) {
    files.set(path, { path: isFolder ? `${path}/` : path, oid, size: Number(size) || 0 });
  }
  return { files: [...files.values()], total: isWhole ? undefined : total };
}

/** The checkout's copy of a file, if it has the baseline's bytes. It is far quicker to read than git's. */
function copyIn(checkout: string, { path, oid, size }: ListedFile): Buffer | undefined {
  const stats = entryAt(`${checkout}/${path}`);
  if (!stats?.isFile() || stats.size !== size) return undefined;
  const bytes = readFileSync(`${checkout}/${path}`);
  const hash = createHash(oid.length === 40 ? "sha1" : "sha256");
  return hash.update(`blob ${size}\0`).update(bytes).digest("hex") === oid ? bytes : undefined;
}

/** Gives the text of each file by its path. One git process reads all that differ in the checkout. */
export async function textsOf(git: Git, checkout: string, files: readonly ListedFile[]): Promise<Map<string, string>> {
  const contents = new Map(files.map((file) => [file, attempt(() => copyIn(checkout, file))]));
  const others = files.filter((file) => !contents.get(file));
  if (others.length > 0) {
    const input = others.map(({ oid }) => `${oid}\n`).join("");
    const output = await git.bytes(["cat-file", "--buffer", "--batch=%(objecttype)"], input);
    let at = 0;
    for (const file of others) {
      if (output.toString("latin1", at, at + 5) !== "blob\n") break;
      contents.set(file, output.subarray(at + 5, at + 5 + file.size));
      at += file.size + 6;
    }
  }
  const decoder = new TextDecoder();
  return new Map([...contents].flatMap(([{ path }, bytes]) => (bytes ? [[path, decoder.decode(bytes)]] : [])));
}
