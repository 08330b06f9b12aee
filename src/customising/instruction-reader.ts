/** Reads one instruction file and the files that it imports, and refuses those that must not reach the model. */
import { existsSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import { attempt, isWithin, withHome } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { byteSize } from "../base/text.ts";
import { Git } from "../git/git.ts";
import { deniedReason } from "../permissions/rules.ts";
import { hiddenPaths } from "../sandbox/hidden.ts";
import { type Boundary, badFile, isPrivate, textWithin } from "../settings/bounded-files.ts";
import type { Folders } from "../settings/folders.ts";
import type { Findings } from "./findings.ts";
import { itemsOf, parseDocument } from "./front-matter.ts";
import { importsIn, withoutComments, withoutHandOff } from "./instruction-text.ts";
import type { OtherAgents } from "./other-agents.ts";
import { type Matcher, matcherOf } from "./patterns.ts";

export interface Instructions {
  path: string;
  /** The text as it is sent to the model, with a first line that says where it is from. */
  text: string;
  /** If set, the text is sent only when a call names a path that this accepts. Paths are relative to the root. */
  appliesTo?: Matcher;
}

export interface InstructionOptions {
  root: string;
  folders: Folders;
  env: Env;
  /** Undefined if the files of other agents are turned off. */
  others: OtherAgents | undefined;
  /** Whether the user's permissions keep this absolute path from the model. */
  isDenied?(path: string): boolean;
  findings: Findings;
}

/** Where a file was found. Its imports inherit this. */
export interface Origin {
  boundary: Boundary;
  /** The folder, from the root, that the file is for. */
  scope: string;
  /** Maps each real path and each text that the model already has to the file that it came from. */
  seen: Map<string, string>;
  format: "agents" | "claude" | "rule";
  /** Set for the administrator's files, which no setting excludes. */
  isManaged?: boolean;
  /** The files through which it is imported. */
  importers?: string[];
  condition?: { patterns: string; appliesTo: Matcher };
}

/** Claude Code has the same limit on `hops`. The other limits bound what one file can add to every request. */
const limits = { hops: 4, imports: 200, importedBytes: 1024 * 1024 };
const holdsSecrets = /(^|\/)(\.envrc|[^/]*\.env|\.npmrc|\.netrc|\.pypirc|\.git-credentials)$/i;

const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));

export class InstructionReader {
  #hidden: string[] | undefined;
  #imported = { files: 0, bytes: 0 };

  /** `isExcluded` applies Claude Code's setting `claudeMdExcludes`. */
  constructor(
    private readonly options: InstructionOptions,
    private readonly isExcluded: Matcher,
  ) {}

  /** Gives a file's instructions, followed by those of its imports. */
  async read(path: string, origin: Origin): Promise<Instructions[]> {
    if (!existsSync(path)) return [];
    const kind = origin.importers ? "import" : origin.format === "rule" ? "rule" : "instructions";
    return (await this.options.findings.attempt(kind, path, () => this.#readExisting(kind, path, origin))) ?? [];
  }

  async #readExisting(kind: string, path: string, inherited: Origin): Promise<Instructions[]> {
    const { findings, others } = this.options;
    const skip = (reason: string): Instructions[] => {
      findings.skip(kind, path, reason);
      return [];
    };
    const real = realpathSync.native(path);
    const mayBeExcluded = inherited.format !== "agents" && !inherited.isManaged;
    if (mayBeExcluded && this.isExcluded(path)) return skip("claudeMdExcludes leaves it out");
    if (this.options.isDenied?.(path) || this.options.isDenied?.(real)) return skip(deniedReason);
    const earlier = inherited.seen.get(real);
    if (earlier) return earlier === path ? [] : skip(`it is the same file as ${earlier}`);
    const isGranted = await this.#mayLeaveRepository(real, inherited);
    const whole = this.#textOf(path, real, isGranted ? { ...inherited, boundary: undefined } : inherited);

    const { fields, body } =
      kind === "rule" ? await parseDocument(path, whole) : { fields: { paths: "" }, body: whole };
    const origin = await conditionedOn(itemsOf(fields.paths), inherited);
    const plain = origin.format === "agents" ? body : withoutComments(body);
    const text = withoutHandOff(plain).trim();
    if (!text) return skip(plain.trim() ? "it only tells other agents to call proffer" : "it is empty");
    // Equal texts in two folders may import different files.
    const copy = `${dirname(path)}\0${text}`;
    if (origin.seen.has(copy)) return skip(`it has the same text as ${origin.seen.get(copy)}`);
    origin.seen.set(real, path).set(copy, path);

    const heading = this.#headingOf(path, origin);
    const remarks = text === plain.trim() ? [] : ["the part that tells other agents to call proffer is left out"];
    const about = /, (.*)/.exec(heading)?.[1];
    findings.add(kind, { name: path, about, path, remarks });
    const found: Instructions[] = [{ path, text: `${heading}:\n${text}`, appliesTo: origin.condition?.appliesTo }];
    const importers = [...(origin.importers ?? []), path];
    for (const target of others ? importsIn(text).flatMap((name) => this.#resolve(name, path, real)) : [])
      found.push(...(await this.read(target, { ...origin, importers })));
    return found;
  }

  /**
   * Claude Code asks before it follows an import out of a repository. proffer does not ask, so it follows only those
   * that the user has clearly chosen: a Markdown file at the top of their `.claude/`, or one that is imported by a
   * `CLAUDE.local.md` that git ignores.
   */
  async #mayLeaveRepository(real: string, { boundary, importers = [] }: Origin): Promise<boolean> {
    const { root, env, others } = this.options;
    const importer = importers.at(-1);
    if (!importer || boundary !== root || isWithin(real, root) || !real.endsWith(".md")) return false;
    if (dirname(real) === attempt(() => others && realpathSync.native(others.claude.folder))) return true;
    if (basename(importer) !== "CLAUDE.local.md" || realpathSync.native(importer) !== importer) return false;
    const git = Git.asUser(root, env).with({ GIT_LITERAL_PATHSPECS: "0" });
    return (await git.attempt(["check-ignore", "--quiet", "--", importer])).status === 0;
  }

  /** Throws if the file is one that must not reach the model. */
  #textOf(path: string, real: string, { boundary, importers }: Origin): string {
    const { root, folders, env } = this.options;
    const isAbove = boundary !== undefined && boundary !== root;
    // Anybody can put a file into a folder such as /tmp.
    if (isAbove && ![0, process.getuid?.()].includes(statSync(real).uid)) throw badFile(path, "it is another user's");
    if (importers) {
      const refusal = (problem: string): Error => badFile(path, `${importers.at(-1)} imports it, but ${problem}`);
      if (boundary !== undefined && !isWithin(real, boundary)) throw refusal(`it is outside ${boundary}`);
      if ([path, real].some((one) => isPrivate(relative(boundary ?? "/", one)) || holdsSecrets.test(one)))
        throw refusal("such a file may hold secrets");
      if (importers.length > limits.hops) throw refusal(`imports end after ${limits.hops} steps`);
      const { files, bytes } = this.#imported;
      if (files >= limits.imports || bytes >= limits.importedBytes)
        throw refusal(`imports end at ${limits.imports} files or ${byteSize(limits.importedBytes)}`);
    }
    if (importers || real !== path) {
      this.#hidden ??= hiddenPaths(folders, env);
      if (this.#hidden.some((store) => isWithin(real, store))) throw badFile(path, "it is in a store that is hidden");
    }
    const text = textWithin(path, boundary) ?? "";
    if (importers) this.#imported = { files: this.#imported.files + 1, bytes: this.#imported.bytes + text.length };
    return text;
  }

  /** Finds the file that `@name` means. The punctuation after a name is seldom part of it. */
  #resolve(name: string, importer: string, realImporter: string): string[] {
    const { folders, findings } = this.options;
    const paths = [name, name.replace(/[.,;:!?)*_"']{1,5}$/, "")].flatMap((one) =>
      [importer, realImporter].map((from) => resolve(dirname(from), withHome(one, folders.home))),
    );
    const found = paths.find((path) => statOf(path)?.isFile());
    const meant = paths.find((path) => path.endsWith(".md"));
    if (!found && meant) findings.skip("import", meant, `${importer} imports it, but there is no such file`);
    return found ? [found] : [];
  }

  #headingOf(path: string, { boundary, scope, importers, condition, isManaged }: Origin): string {
    const { root, folders } = this.options;
    const shown = (one: string): string => (isWithin(one, root) ? relative(root, one) : one);
    const source =
      boundary !== undefined || isManaged
        ? `Instructions from ${shown(path)}`
        : `The user's own instructions${dirname(path) === folders.config && !importers ? "" : ` from ${path}`}`;
    const importer = importers?.at(-1);
    const target = [condition?.patterns, scope && `${scope}/`].filter(Boolean).join(" in ");
    return [source, importer && `imported by ${shown(importer)}`, target && `for ${target}`].filter(Boolean).join(", ");
  }
}

/** Limits a rule to its `paths`, which start at the folder that holds its `.claude/`, or at the root. */
async function conditionedOn(patterns: readonly string[], origin: Origin): Promise<Origin> {
  if (patterns.length === 0 || patterns.some((pattern) => /^\*\*(\/\*)?$/.test(pattern))) return origin;
  const matches = await matcherOf(patterns.map((pattern) => pattern.replace(/^\.?\//, "")));
  const prefix = origin.scope && `${origin.scope}/`;
  const appliesTo: Matcher = (path) => path.startsWith(prefix) && matches(path.slice(prefix.length));
  // The model may never get this rule, so what it imports stays available to other files.
  return { ...origin, seen: new Map(origin.seen), condition: { patterns: patterns.join(", "), appliesTo } };
}
