/** `proffer customisations`: lists every customisation that was found, and says whether each is in effect. */
import { join } from "node:path";
import { oneLine } from "../../base/text.ts";
import { type Collection, type CollectOptions, collect } from "../../customising/collection.ts";
import { type Finding, findingOf } from "../../customising/findings.ts";
import { Memory } from "../../customising/memory.ts";
import { skillFilesBelow } from "../../customising/skills.ts";
import { Git } from "../../git/git.ts";
import { findServers } from "../../mcp-client/discovery.ts";
import { denying, rulesForMcp, rulesForName } from "../../permissions/tools.ts";
import { projectAround } from "../../session/customisations.ts";
import type { Context } from "../../settings/context.ts";
import { print, printJson, printNote } from "../../terminal/print.ts";
import type { Invocation } from "../command.ts";

type Options = Context & Awaited<ReturnType<typeof projectAround>>;
type Notify = (notice: string) => void;

const instructionsPattern = /^(.*?)\/?(?:\.claude\/(?:CLAUDE|rules\/.*)|AGENTS(?:\.override)?|CLAUDE(?:\.local)?)\.md$/;
const definitionPattern =
  /^(.+?)\/\.(?:claude|agents|codex)\/(skills(?=\/.*\/SKILL\.md$)|commands|agents)\/.*\.(?:md|toml)$/;
const kindOfFolder: Record<string, string> = { skills: "skill", commands: "template", agents: "agent" };

/** Lists the instruction, skill and agent files in subfolders, except those that git ignores. */
async function filesInSubfolders({ root, env }: CollectOptions): Promise<string[]> {
  const patterns = ["AGENTS*.md", "CLAUDE*.md", ".claude/**", ".agents/**", ".codex/**"].map(
    (one) => `:(glob)*/**/${one}`,
  );
  const git = Git.asUser(root, env).with({ GIT_LITERAL_PATHSPECS: "0" });
  const { stdout } = await git.attempt([
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
    "--",
    ...patterns,
  ]);
  return stdout.toString().split("\0").filter(Boolean);
}

/** Adds what a run reads only later, only if it starts in a subfolder, or not at all. */
async function findingsOf(collection: Collection, options: CollectOptions, notify: Notify): Promise<Finding[]> {
  const files = await filesInSubfolders(options);
  const instructed = files.flatMap((file) => instructionsPattern.exec(file)?.[1] ?? []);
  const withSkills = files.flatMap((file) => definitionPattern.exec(file)?.[1] ?? []);
  await collection.instructions.forPaths([...instructed, ...withSkills], notify);
  const known = new Set(collection.findings.map(({ path }) => path));
  const elsewhere = files.flatMap((file) => {
    const [, folder, kind = ""] = definitionPattern.exec(file) ?? [];
    const path = join(options.root, file);
    if (!folder || known.has(path) || options.settings.noOtherAgents || file.endsWith("/README.md")) return [];
    const reason = `it counts when proffer starts in ${folder}/`;
    return findingOf(kindOfFolder[kind] ?? kind, { name: path, path }, reason);
  });
  const inner = [...collection.skills.values()].flatMap(({ name, folder, boundary }) =>
    skillFilesBelow(folder, boundary)
      .filter((path) => !known.has(path))
      .map((path) => findingOf("skill", { name: path, path }, `it is one of the files of the skill ${name}`)),
  );
  return [...collection.findings, ...elsewhere, ...inner];
}

/** Finds what the setting `noOtherAgents` hides, by collecting again with `options` in which that setting is off. */
async function turnedOff(found: readonly Finding[], options: Options): Promise<Finding[]> {
  const quiet = (): void => {};
  const collection = await collect({ ...options, forRun: { choose: () => [] } }, quiet);
  const all = [
    ...(await findingsOf(collection, options, quiet)),
    ...ofPermissions(options.settings),
    ...(await ofServers(options, options.root, quiet)),
  ];
  const known = new Set(found.map(({ kind, path }) => `${kind} ${path}`));
  return all
    .filter(({ kind, path }) => path !== null && !known.has(`${kind} ${path}`))
    .map((one) => ({ ...one, counts: false, reason: "noOtherAgents is set", remarks: [] }));
}

/** A permission rule can keep an agent, a skill or a server from the model. The user can still invoke such a skill. */
function underRules(finding: Finding, { rules }: Context["settings"]): Finding {
  const { kind, name, counts, remarks } = finding;
  const naming = kind === "agent" || kind === "skill" ? rulesForName(rules, kind, name) : [];
  const rule = counts && denying(kind === "mcp-server" ? rulesForMcp(rules, name) : naming);
  if (!rule) return finding;
  const reason = `the rule ${rule.text} in ${rule.source} denies it to the model`;
  return kind === "skill" ? { ...finding, remarks: [reason, ...remarks] } : { ...finding, counts: false, reason };
}

function ofNotes({ folders, settings, ...project }: Options): Finding[] {
  const reason = settings.memory === false ? "the setting memory is false" : undefined;
  return new Memory(folders, project)
    .list()
    .map(({ id, scope, text }) => findingOf("note", { name: id, about: `(${scope}) ${text}` }, reason));
}

function ofExtensions({ extensions }: Collection): Finding[] {
  return [
    ...(extensions?.paths ?? []).map((path) => findingOf("extension", { name: path, path })),
    ...(extensions?.added.verbs ?? []).map(({ name, about }) => findingOf("verb", { name, about })),
    ...(extensions?.added.commands ?? []).map(({ name, about }) => findingOf("command", { name, about })),
  ];
}

function ofPermissions({ listedRules, unreadRules }: Context["settings"]): Finding[] {
  const listed = listedRules.map(({ list, text, source, problem, remark }) =>
    findingOf("permission", { name: text, about: list, path: source, remarks: remark ? [remark] : [] }, problem),
  );
  const reason = "its deny or ask rules cannot be read, so no run starts";
  return [...listed, ...unreadRules.map((problem) => findingOf("permission", { name: problem }, reason))];
}

async function ofServers(context: Context, root: string, notify: Notify): Promise<Finding[]> {
  const { found, notices } = await findServers(context, root);
  notices.forEach(notify);
  return found.map(({ name, source, reason, remark }) =>
    findingOf("mcp-server", { name, path: source, remarks: remark ? [remark] : [] }, reason),
  );
}

/** The terminal UI runs its own command if the user's has the same name. */
async function remarkOnHiddenCommands(findings: readonly Finding[]): Promise<void> {
  const templates = findings.filter(({ kind, counts }) => kind === "template" && counts);
  if (templates.length === 0) return;
  const { commandNamed } = await import("../../tui/commands.ts");
  for (const one of templates.filter(({ name }) => commandNamed(name)))
    one.remarks = [...one.remarks, `in the UI, the built-in /${one.name} hides it`];
}

/** Consecutive rows with the same reason print it once, after the last of them. */
function show({ kind, name, about, path, reason, remarks }: Finding, at: number, rows: readonly Finding[]): void {
  const indent = " ".repeat(14);
  const source = reason !== null && path !== null && path !== name ? ` (${oneLine(path)})` : "";
  print(`${kind.padEnd(12)}  ${oneLine(name)}${about && `: ${oneLine(about, 80)}`}${source}`);
  if (reason === null) for (const line of remarks) print(indent + oneLine(line), "dim");
  else if (rows[at + 1]?.reason !== reason) {
    const sharing = at - rows.slice(0, at).findLastIndex((one) => one.reason !== reason);
    print(`${indent}${sharing > 1 ? `each of these ${sharing}: ` : ""}${oneLine(reason)}`, "yellow");
  }
}

export async function listCustomisations({ cwd, env, flags, context: load }: Invocation): Promise<undefined> {
  const context = load();
  const notices = new Set(context.settings.notices);
  const notify: Notify = (notice) => void notices.add(notice);
  const options: Options = { ...context, ...(await projectAround(cwd, env)) };
  const collection = await collect(options, notify);
  const found = [
    ...(await findingsOf(collection, options, notify)),
    ...ofNotes(options),
    ...ofExtensions(collection),
    ...ofPermissions(context.settings),
    ...(await ofServers(context, options.root, notify)),
  ];
  if (context.settings.noOtherAgents)
    found.push(...(await turnedOff(found, { ...options, ...load({ noOtherAgents: false }) })));
  const findings = found.map((one) => underRules(one, context.settings));
  await collection.extensions?.close();
  await remarkOnHiddenCommands(findings);
  for (const notice of notices) printNote(notice);
  if (flags.json) return void printJson(findings);
  const kinds = [...new Set(["instructions", "import", "rule", ...findings.map(({ kind }) => kind)])];
  for (const [title, counts] of [
    ["These count:", true],
    ["\nThese do not count:", false],
  ] as const) {
    const rows = kinds.flatMap((kind) => findings.filter((one) => one.kind === kind && one.counts === counts));
    if (rows.length > 0) print(title, "bold");
    rows.forEach(show);
  }
}
