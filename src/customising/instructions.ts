/**
 * Instruction files: `AGENTS.md` by Codex's rules, `CLAUDE.md` and `.claude/rules/` by Claude Code's, and what they
 * import. Without other agents' files, each folder has one: `AGENTS.md`, else `CLAUDE.md`.
 */
import { existsSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { attempt, isWithin } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { byteSize } from "../base/text.ts";
import { Git } from "../git/git.ts";
import { deniedReason } from "../permissions/rules.ts";
import { hiddenPaths } from "../sandbox/hidden.ts";
import { type Boundary, badFile, filesBelow, isPrivate, textWithin } from "../settings/bounded-files.ts";
import type { Folders } from "../settings/folders.ts";
import type { Findings } from "./findings.ts";
import { itemsOf, parseDocument } from "./front-matter.ts";
import { importsIn, withoutComments, withoutHandOff } from "./instruction-text.ts";
import { managedClaudeFolder, type OtherAgents, textsIn } from "./other-agents.ts";
import { type Matcher, matcherOf } from "./patterns.ts";
import { nestedSkillsNote, readSkills } from "./skills.ts";
import { foldersDownTo } from "./touched-paths.ts";

export interface Instructions {
  path: string;
  /** The text as it is sent to the model, with a first line that says where it is from. */
  text: string;
  /** If set, the text is sent once a call names a path, from the root, that this accepts. */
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
interface Origin {
  boundary: Boundary;
  /** The folder, from the root, that the file is for. */
  scope: string;
  /** The real paths and the texts that the model has by then, each with the file that brought it. */
  seen: Map<string, string>;
  format: "agents" | "claude" | "rule";
  /** Set for the administrator's files, which no setting excludes. */
  isManaged?: boolean;
  /** The files through which it is imported. */
  importers?: string[];
  condition?: { patterns: string; appliesTo: Matcher };
}

/** The first is Claude Code's. The others bound what one file can add to every request. */
const limits = { hops: 4, imports: 200, importedBytes: 1024 * 1024 };
const holdsSecrets = /(^|\/)(\.envrc|[^/]*\.env|\.npmrc|\.netrc|\.pypirc|\.git-credentials)$/i;

const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));

export class InstructionFiles {
  /** What the prompt holds. */
  readonly atStart: Instructions[] = [];
  readonly #conditional: Instructions[] = [];
  readonly #seen = new Map<string, string>();
  /** The instructions of each folder that has been looked at. They are empty for those that the prompt covers. */
  readonly #folders = new Map<string, Promise<Instructions[]>>();
  #isExcluded: Matcher = () => false;
  #hidden: string[] | undefined;
  #imported = { files: 0, bytes: 0 };

  private constructor(private readonly options: InstructionOptions) {}

  /** Reads the administrator's files, the user's, those above the checkout, and those from its root down to `subfolder`. */
  static async read(options: InstructionOptions, subfolder: string): Promise<InstructionFiles> {
    const files = new InstructionFiles(options);
    const excludes = options.others?.claudeSettings.flatMap(({ values }) => textsIn(values.claudeMdExcludes));
    files.#isExcluded = await matcherOf(excludes ?? []);
    const found = [...(await files.#ofAdministrator()), ...(await files.#ofUser()), ...(await files.#ofParents())];
    for (const folder of foldersDownTo(options.root, subfolder)) {
      found.push(...(await files.#ofFolder(folder, files.#seen)));
      files.#folders.set(folder, Promise.resolve([]));
    }
    for (const one of found) (one.appliesTo ? files.#conditional : files.atStart).push(one);
    return files;
  }

  /** The further instructions for work on these paths, which start at the root. Outer folders come first. */
  async forPaths(paths: readonly string[], notify: (notice: string) => void): Promise<Instructions[]> {
    const { root, findings } = this.options;
    const found = [...this.#conditional];
    for (const folder of new Set(paths.flatMap((path) => foldersDownTo(root, path)))) {
      const reading = this.#folders.get(folder) ?? this.#ofLaterFolder(folder);
      this.#folders.set(folder, reading);
      found.push(...(await reading));
    }
    for (const notice of findings.notices.splice(0)) notify(notice);
    return found.filter(({ appliesTo }) => !appliesTo || paths.some(appliesTo));
  }

  async #ofAdministrator(): Promise<Instructions[]> {
    const { others, findings } = this.options;
    if (!others) return [];
    const { folder } = others.claudeManaged;
    const origin = { boundary: undefined, scope: "", seen: this.#seen, isManaged: true };
    const found = [
      ...(await this.#file(join(folder, "CLAUDE.md"), { ...origin, format: "claude" })),
      ...(await this.#ofClaudeFolder(managedClaudeFolder(others).folder, origin)),
    ];
    for (const { path, values } of others.claudeSettings) {
      if (dirname(path) !== folder || typeof values.claudeMd !== "string") continue;
      findings.add("instructions", { name: path, path });
      found.push({ path, text: `Instructions from ${path}:\n${values.claudeMd}` });
    }
    return found;
  }

  async #ofUser(): Promise<Instructions[]> {
    const { folders, others } = this.options;
    const origin = { boundary: undefined, scope: "", seen: this.#seen };
    const own = await this.#firstOf(folders.config, ["AGENTS.md", "CLAUDE.md"], origin);
    if (!others) return own;
    return [
      ...own,
      ...(await this.#firstOf(others.codex.folder, ["AGENTS.override.md", "AGENTS.md"], origin)),
      ...(await this.#ofClaudeFolder(others.claude.folder, origin)),
    ];
  }

  /** Claude Code also reads the folders above the checkout. Codex does not. */
  async #ofParents(): Promise<Instructions[]> {
    const { root, others } = this.options;
    const found: Instructions[] = [];
    const names = others ? root.split("/").slice(1, -1) : [];
    for (const at of names.keys()) {
      const folder = `/${names.slice(0, at + 1).join("/")}`;
      found.push(...(await this.#ofClaude(folder, { boundary: folder, scope: "", seen: this.#seen })));
    }
    return found;
  }

  async #ofFolder(scope: string, seen: Origin["seen"]): Promise<Instructions[]> {
    const { root, others } = this.options;
    const [folder, origin] = [join(root, scope), { boundary: root, scope, seen }];
    if (!others) return this.#firstOf(folder, ["AGENTS.md", "CLAUDE.md"], origin);
    // A repository does not get to name a file, which might be one that git ignores.
    const fallbacks = others.codexSettings.flatMap(({ isOwn, values }) =>
      isOwn ? textsIn(values.project_doc_fallback_filenames).filter((name) => name !== "CLAUDE.md") : [],
    );
    return [
      ...(await this.#firstOf(folder, ["AGENTS.override.md", "AGENTS.md", ...fallbacks], origin)),
      ...(await this.#ofClaude(folder, origin)),
    ];
  }

  /** A folder that the prompt does not cover may have skills too. */
  async #ofLaterFolder(scope: string): Promise<Instructions[]> {
    const { root, others, findings, isDenied } = this.options;
    const found = await this.#ofFolder(scope, new Map(this.#seen));
    const places = [".claude", ".agents"].map((name) => ({ folder: join(root, scope, name), boundary: root }));
    const skills = (others ? await readSkills(places, findings, isDenied) : []).filter(({ manual }) => !manual);
    const remark = `the model hears of it when it works in ${scope}/`;
    for (const skill of skills) findings.add("skill", { ...skill, remarks: [remark, ...skill.remarks] });
    return skills[0] ? [...found, { path: skills[0].path, text: nestedSkillsNote(skills, scope, root) }] : found;
  }

  async #ofClaude(folder: string, origin: Omit<Origin, "format">): Promise<Instructions[]> {
    const own = join(folder, ".claude");
    return [
      ...(await this.#file(join(folder, "CLAUDE.md"), { ...origin, format: "claude" })),
      ...(own === this.options.others?.claude.folder ? [] : await this.#ofClaudeFolder(own, origin)),
      ...(await this.#file(join(folder, "CLAUDE.local.md"), { ...origin, format: "claude" })),
    ];
  }

  async #ofClaudeFolder(folder: string, origin: Omit<Origin, "format">): Promise<Instructions[]> {
    if (!existsSync(folder)) return [];
    const found = await this.#file(join(folder, "CLAUDE.md"), { ...origin, format: "claude" });
    const refuse = (path: string, error: unknown): void => this.options.findings.fail("rule", path, error);
    for (const path of filesBelow(join(folder, "rules"), ".md", origin.boundary, refuse))
      found.push(...(await this.#file(path, { ...origin, format: "rule" })));
    return found;
  }

  /** Reads the first of these files that holds something. */
  async #firstOf(folder: string, names: readonly string[], origin: Omit<Origin, "format">): Promise<Instructions[]> {
    let found: Instructions[] = [];
    for (const path of names.map((name) => join(folder, name))) {
      if (!found[0]) found = await this.#file(path, { ...origin, format: "agents" });
      else if (existsSync(path))
        this.options.findings.skip("instructions", path, `${basename(found[0].path)} takes its place`);
    }
    return found;
  }

  /** Gives a file's instructions, followed by those of its imports. */
  async #file(path: string, origin: Origin): Promise<Instructions[]> {
    if (!existsSync(path)) return [];
    const kind = origin.importers ? "import" : origin.format === "rule" ? "rule" : "instructions";
    return (await this.options.findings.attempt(kind, path, () => this.#read(kind, path, origin))) ?? [];
  }

  async #read(kind: string, path: string, inherited: Origin): Promise<Instructions[]> {
    const { findings, others } = this.options;
    const skip = (reason: string): Instructions[] => {
      findings.skip(kind, path, reason);
      return [];
    };
    const real = realpathSync.native(path);
    const mayBeExcluded = inherited.format !== "agents" && !inherited.isManaged;
    if (mayBeExcluded && this.#isExcluded(path)) return skip("claudeMdExcludes leaves it out");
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
      found.push(...(await this.#file(target, { ...origin, importers })));
    return found;
  }

  /**
   * Claude Code asks before it follows an import out of a repository. Without asking, these are the user's own choice: a
   * Markdown file at the top of their `.claude/`, and one that is imported by a `CLAUDE.local.md` that git ignores.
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
      [importer, realImporter].map((from) =>
        resolve(
          dirname(from),
          one.replace(/^~(?=\/)/, () => folders.home),
        ),
      ),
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
