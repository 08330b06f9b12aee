/**
 * Finds the instruction files: `AGENTS.md` by Codex's rules, and `CLAUDE.md` and `.claude/rules/` by Claude Code's. If
 * other agents' files are turned off, each folder has one: `AGENTS.md`, or else `CLAUDE.md`.
 */
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { filesBelow } from "../settings/bounded-files.ts";
import { type InstructionOptions, InstructionReader, type Instructions, type Origin } from "./instruction-reader.ts";
import { managedClaudeFolder, textsIn } from "./other-agents.ts";
import { matcherOf } from "./patterns.ts";
import { nestedSkillsNote, readSkills } from "./skills.ts";
import { foldersDownTo } from "./touched-paths.ts";

export class InstructionFiles {
  /** The instructions that go into the system prompt. */
  readonly atStart: Instructions[] = [];
  readonly #conditional: Instructions[] = [];
  readonly #seen = new Map<string, string>();
  /** The instructions of each folder that has been looked at. They are empty for those that the prompt covers. */
  readonly #folders = new Map<string, Promise<Instructions[]>>();

  private constructor(
    private readonly options: InstructionOptions,
    private readonly reader: InstructionReader,
  ) {}

  /** Reads the administrator's files, the user's, those above the checkout, and those from its root down to `subfolder`. */
  static async read(options: InstructionOptions, subfolder: string): Promise<InstructionFiles> {
    const excludes = options.others?.claudeSettings.flatMap(({ values }) => textsIn(values.claudeMdExcludes));
    const files = new InstructionFiles(options, new InstructionReader(options, await matcherOf(excludes ?? [])));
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
      ...(await this.reader.read(join(folder, "CLAUDE.md"), { ...origin, format: "claude" })),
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
    // Only the user's own settings may name further files. A repository could name one that git ignores.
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
      ...(await this.reader.read(join(folder, "CLAUDE.md"), { ...origin, format: "claude" })),
      ...(own === this.options.others?.claude.folder ? [] : await this.#ofClaudeFolder(own, origin)),
      ...(await this.reader.read(join(folder, "CLAUDE.local.md"), { ...origin, format: "claude" })),
    ];
  }

  async #ofClaudeFolder(folder: string, origin: Omit<Origin, "format">): Promise<Instructions[]> {
    if (!existsSync(folder)) return [];
    const found = await this.reader.read(join(folder, "CLAUDE.md"), { ...origin, format: "claude" });
    const refuse = (path: string, error: unknown): void => this.options.findings.fail("rule", path, error);
    for (const path of filesBelow(join(folder, "rules"), ".md", origin.boundary, refuse))
      found.push(...(await this.reader.read(path, { ...origin, format: "rule" })));
    return found;
  }

  /** Reads the first of these files that holds something. */
  async #firstOf(folder: string, names: readonly string[], origin: Omit<Origin, "format">): Promise<Instructions[]> {
    let found: Instructions[] = [];
    for (const path of names.map((name) => join(folder, name))) {
      if (!found[0]) found = await this.reader.read(path, { ...origin, format: "agents" });
      else if (existsSync(path))
        this.options.findings.skip("instructions", path, `${basename(found[0].path)} takes its place`);
    }
    return found;
  }
}
