/** Reads all that the user, the packages and the project add to proffer. */
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { someOf } from "../base/text.ts";
import { decodeText, textWithin, treeWithin } from "../settings/bounded-files.ts";
import { ensureDataFolder, type Folders } from "../settings/folders.ts";
import { type Content, ignoredNotice, readContent, standingOf } from "../settings/trust.ts";
import { hostVerbs } from "../tools/host-verbs.ts";
import { verbsFor } from "../tools/verb-table.ts";
import { type AgentDefinition, agentFrom, explorer, worker } from "./agents.ts";
import type { Extensions } from "./extensions.ts";
import { type MarkdownDocument, parseDocument } from "./front-matter.ts";
import { folderInstructions, foldersDownTo, type Instructions, userInstructions } from "./instructions.ts";
import { findSkillFiles, readSkill, type Skill } from "./skills.ts";
import { byName, type CustomisationSource, orNotice, ownSources, pathsIn, projectSource } from "./sources.ts";
import { type ExtensionBundle, entriesOf } from "./staging.ts";
import { type Template, templateFrom } from "./templates.ts";

export interface Collection {
  instructions: Instructions[];
  /** The folders that were searched for `instructions`. */
  instructed: string[];
  skills: Map<string, Skill>;
  templates: Map<string, Template>;
  agents: Map<string, AgentDefinition>;
  extensions: Extensions | undefined;
}

interface ProjectLocation {
  folders: Folders;
  root: string;
  subfolder: string;
}

type MarkdownFile = [path: string, text: string];

const agentPattern = /^agents\/[^./][^/]*\.md$/;
const isReadme = (path: string): boolean => basename(path).toLowerCase() === "readme.md";

function markdownIn(sources: readonly CustomisationSource[], name: string, notices: string[]): MarkdownFile[] {
  return sources.flatMap(({ folder, boundary }) =>
    pathsIn(join(folder, name), boundary, notices).flatMap((path): MarkdownFile[] => {
      const text =
        path.endsWith(".md") && !isReadme(path) ? orNotice(notices, () => textWithin(path, boundary)) : undefined;
      return text === undefined ? [] : [[path, text]];
    }),
  );
}

/** Lists the files in a project's folder that need trust, apart from its settings. */
function activeFiles(content: Content): string[] {
  return [...entriesOf(content), ...[...content.keys()].filter((path) => agentPattern.test(path) && !isReadme(path))];
}

function trustedContent({ root, folders }: ProjectLocation, notices: string[]): Content {
  const content = orNotice(notices, () => readContent(root)) ?? new Map();
  const active = activeFiles(content);
  const standing = standingOf(root, content, folders);
  if (standing === "trusted") return content;
  if (active.length > 0) notices.push(ignoredNotice(someOf(active), standing));
  return new Map();
}

function bundleOf({ kind, folder, boundary }: CustomisationSource): ExtensionBundle[] {
  if (!existsSync(join(folder, "extensions"))) return [];
  // A package's extensions may import its other code. Of the user's folder only `extensions/` is read, since it may
  // also be the data folder.
  const others = kind === "user" ? /^(?!extensions(\/|$))/ : /^(skills|prompts|agents|themes)$/;
  const content = treeWithin(folder, boundary, new RegExp(`${others.source}|(^|/)(node_modules|\\.git)$`));
  const nested = entriesOf(content).flatMap((entry) => /^extensions\/[^/]+\//.exec(entry)?.[0] ?? []);
  const modules = ["", "extensions/", ...nested].map((path) => [
    `${path}node_modules`,
    join(folder, path, "node_modules"),
  ]);
  // npm puts a package beside its dependencies.
  const beside = kind === "package" && /^.*\/node_modules(?=\/)/.exec(folder)?.[0];
  if (beside) modules.push(["../node_modules", beside]);
  return [{ folder, content, modules: Object.fromEntries(modules.filter(([, target]) => existsSync(target ?? ""))) }];
}

/** Loads all customisations. Problems are reported to `notify`, including later failures of extensions. */
export async function collect(where: ProjectLocation, notify: (message: string) => void): Promise<Collection> {
  const { folders, root, subfolder } = where;
  const notices: string[] = [];
  const own = ownSources(folders);
  const project = orNotice(notices, () => projectSource(root, folders)) ?? [];
  const trusted = project.map(({ folder }) => ({ folder, content: trustedContent(where, notices), modules: {} }));

  const instructed = foldersDownTo(root, subfolder);
  const instructions = [
    ...userInstructions(folders.config, notices),
    ...instructed.flatMap((folder) => folderInstructions(root, folder, notices)),
  ];
  const shared = [".agents", ".claude"].map((name) => ({ folder: join(root, name), boundary: root }));
  const skillFiles = [...project, ...shared, ...own].flatMap(({ folder, boundary }) =>
    findSkillFiles(join(folder, "skills"), boundary, notices),
  );
  const templateFiles = markdownIn([...project, ...own], "prompts", notices);
  const agentFiles = [
    ...trusted.flatMap(({ folder, content }) =>
      [...content].flatMap(([name, bytes]): MarkdownFile[] => {
        const path = join(folder, name);
        const text =
          agentPattern.test(name) && !isReadme(name) ? orNotice(notices, () => decodeText(path, bytes)) : undefined;
        return text === undefined ? [] : [[path, text]];
      }),
    ),
    ...markdownIn(own, "agents", notices),
  ];

  const bundles = [...own.flatMap((source) => orNotice(notices, () => bundleOf(source)) ?? []), ...trusted].filter(
    ({ content }) => entriesOf(content).length > 0,
  );
  const taken = [...verbsFor("full"), ...hostVerbs].map(({ name }) => name);
  const extensions =
    bundles.length > 0
      ? await (await import("./extensions.ts")).Extensions.load(bundles, {
          checkout: root,
          data: ensureDataFolder(folders),
          taken,
          notify,
        })
      : undefined;
  const verbNames = [...taken, ...(extensions?.added.verbs ?? []).map(({ name }) => name)];

  const each = <T>(files: MarkdownFile[], make: (path: string, document: MarkdownDocument) => T): T[] =>
    files.flatMap(([path, text]) => orNotice(notices, () => make(path, parseDocument(path, text))) ?? []);
  const skills = byName(skillFiles.flatMap((file) => readSkill(file, notices)));
  const templates = byName(each(templateFiles, templateFrom));
  const agents = byName([
    ...each(agentFiles, (path, document) => agentFrom(path, document, verbNames)),
    worker,
    explorer,
  ]);
  for (const notice of new Set(notices)) notify(notice);
  return { instructions, instructed, skills, templates, agents, extensions };
}
