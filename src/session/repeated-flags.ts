/**
 * The flags for resuming a session where the user cannot type any, as in the dashboard. The conversation goes to the
 * model that had it before, and under limits that are no looser than those of its last run or of the present settings.
 */
import { ProfferError } from "../base/errors.ts";
import { attempt } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import { lastAgentRun } from "../sessions/reader.ts";
import type { Choices, RunStart, SessionRecord } from "../sessions/records.ts";
import { type Context, loadContext } from "../settings/context.ts";
import { gatewayOf } from "../settings/gateways.ts";
import { flagLayer, objectLayer } from "../settings/layers.ts";
import type { Settings } from "../settings/settings.ts";
import { allSettings, flagName, type Layer } from "../settings/table.ts";
import { budgets, destinationOf, keyCheckOf } from "./model-choices.ts";

const resourceCaps = ["maxMemoryMb", "maxProcesses", "maxDiskMb"] as const;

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

/** The last switch, and the models of the replies, since `run` began. */
function endOf(run: RunStart, records: readonly SessionRecord[]): { switched?: Choices; models: string[] } {
  const since = records.slice(records.lastIndexOf(run as SessionRecord)).filter((record) => record.type === "message");
  return {
    switched: since.findLast(({ switched }) => switched)?.switched,
    models: since.flatMap(({ message }) => (message.role === "assistant" ? message.model : [])),
  };
}

/** Whether `next` would send `PROFFER_API_KEY` to an endpoint that neither had that key before nor has it in `usual`. */
function misdirectsKey({ key_check }: Choices, usual: Context, next: Context): boolean {
  if (!key_check || key_check === keyCheckOf(next) || destinationOf(usual) === destinationOf(next)) return false;
  return attempt(() => gatewayOf(next.settings, next.env).keySource) === "PROFFER_API_KEY";
}

/** It throws if the session can only go on with flags that the user has to choose. */
export function flagsToResume(
  id: string,
  records: readonly SessionRecord[],
  { cwd, env }: Pick<Context, "cwd" | "env">,
): Layer {
  const refusal = (message: string, remedy = ""): ProfferError => {
    const hint = `${remedy} Go on in the terminal, with the flags that you want: proffer --resume ${id}`;
    return new ProfferError("refused", message, hint.trimStart());
  };
  const useProvider =
    "A gateway that is named under `providers` in your settings and picked with --provider can be resumed here.";
  const run = lastAgentRun(records);
  const { switched, models = [] } = run ? endOf(run, records) : {};
  const choices = switched ?? run ?? {};
  if (String(choices.given?.endpoint).includes("[redacted]"))
    throw refusal("This session's endpoint may have held a secret, so it was not stored whole.", useProvider);
  if (JSON.stringify(choices.given ?? {}).includes("[redacted]"))
    throw refusal("A flag of this session may have held a secret, so it was not stored whole.");
  const chosen = objectLayer(choices.given ?? {}, () => `The session ${id}`, []);
  const limits = limitsIn(records.findLast((record) => record.type === "run")?.flags ?? []);
  const usual = loadContext({}, cwd, env);
  const flags = narrowedBy(usual.settings, chosen, limits);
  if (flags.verbs?.length === 0) throw refusal("Your settings allow none of the verbs that this session had.");
  if (!run || run.engine) return flags;

  // What came from variables or settings is not repeated, and a conversation with a local model must stay local.
  const next = loadContext(flags, cwd, env);
  // Earlier releases stored no switch, so only the replies show one. With fallbacks, not even they do.
  const replied = next.settings.fallback.length === 0 ? models.at(-1) : undefined;
  const model = switched ? chosen.model : replied || run.model;
  const pairs = [
    [model, next.settings.model],
    [choices.gateway, destinationOf(next)],
  ];
  for (const [before, now] of pairs) {
    if (before && now && before !== now)
      throw refusal(`The session ran on ${oneLine(before, 80)}, and from here it would go to ${oneLine(now, 80)}.`);
  }
  if (misdirectsKey(choices, usual, next)) {
    const message = `The session ran on ${oneLine(choices.gateway ?? "", 80)} without the dashboard's PROFFER_API_KEY, which may not be meant for it.`;
    throw refusal(message, useProvider);
  }
  return flags;
}
