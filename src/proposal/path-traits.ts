import { withAttributes } from "../git/attributes.ts";
import type { Git } from "../git/git.ts";
import type { GitPath } from "../git/paths.ts";
import type { MergeStyle } from "./merge-text.ts";

const changelog =
  /(^|\/)(change[-_]?log|changes|news|history|release[-_ ]?notes|releases)(\.(md|markdown|rst|txt|adoc))?$/i;

const patterns = [
  /^merge=union$/,
  /^merge=/,
  /^(filter|ident|working-tree-encoding)=(?!unset$)/,
  /^(text|crlf|eol)=(?!unset$)/,
] as const;

/** What the user's attributes say about merging and storing paths. It asks git once about each. */
export class PathTraits {
  readonly #matches = new Map<GitPath, boolean[]>();

  constructor(private readonly git: Git) {}

  /** Loads the attributes. Call it before the other methods, and with many paths at once. */
  async load(paths: readonly GitPath[]): Promise<this> {
    const unknown = [...new Set(paths)].filter((path) => !this.#matches.has(path) && !/(^|\/)\.\.(\/|$)/.test(path));
    const sets = await withAttributes(this.git, unknown, patterns);
    for (const path of unknown) {
      this.#matches.set(
        path,
        sets.map((set) => set.has(path)),
      );
    }
    return this;
  }

  /** Any `merge` attribute turns off the rule for changelogs. */
  readonly styleOf = (path: GitPath): MergeStyle => {
    const [isUnion, hasDriver] = this.#matches.get(path) ?? [];
    return isUnion ? "union" : !hasDriver && changelog.test(path) ? "additions" : "text";
  };

  /** What git may change when it stores the file, apart from what `core.autocrlf` asks for. */
  conversionOf(path: GitPath): "content" | "line-ends" | undefined {
    const [, , content, lineEnds] = this.#matches.get(path) ?? [];
    return content ? "content" : lineEnds ? "line-ends" : undefined;
  }
}
