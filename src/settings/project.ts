/** A repository's own settings. */
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import { withinOwn } from "./allowed-hosts.ts";
import { bytesWithin } from "./bounded-files.ts";
import type { Folders } from "./folders.ts";
import { parseJsonFile } from "./json-file.ts";
import type { Setting } from "./kinds.ts";
import { objectLayer } from "./layers.ts";
import { type Layer, type SettingName, settingsTable } from "./table.ts";
import { hasProjectFolder, ignoredNotice, projectFolder, readContent, type Standing, standingOf } from "./trust.ts";

const limits: readonly SettingName[] = ["maxTurns", "maxTokens", "maxCost", "deadlineSecs"];
/** These protect the machine, so a project that is not trusted may only lower them. */
const resourceLimits: readonly SettingName[] = ["maxMemoryMb", "maxProcesses", "maxDiskMb"];
/** The value of each switch that tightens the sandbox. */
const tightening: Layer = {
  noNetwork: true,
  noRun: true,
  readOnly: true,
  noLend: true,
  noSandbox: false,
  skipSelfcheck: false,
};

/** Whether an untrusted project may set this. It may set `verify` only if the user's settings allow sandboxed commands. */
function isHarmless(name: SettingName, value: unknown, own: Layer): boolean {
  // These only add to what the user has set.
  if (name === "permissions" || name === "approve") return true;
  // `projectLayer` later removes the hosts that go beyond the user's own.
  if (name === "allowHosts") return true;
  if (name === "verify") return own.sandbox !== "off" && !own.noRun && !own.readOnly;
  const setting: Setting = settingsTable[name];
  const given = typeof value === "string" ? setting.fromText(value) : value;
  if (resourceLimits.includes(name)) return !(Number(given) > Number(own[name]));
  return limits.includes(name) || (name in tightening && tightening[name] === given);
}

/** Names the user's limits that the project raises, and `verify` if the project replaces it. */
function loosenedBy(project: Layer, own: Layer): string[] {
  const raised = limits.filter((name) => Number(project[name]) > Number(own[name]));
  return own.verify && project.verify && own.verify !== project.verify ? ["verify", ...raised] : raised;
}

function readSettings(path: string, root: string, folders: Folders): [Buffer | undefined, Standing] {
  const bytes = bytesWithin(path, root);
  try {
    const content = bytes && readContent(root);
    return content ? [content.get("settings.json"), standingOf(root, content, folders)] : [bytes, "untrusted"];
  } catch {
    // A folder that cannot be read whole cannot be trusted, and loading its extensions says why.
    return [bytes, "untrusted"];
  }
}

export function projectLayer(root: string, own: Layer, folders: Folders, notices: string[]): Layer {
  const path = join(root, projectFolder, "settings.json");
  let bytes: Buffer | undefined;
  let standing: Standing = "untrusted";
  try {
    if (hasProjectFolder(root, folders)) [bytes, standing] = readSettings(path, root, folders);
  } catch (error) {
    notices.push(`Not read: ${messageOf(error)}`);
  }
  if (!bytes) return {};
  const { values, placeOf } = parseJsonFile(path, bytes);
  const counts = ([name, value]: [string, unknown]): boolean =>
    standing === "trusted" ||
    value === null ||
    !Object.hasOwn(settingsTable, name) ||
    isHarmless(name as SettingName, value, own);
  // Its MCP servers need the trust of the set-up, and are read with that.
  const entries = Object.entries(values).filter(([name]) => name !== "mcpServers");
  const ignored = entries.filter((entry) => !counts(entry)).map(([name]) => name);
  if (ignored.length > 0) notices.push(ignoredNotice(`its settings ${someOf(ignored)}`, standing));
  const layer = objectLayer(Object.fromEntries(entries.filter(counts)), placeOf, notices);
  if (layer.allowHosts && standing !== "trusted") {
    const kept = withinOwn(layer.allowHosts, own.allowHosts);
    const wider = layer.allowHosts.filter((host) => !kept.includes(host));
    if (wider.length > 0) notices.push(ignoredNotice(`its allowed hosts ${someOf(wider)}`, standing));
    layer.allowHosts = kept;
  }
  const loosened = standing === "trusted" ? [] : loosenedBy(layer, own);
  if (loosened.length > 0)
    notices.push(`This project has its own ${someOf(loosened)}, which only a flag or variable overrules.`);
  return layer;
}
