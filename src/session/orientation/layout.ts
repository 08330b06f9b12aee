/** Describes in a few lines where a repository keeps what. */
import { posix } from "node:path";
import { isTestFile } from "../../base/test-files.ts";
import { count, oneLine } from "../../base/text.ts";
import { addTo } from "../../code-index/lists.ts";
import { languageNameOf } from "../../code-index/sketch.ts";
import { isProduct, isSource, type ListedFile, type Listing } from "./files.ts";

const room = { top: 220, source: 520, tests: 120 };
const litter = /^(\.|licen[cs]e|copying|notice|authors|code.of.conduct|security|.*(lock|lock\.\w+|\.sum)$)/i;

/** As many of the words as fit, and the number of the others. */
function within(words: readonly string[], bytes: number, separator = " "): string {
  let left = bytes;
  const shown = words.filter((word) => {
    left -= word.length + 1;
    return left >= 0;
  });
  return [...shown, ...(shown.length < words.length ? [`+${words.length - shown.length} more`] : [])].join(separator);
}

const sizeOf = (files: readonly ListedFile[]): number => files.reduce((sum, { size }) => sum + size, 0);

/** The groups that have the most bytes come first. */
function grouped(files: readonly ListedFile[], keyOf: (path: string) => string): Array<[string, ListedFile[]]> {
  const groups = new Map<string, ListedFile[]>();
  for (const file of files) addTo(groups, keyOf(file.path), file);
  return [...groups].sort(([, one], [, other]) => sizeOf(other) - sizeOf(one));
}

const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);

/** Names files as a shell would, `lib/{a,b}.js`, the largest first. Folders that do not fit get only their count. */
function sources(files: readonly ListedFile[]): string {
  const groups = grouped(files, (path) => `${folderOf(path)}*${posix.extname(path)}`);
  const total = sizeOf(files) || 1;
  let left = room.source;
  const words = groups.map(([pattern, members], at) => {
    const names = members.toSorted((one, other) => other.size - one.size).map(({ path }) => posix.parse(path).name);
    const share = Math.max(left - 40 * (groups.length - at), (room.source * sizeOf(members)) / total);
    const listed = names.length === 1 ? names.join() : `{${within(names, share - pattern.length, ",")}}`;
    const word = listed.startsWith("{+")
      ? `${pattern} (${names.length})`
      : pattern.replace(/\*(?=\.\w+$)/, () => listed);
    left -= word.length;
    return word;
  });
  return within(words, room.source + 80);
}

export function describeLayout({ files, total }: Listing): string[] {
  const source = files.filter(isSource);
  const [product, tests] = total ? [[], []] : [source.filter(isProduct), source.filter(({ path }) => isTestFile(path))];
  const described = new Set([...product, ...tests].map(({ path }) => path));
  const top = new Set(
    files.map(({ path }) => path.replace(/\/.*/, "/")).filter((name) => !litter.test(name) && !described.has(name)),
  );
  const folderFirst = [...top].sort((one, other) => Number(other.endsWith("/")) - Number(one.endsWith("/")));
  const languages = grouped(product, (path) => languageNameOf(path) ?? "")
    .slice(0, 3)
    .map(([name]) => name);
  const testFolders = grouped(
    tests.toSorted((one, other) => other.size - one.size),
    folderOf,
  ).map(([folder, [example, ...others]]) =>
    others.length > 0
      ? `${folder || "./"} (${others.length + 1}, such as ${posix.basename(example?.path ?? "")})`
      : (example?.path ?? ""),
  );
  const head = [count(total ?? files.length, "file"), ...languages].join(", ");
  return [
    top.size > 0 ? `${head}. Top level: ${within(folderFirst, total ? room.top + room.source : room.top)}` : `${head}.`,
    product.length > 0 && `Source: ${sources(product)}`,
    tests.length > 0 && `Tests: ${within(testFolders, room.tests)}`,
  ].flatMap((line) => (line ? oneLine(line) : []));
}
