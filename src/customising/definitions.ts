/** Gathers the skills and templates from every source. If two have the same name, the one that is listed first wins. */
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Findings } from "./findings.ts";
import { isFalse } from "./front-matter.ts";
import { managedClaudeFolder, type OtherAgents, valuesIn } from "./other-agents.ts";
import { readSkills, type Skill } from "./skills.ts";
import { byName, type Place } from "./sources.ts";
import { commandOfSkill, readTemplates, type Template } from "./templates.ts";

export interface Definitions {
  skills: Map<string, Skill>;
  templates: Map<string, Template>;
  /** Claude Code's skills, as the commands `/NAME`. */
  skillCommands: Template[];
}

interface Places {
  root: string;
  /** The folders from the root down to the user's, relative to the root. */
  folders: readonly string[];
  /** The repository's `.proffer/`. */
  project: readonly Place[];
  /** The settings folder and the packages. */
  own: readonly Place[];
  others: OtherAgents | undefined;
  isDenied?(path: string): boolean;
}

/** Applies Claude Code's setting `skillOverrides`. */
function withOverrides(skills: readonly Skill[], others: OtherAgents | undefined, findings: Findings): Skill[] {
  const overrides = Object.assign(
    {},
    ...(others?.claudeSettings ?? []).map(({ values }) => valuesIn(values.skillOverrides)),
  );
  return skills.flatMap((skill) => {
    const choice = overrides[basename(skill.folder)] ?? overrides[skill.name];
    if (choice === "name-only") return { ...skill, about: "" };
    if (choice !== "off") return choice === "user-invocable-only" ? { ...skill, manual: true } : skill;
    findings.add("skill", skill, "it is turned off in Claude Code");
    return [];
  });
}

/** Applies Codex's setting `skills.config`, which names a skill by its file or its folder. */
function withoutDisabled(skills: readonly Skill[], others: OtherAgents | undefined, findings: Findings): Skill[] {
  const disabled = (others?.codexSettings ?? [])
    .flatMap(({ values }) => [valuesIn(values.skills).config].flat().map(valuesIn))
    .flatMap(({ path, enabled }) => (enabled === false ? [path] : []));
  return skills.filter((skill) => {
    const isOff = disabled.includes(skill.path) || disabled.includes(skill.folder);
    if (isOff) findings.add("skill", skill, "it is turned off in Codex");
    return !isOff;
  });
}

export async function readDefinitions(places: Places, findings: Findings): Promise<Definitions> {
  const { root, project, own, others } = places;
  const personal = others ? [managedClaudeFolder(others), others.claude] : [];
  const inProject = (name: string): Place[] =>
    (others ? places.folders.toReversed() : [""])
      .map((folder) => ({ folder: join(root, folder, name), boundary: root }))
      .filter(({ folder }) => existsSync(folder) && folder !== others?.claude.folder);
  const skillsIn = async (sources: readonly Place[]): Promise<Skill[]> =>
    withoutDisabled(await readSkills(sources, findings, places.isDenied), others, findings);

  const claudePlaces = inProject(".claude");
  const first = await skillsIn([...project, ...inProject(".agents")]);
  const ofTeam = withOverrides(await skillsIn(claudePlaces), others, findings);
  const ofUser = withOverrides(await skillsIn(personal), others, findings);
  // In Claude Code, the user's skill or command wins over the project's.
  const winning = ofUser.filter(({ name }) => ofTeam.some((skill) => skill.name === name));
  const skills = findings.firstOfEachName("skill", [
    ...first,
    ...winning,
    ...ofTeam,
    ...(await skillsIn(own)),
    ...ofUser.filter((skill) => !winning.includes(skill)),
    ...(others ? await skillsIn([...inProject(".codex"), others.shared, others.codex, others.codexManaged]) : []),
  ]);

  const ownTemplates = await readTemplates([...project, ...own], "proffer", root, findings);
  if (!others) return { skills, templates: findings.firstOfEachName("template", ownTemplates), skillCommands: [] };
  const invocable = [...ofUser, ...ofTeam].filter(({ fields }) => !isFalse(fields["user-invocable"]));
  const skillCommands = byName(invocable.map((skill) => commandOfSkill(skill, root)));
  const commands = (await readTemplates([...personal, ...claudePlaces], "claude", root, findings)).filter((command) => {
    const skill = skillCommands.get(command.name);
    if (skill) findings.add("template", command, `${skill.path} has the same name and comes first`);
    return !skill;
  });
  const prompts = await readTemplates([others.codex], "codex", root, findings);
  const templates = findings.firstOfEachName("template", [...ownTemplates, ...commands, ...prompts]);
  return { skills, templates, skillCommands: [...skillCommands.values()] };
}
