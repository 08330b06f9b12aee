/** Finds the folders of Claude Code and Codex, and reads those of their settings that choose among their files. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Env } from "../base/programs.ts";
import { asText, someOf } from "../base/text.ts";
import { bytesWithin, textWithin } from "../settings/bounded-files.ts";
import { parseJsonFile } from "../settings/json-file.ts";
import { claudeFolder, codexFolder, managedFolderOfClaude } from "../settings/other-agents-folders.ts";
import { parseToml } from "../settings/toml-file.ts";
import type { Findings } from "./findings.ts";
import type { Place } from "./sources.ts";

type Values = Record<string, unknown>;

export interface SettingsFile {
  path: string;
  /** Whether it is the user's own, and not the repository's. */
  isOwn: boolean;
  values: Values;
}

export interface OtherAgents {
  env: Env;
  /** The user's own folders. */
  claude: Place;
  codex: Place;
  shared: Place;
  /** The folders in which an administrator puts files for all users. */
  claudeManaged: Place;
  codexManaged: Place;
  /** In rising precedence. */
  claudeSettings: SettingsFile[];
  codexSettings: SettingsFile[];
}

/** Where the administrator's skills, agents and rules are. */
export const managedClaudeFolder = ({ claudeManaged }: OtherAgents): Place => ({
  ...claudeManaged,
  folder: join(claudeManaged.folder, ".claude"),
});

export const valuesIn = (value: unknown): Values => (typeof value === "object" && value ? (value as Values) : {});
export const textsIn = (value: unknown): string[] =>
  Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];

async function valuesOf(path: string, boundary: Place["boundary"]): Promise<Values> {
  if (path.endsWith(".json"))
    return valuesIn(parseJsonFile(path, bytesWithin(path, boundary) ?? Buffer.alloc(0)).values);
  const text = textWithin(path, boundary) ?? "";
  // Most of these files hold nothing that matters here, and need no parser.
  return /project_doc_fallback_filenames|hooks|notify|skills/.test(text) ? parseToml(path, text) : {};
}

async function readSettings(places: readonly Place[], names: string[], findings: Findings): Promise<SettingsFile[]> {
  const files: SettingsFile[] = [];
  for (const { folder, boundary } of places.filter((place) => existsSync(place.folder))) {
    for (const path of names.map((name) => join(folder, name))) {
      if (!existsSync(path) || files.some((file) => file.path === path)) continue;
      const values = await findings.attempt("settings", path, () => valuesOf(path, boundary));
      if (values) files.push({ path, isOwn: boundary === undefined, values });
    }
  }
  return files;
}

/** `system` is the top of the file system. */
export async function findOtherAgents(
  { root, home, env, system = "/" }: { root: string; home: string; env: Env; system?: string },
  findings: Findings,
): Promise<OtherAgents> {
  const own = (folder: string): Place => ({ folder: resolve(folder), boundary: undefined });
  const inProject = (name: string): Place => ({ folder: join(root, name), boundary: root });
  const claude = own(claudeFolder(env, home));
  const codex = own(codexFolder(env, home));
  const claudeManaged = own(join(system, managedFolderOfClaude));
  return {
    ...{ env, claude, codex, shared: own(join(home, ".agents")) },
    ...{ claudeManaged, codexManaged: own(join(system, "etc", "codex")) },
    claudeSettings: [
      ...(await readSettings([claude, inProject(".claude")], ["settings.json", "settings.local.json"], findings)),
      ...(await readSettings([claudeManaged], ["managed-settings.json"], findings)),
    ],
    codexSettings: await readSettings([codex, inProject(".codex")], ["config.toml", "hooks.json"], findings),
  };
}

/** These settings of Claude Code change how it works on a task, and have no effect here. */
const unusedSettings = ["agent", "env", "model", "outputStyle", "sandbox", "statusLine"];

/** Names the hooks, plugins and settings that proffer does not use. A hook that may guard the work also gets a notice. */
export function nameWhatDoesNotRun({ claudeSettings, codexSettings }: OtherAgents, findings: Findings): void {
  for (const { path, isOwn, values } of [...claudeSettings, ...codexSettings]) {
    const hooks = Object.entries(valuesIn(values.hooks)).flatMap(([event, groups]) =>
      (Array.isArray(groups) ? groups.map(valuesIn) : []).flatMap(({ matcher, hooks }) =>
        (Array.isArray(hooks) ? hooks.map(valuesIn) : []).map(({ command, url, prompt, type }) => ({
          event,
          name: matcher ? `${event}(${asText(matcher)})` : event,
          about: asText(command ?? url ?? prompt ?? type ?? ""),
        })),
      ),
    );
    const notify = textsIn(values.notify).join(" ");
    for (const { name, about } of [...hooks, ...(notify ? [{ name: "notify", about: notify }] : [])])
      findings.add("hook", { name, about, path }, "proffer runs no hooks; an extension can do the same");
    const events = new Set(hooks.map(({ event }) => event).filter((event) => !isOwn || event === "PreToolUse"));
    if (events.size > 0) findings.notices.push(`proffer does not run the hooks in ${path}: ${someOf([...events], 5)}.`);
    for (const [name, isOn] of Object.entries(valuesIn(values.enabledPlugins)))
      if (isOn) findings.add("plugin", { name, path }, "proffer does not load Claude Code's plugins");
    for (const name of path.endsWith(".json") ? unusedSettings.filter((one) => one in values) : [])
      findings.add("setting", { name, path }, "proffer has settings of its own");
  }
}
