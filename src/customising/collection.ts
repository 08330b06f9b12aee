/** Reads all that the user, the packages and the project add to proffer, and their files for other agents. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../base/programs.ts";
import { someOf } from "../base/text.ts";
import { ruleAgainstReading } from "../permissions/paths.ts";
import { deniedReason, type Rule } from "../permissions/rules.ts";
import { decodeText, orNotice, treeWithin } from "../settings/bounded-files.ts";
import { ensureDataFolder, type Folders } from "../settings/folders.ts";
import type { Layer } from "../settings/table.ts";
import {
  type Content,
  ignoredNotice,
  projectFolder,
  readContent,
  standingOf,
  untrustedReason,
} from "../settings/trust.ts";
import { hostVerbs, replaceableVerbs } from "../tools/host-verbs.ts";
import { verbsFor } from "../tools/verb-table.ts";
import { type AgentFile, agentFilesIn, agentFilesOfSetUp, readAgents } from "./agent-files.ts";
import { type AgentDefinition, builtInAgents } from "./agents.ts";
import type { RunExtensions } from "./chosen-extensions.ts";
import { readClaudeMemory } from "./claude-memory.ts";
import { type Definitions, readDefinitions } from "./definitions.ts";
import type { Extensions } from "./extensions.ts";
import { type Finding, Findings } from "./findings.ts";
import { InstructionFiles } from "./instructions.ts";
import { findOtherAgents, managedClaudeFolder, nameWhatDoesNotRun } from "./other-agents.ts";
import { type Skill, skillText } from "./skills.ts";
import { type CustomisationSource, ownSources, projectSource } from "./sources.ts";
import { type ExtensionBundle, entriesOf } from "./staging.ts";
import { foldersDownTo } from "./touched-paths.ts";

export interface Collection extends Definitions {
  instructions: InstructionFiles;
  /** The section of the prompt with Claude Code's notes. */
  claudeMemory: string | undefined;
  agents: Map<string, AgentDefinition>;
  extensions: Extensions | undefined;
  /** All that was found, whether it counts or not. */
  findings: Finding[];
}

export interface CollectOptions {
  folders: Folders;
  env: Env;
  settings: Pick<Layer, "noOtherAgents" | "memory"> & { rules: readonly Rule[] };
  root: string;
  subfolder: string;
  commonDir: string;
  forRun?: RunExtensions;
  /** The top of the file system, below which administrators put files for other agents. */
  system?: string;
}

const isAgentFile = (path: string): boolean => /^agents\/(?!readme\.md$)[^./][^/]*\.md$/i.test(path);

function trustedContent({ root, folders }: CollectOptions, findings: Findings): Content {
  const content: Content = orNotice(findings.notices, () => readContent(root)) ?? new Map();
  const standing = standingOf(root, content, folders);
  if (standing === "trusted") return content;
  const active = [...entriesOf(content), ...[...content.keys()].filter(isAgentFile)];
  if (active.length > 0) findings.notices.push(ignoredNotice(someOf(active), standing));
  for (const name of active)
    findings.skip(
      isAgentFile(name) ? "agent" : "extension",
      join(root, projectFolder, name),
      untrustedReason(standing),
    );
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

/** Puts the skills that an agent names, by name or by folder, into its prompt. */
function withSkills(agent: AgentDefinition, skills: ReadonlyMap<string, Skill>, root: string): AgentDefinition {
  const texts = (agent.skills ?? []).flatMap((name) => {
    const skill = skills.get(name) ?? [...skills.values()].find(({ folder }) => folder.endsWith(`/${name}`));
    if (skill && !skill.manual) return skillText(skill, root);
    agent.remarks?.push(`there is no skill ${name} for it`);
    return [];
  });
  return { ...agent, prompt: [agent.prompt, ...texts].join("\n\n") };
}

/** Loads all customisations. Problems are reported to `notify`, including later failures of extensions. */
export async function collect(where: CollectOptions, notify: (message: string) => void): Promise<Collection> {
  const { folders, env, settings, root, subfolder } = where;
  const isDenied = (path: string): boolean => ruleAgainstReading(settings.rules, path) !== undefined;
  const findings = new Findings();
  const { notices } = findings;
  const own = ownSources(folders);
  const project = orNotice(notices, () => projectSource(root, folders)) ?? [];
  const trusted = project.map(({ folder }) => ({ folder, content: trustedContent(where, findings), modules: {} }));
  const others = settings.noOtherAgents ? undefined : await findOtherAgents({ ...where, home: folders.home }, findings);

  const instructions = await InstructionFiles.read({ root, folders, env, others, isDenied, findings }, subfolder);
  const places = { root, folders: foldersDownTo(root, subfolder), project, own, others, isDenied };
  const definitions = await readDefinitions(places, findings);
  const whyNoMemory = (path: string): string | undefined =>
    settings.memory === false ? "the setting memory is false" : isDenied(path) ? deniedReason : undefined;
  const claudeMemory = others && (await readClaudeMemory(where, folders.home, others, findings, whyNoMemory));

  const found = [...own.flatMap((source) => orNotice(notices, () => bundleOf(source)) ?? []), ...trusted].filter(
    ({ content }) => entriesOf(content).length > 0,
  );
  const bundles: ExtensionBundle[] = where.forRun?.choose(found) ?? found;
  const taken = [...verbsFor("full"), ...hostVerbs].map(({ name }) => name);
  const extensions =
    bundles.length > 0
      ? await (await import("./extensions.ts")).Extensions.load(bundles, {
          ...where.forRun,
          checkout: root,
          data: ensureDataFolder(folders),
          taken: taken.filter((name) => !replaceableVerbs.includes(name)),
          notify,
        })
      : undefined;
  for (const { folder, content, entries = entriesOf(content) } of bundles)
    for (const path of entries.map((entry) => join(folder, entry)))
      if (!extensions?.paths.includes(path)) findings.skip("extension", path, "it did not load, and a note says why");
  const verbNames = [...taken, ...(extensions?.added.verbs ?? []).map(({ name }) => name)];

  const agentFiles = [
    ...(others ? agentFilesIn(managedClaudeFolder(others), "claude", findings) : []),
    ...trusted.flatMap(({ folder, content }) =>
      [...content].flatMap(([name, bytes]): AgentFile[] => {
        const path = join(folder, name);
        return isAgentFile(name) ? [{ path, dialect: "proffer", read: () => decodeText(path, bytes) }] : [];
      }),
    ),
    ...(others ? places.folders.toReversed().flatMap((one) => agentFilesOfSetUp(root, one, folders, findings)) : []),
    ...own.flatMap((source) => agentFilesIn(source, "proffer", findings)),
    ...(others
      ? [...agentFilesIn(others.claude, "claude", findings), ...agentFilesIn(others.codex, "codex", findings)]
      : []),
  ];
  const defined = (await readAgents(agentFiles, verbNames, findings)).map((agent) =>
    withSkills(agent, definitions.skills, root),
  );
  const agents = findings.firstOfEachName("agent", [...defined, ...builtInAgents]);
  if (others) nameWhatDoesNotRun(others, findings);
  for (const notice of new Set(notices.splice(0))) notify(notice);
  return { ...definitions, instructions, claudeMemory, agents, extensions, findings: findings.all };
}
