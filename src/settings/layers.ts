/** Reads each source of settings into a checked layer. */
import { resolve } from "node:path";
import { codeOf, ProfferError } from "../base/errors.ts";
import { bytesOf } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import { badFile } from "./bounded-files.ts";
import { parseJsonFile } from "./json-file.ts";
import type { Setting } from "./kinds.ts";
import { allSettings, flagName, type Layer, type SettingName } from "./table.ts";

const byName = new Map<string, Setting>(allSettings);

function checked(setting: Setting, value: unknown, label: string, hint: string): unknown {
  const parsed = setting.schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  // A message of proffer's own about an item of a list names that item.
  const isNamed = issue?.code === "custom" && issue.path.every((key) => typeof key === "number");
  const place = isNamed ? "" : `${issue?.path.join(".")}: `;
  const detail = issue?.path.length ? ` (${oneLine(place + issue.message)})` : "";
  throw new ProfferError("usage", `${label} must be ${setting.expects}${detail}.`, hint);
}

/** Builds a layer from command-line flags, which are keyed by their names without dashes. */
export function flagLayer(flags: Readonly<Record<string, unknown>>, taken: readonly SettingName[]): Layer {
  const given = allSettings.flatMap(([name, setting]) => {
    const typed = taken.includes(name) ? flags[flagName(name)] : undefined;
    if (typed === undefined) return [];
    const value = typeof typed === "string" ? setting.fromText(typed) : typed;
    return [[name, checked(setting, value, `--${flagName(name)}`, "See `proffer -p --help`.")]];
  });
  const layer: Layer = Object.fromEntries(given);
  // An editor chooses each session's folder, and there a relative path would lead to code that nobody has trusted.
  if (layer.extension) layer.extension = layer.extension.map((path) => resolve(path));
  return layer;
}

export function variableLayer(env: Env): Layer {
  const given = allSettings.flatMap(([name, setting]) => {
    const { variable } = setting;
    const text = variable && env[variable]?.trim();
    return text ? [[name, checked(setting, setting.fromText(text), variable, `Change or unset ${variable}.`)]] : [];
  });
  return Object.fromEntries(given);
}

/** Suggests what to use in place of an unknown setting. */
function insteadOf(name: string): string {
  const letters = name.toLowerCase().replace(/[-_]/g, "");
  if (letters === "apikey") return " A key goes in PROFFER_API_KEY.";
  const [meant] = allSettings.find(([known]) => known.toLowerCase() === letters) ?? [];
  return meant ? ` Did you mean ${meant}?` : "";
}

/** Builds a layer from values with camel-case names. An unknown name only gets a notice, as it may be a newer proffer's. */
export function objectLayer(values: object, placeOf: (name: string) => string, notices: string[]): Layer {
  const layer: Partial<Record<SettingName, unknown>> = {};
  for (const [name, value] of Object.entries(values)) {
    const setting = byName.get(name);
    if (!setting && name !== "$schema")
      notices.push(`${placeOf(name)}: there is no setting "${oneLine(name, 60)}".${insteadOf(name)}`);
    if (!setting || value === null || value === undefined) continue;
    const given = typeof value === "string" ? setting.fromText(value) : value;
    layer[name as SettingName] = checked(setting, given, `${placeOf(name)}: ${name}`, "Fix or remove that setting.");
  }
  return layer as Layer;
}

export function fileLayer(path: string, notices: string[]): Layer {
  let bytes: Buffer;
  try {
    bytes = bytesOf(path);
  } catch (error) {
    throw badFile(path, `it cannot be read (${codeOf(error)})`);
  }
  const { values, placeOf } = parseJsonFile(path, bytes);
  return objectLayer(values, placeOf, notices);
}
