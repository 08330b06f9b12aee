/**
 * The flags for resuming a session where the user cannot type any, as in the dashboard. The conversation goes to the
 * model that had it before, and under limits that are no looser than those of its last run or of the present settings.
 */
import { ProfferError } from "../base/errors.ts";
import { attempt } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import { withoutQuery } from "../model/gateway.ts";
import { lastAgentRun } from "../sessions/reader.ts";
import type { RunStart, SessionRecord } from "../sessions/records.ts";
import { type Context, loadContext } from "../settings/context.ts";
import { endpointIn } from "../settings/gateways.ts";
import { flagLayer, objectLayer } from "../settings/layers.ts";
import type { Settings } from "../settings/settings.ts";
import { allSettings, flagName, type Layer } from "../settings/table.ts";

const modelChoices = ["model", "provider", "endpoint", "api", "fallback", "contextWindow", "thinking"] as const;
const budgets = ["maxTurns", "maxTokens", "maxCost", "deadlineSecs"] as const;
const resourceCaps = ["maxMemoryMb", "maxProcesses", "maxDiskMb"] as const;

/** Where requests go. An extension's provider is known by its name, since its port may change with each start. */
function destinationOf({ settings, env }: Context): string | undefined {
  return settings.awaitsProvider ? settings.provider : attempt(() => withoutQuery(endpointIn(settings, env)));
}

/** What a run records for `flagsToResume`, besides its limiting flags. */
export function choicesToRecord(context: Context): Pick<RunStart, "given" | "gateway"> {
  const names = [...modelChoices, ...budgets, "allowHosts", "noLend"] as const;
  // An endpoint's query may hold a key under any name, so no part of it is stored.
  const flags = { ...context.given, endpoint: context.given.endpoint?.replace(/\?.+/, "?[redacted]") };
  const given = names.flatMap((name) => (flags[name] === undefined ? [] : [[name, flags[name]]]));
  return { given: Object.fromEntries(given), gateway: destinationOf(context) };
}

/** The reverse of `limitingFlags`. */
function limitsIn(flags: readonly string[]): Layer {
  const values = flags.map((flag) => {
    const [, name, word] = /^--(\S+)(?: (.*))?$/s.exec(flag) ?? [];
    const value = word?.replace(/^'(.*)'$/s, "$1").replaceAll("'\\''", "'") ?? true;
    return [name, name === flagName("allowHosts") ? [value] : value];
  });
  const names = allSettings.map(([name]) => name);
  return flagLayer(Object.fromEntries(values), names);
}

/** Flags overrule settings, so each flag is narrowed to what the settings allow too. */
function narrowedBy(settings: Settings, chosen: Layer, limits: Layer): Layer {
  const flags: Layer = { ...chosen, ...limits };
  for (const name of [...budgets, ...resourceCaps]) {
    const cap = flags[name];
    if (cap !== undefined) flags[name] = Math.min(cap, settings[name] ?? cap);
  }
  if (flags.approve && settings.approve && flags.approve !== settings.approve) flags.approve = "all";
  flags.verbs &&= flags.verbs.filter((verb) => settings.verbs?.includes(verb) ?? true);
  // The run's hosts include those that the settings had at the time, which may have been taken out since.
  if (settings.allowHosts) flags.allowHosts = chosen.allowHosts;
  if (settings.noNetwork || flags.noNetwork) flags.allowHosts = undefined;
  return Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== undefined));
}

/** The user may have picked another model during the run. With fallbacks, a reply of another model does not show that. */
function lastModelOf(run: RunStart, records: readonly SessionRecord[], { fallback }: Settings): string {
  const since = records.slice(records.findLastIndex((one) => one.type === "run" && one.run_id === run.run_id));
  const models = since.flatMap((record) =>
    record.type === "message" && record.message.role === "assistant" ? record.message.model : [],
  );
  return (fallback.length === 0 && models.at(-1)) || run.model;
}

/** It throws if the session can only go on with flags that the user has to choose. */
export function flagsToResume(
  id: string,
  records: readonly SessionRecord[],
  { cwd, env }: Pick<Context, "cwd" | "env">,
): Layer {
  const refusal = (message: string): ProfferError =>
    new ProfferError("refused", message, `Go on in the terminal, with the flags that you want: proffer --resume ${id}`);
  const run = lastAgentRun(records);
  if (JSON.stringify(run?.given ?? {}).includes("[redacted]"))
    throw refusal("A flag of this session may have held a secret, so it was not stored whole.");
  const chosen = objectLayer(run?.given ?? {}, () => `The session ${id}`, []);
  const limits = limitsIn(records.findLast((record) => record.type === "run")?.flags ?? []);
  const flags = narrowedBy(loadContext({}, cwd, env).settings, chosen, limits);
  if (flags.verbs?.length === 0) throw refusal("Your settings allow none of the verbs that this session had.");
  if (!run || run.engine) return flags;

  // What came from variables or settings is not repeated, and a conversation with a local model must stay local.
  const next = loadContext(flags, cwd, env);
  const pairs = [
    [lastModelOf(run, records, next.settings), next.settings.model],
    [run.gateway, destinationOf(next)],
  ];
  for (const [before, now] of pairs) {
    if (before && now && before !== now)
      throw refusal(`The session ran on ${oneLine(before, 80)}, and from here it would go to ${oneLine(now, 80)}.`);
  }
  return flags;
}
