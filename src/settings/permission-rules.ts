/** Gathers the permission rules of proffer's settings and of Claude Code's. They only restrict, so they need no trust. */
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { messageOf, ProfferError } from "../base/errors.ts";
import { existing, isWithin } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { oneLine, someOf } from "../base/text.ts";
import { type ListedRule, type Rule, type RuleSource, readRules } from "../permissions/rules.ts";
import { type Boundary, badFile, bytesWithin } from "./bounded-files.ts";
import type { Folders } from "./folders.ts";
import { parseJsonFile } from "./json-file.ts";
import { claudeFolder, managedFolderOfClaude } from "./other-agents-folders.ts";
import type { Layer } from "./table.ts";
import { projectFolder } from "./trust.ts";

export interface FoundRules {
  /** Those that are in force. The ones that deny come first. */
  rules: Rule[];
  /** Every entry that was found, with its file and, if it does not count, the reason. */
  listedRules: ListedRule[];
  /** What is wrong with each file that seems to have rules and cannot be read. No run starts while there is one. */
  unreadRules: string[];
}

interface Where {
  env: Env;
  folders: Folders;
  cwd?: string;
  /** The top of the checkout, if there is one. */
  root?: string;
}

const fileNames = ["settings.json", "settings.local.json"];

/** Claude Code adds a rule to `allow` whenever its user says so, and such a file grows large. */
const maxFileBytes = 16 * 1024 * 1024;

/** People link these files to their dotfiles or to another checkout. Only rules are taken from one, so it may lie anywhere. */
function bytesOfFile(path: string, boundary: Boundary): Buffer | undefined {
  const mayLeave = boundary !== undefined && existing([path])[0]?.endsWith(".json");
  return bytesWithin(path, mayLeave ? undefined : boundary, maxFileBytes);
}

/** Whether a file that does not parse has a `deny` or `ask` list that is not empty. Without NULs, UTF-16 reads as ASCII. */
const mentionsRules = (bytes: Buffer): boolean =>
  /\b(deny|ask)\b["']?(?!["']?\s*:\s*\[\s*\])[^\w\n]{0,9}[:=[]/.test(bytes.toString("latin1").replaceAll("\0", ""));

function listsIn(path: string, bytes: Buffer): RuleSource["lists"] {
  const { values, placeOf } = parseJsonFile(path, bytes);
  const permissions: unknown = ("permissions" in values && values.permissions) || {};
  if (typeof permissions !== "object" || Array.isArray(permissions))
    throw badFile(placeOf("permissions"), 'permissions must be like {"deny": […], "ask": […]}');
  const { deny, ask, allow } = permissions as Record<string, unknown>;
  const list = (value: unknown): unknown[] => [value ?? []].flat();
  return { deny: list(deny), ask: list(ask), allow: list(allow) };
}

/** A project's `noOtherAgents` turns off only the project's own files, since no project may lift a rule of the user's. */
export function findRules(
  { user, project, given }: Record<"user" | "project" | "given", Layer>,
  { env, folders, cwd, root: checkout }: Where,
  notices: string[],
): FoundRules {
  const [here] = existing([cwd]);
  const root = checkout ?? here;
  const current = [...new Set([root, here].filter((folder) => folder !== undefined))];
  const [home = folders.home] = existing([folders.home]);
  const anchors = { home, source: root ?? home, current };
  const projectFile = join(root ?? "", projectFolder, "settings.json");
  const sources: RuleSource[] = [
    { source: folders.settingsFile, lists: user.permissions ?? {}, anchors },
    ...(project.permissions ? [{ source: projectFile, lists: project.permissions, anchors }] : []),
    { source: "the caller's settings", lists: given.permissions ?? {}, anchors },
  ];
  const unreadRules: string[] = [];
  const read = (source: string, start: string, boundary?: Boundary): void => {
    if (sources.some((one) => one.source === source && one.anchors.source === start)) return;
    let bytes: Buffer | undefined;
    try {
      bytes = bytesOfFile(source, boundary);
      if (bytes) sources.push({ source, lists: listsIn(source, bytes), anchors: { ...anchors, source: start } });
    } catch (error) {
      if (bytes && mentionsRules(bytes)) unreadRules.push(messageOf(error));
      else notices.push(`The permission rules of this file do not count: ${messageOf(error)}`);
    }
  };
  // The project's other settings are not taken from a file that lies outside it.
  if (checkout && existing([projectFile]).some((real) => !isWithin(real, checkout) && real !== folders.settingsFile))
    read(projectFile, checkout, checkout);
  if (!(given.noOtherAgents ?? user.noOtherAgents)) {
    const own = claudeFolder(env, folders.home);
    for (const name of fileNames) read(join(own, name), own);
    read(join(managedFolderOfClaude, "managed-settings.json"), anchors.source);
  }
  if (!(given.noOtherAgents ?? project.noOtherAgents ?? user.noOtherAgents)) {
    for (const folder of current) for (const name of fileNames) read(join(folder, ".claude", name), folder, root);
  }
  const { rules, listed } = readRules(sources);
  const unused = listed.flatMap(({ text, source, problem, warns }) =>
    warns ? `${oneLine(text, 80)} in ${source} (${problem})` : [],
  );
  if (unused.length > 0) notices.push(`These permission rules do not count: ${someOf(unused, 5)}`);
  return { rules, listedRules: listed, unreadRules };
}

/** A run without the rules of a file would do what its user has ruled out. */
export function refuseUnreadRules({ unreadRules }: FoundRules): void {
  if (unreadRules.length === 0) return;
  const message = `No run starts while a file's deny or ask rules cannot be read: ${unreadRules.join(" ")}`;
  throw new ProfferError(
    "usage",
    message,
    "Fix the file, or pass --no-other-agents to run without Claude Code's rules.",
  );
}

/** Whether both have the same effect on a run. */
export const haveSameRules = (one: FoundRules, other: FoundRules): boolean =>
  isDeepStrictEqual([one.rules, one.unreadRules], [other.rules, other.unreadRules]);

/** Combines the user's `approve` setting with the project's. A project can only ask for more approvals. */
export function approvalOf(user: Layer, project: Layer): Layer["approve"] {
  return user.approve && project.approve && user.approve !== project.approve ? "all" : project.approve;
}
