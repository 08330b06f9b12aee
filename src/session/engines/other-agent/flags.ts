/** Lists the settings that cannot apply when another agent does the work. All others apply as usual. */
import { ProfferError } from "../../../base/errors.ts";
import type { OtherAgent } from "../../../other-agents/agent.ts";
import type { Context } from "../../../settings/context.ts";
import type { Setting } from "../../../settings/kinds.ts";
import { flagName, type SettingName, settingsTable } from "../../../settings/table.ts";

const ownGateway = "it talks to its model by itself";
const ownTools = "it has tools of its own";
const toldLate = "it says what it has used only when it is done";

const unfit: Partial<Record<SettingName, string>> = {
  endpoint: ownGateway,
  api: ownGateway,
  provider: ownGateway,
  providers: ownGateway,
  fallback: ownGateway,
  contextWindow: ownGateway,
  maxOutputTokens: ownGateway,
  maxRetries: ownGateway,
  maxTokens: toldLate,
  maxCost: toldLate,
  commandTimeoutSecs: ownTools,
  verbs: ownTools,
  extension: ownTools,
  webSearch: ownTools,
  memory: ownTools,
  noRun: "it runs commands without asking",
  systemPrompt: "it has a prompt of its own",
  review: "the reviewer is proffer's own model",
};

const instead: Partial<Record<SettingName, string>> = {
  maxTokens: "Bound it with --max-turns or --deadline-secs.",
  maxCost: "Bound it with --max-turns or --deadline-secs.",
  systemPrompt: "Use --append-system-prompt.",
  review: "Run `proffer review` on the proposal afterwards.",
};

/** The user may rely on these, so there is a notice if a settings file sets one that cannot apply. */
const safeguards: readonly SettingName[] = ["maxTokens", "maxCost", "verbs", "noRun", "review", "approve"];

function reasonsFor({ known }: OtherAgent): Array<[SettingName, string]> {
  const more =
    known && ["codex", "opencode"].includes(known.name) ? { approve: "it does not ask before its calls" } : {};
  return Object.entries({ ...unfit, ...more }) as Array<[SettingName, string]>;
}

const isSet = (value: unknown): boolean => value !== undefined && value !== false;

/** Throws if the caller itself has given a setting that cannot hold. */
export function refuseUnfitFlags({ given }: Context, agent: OtherAgent): void {
  const [name, reason] = reasonsFor(agent).find(([one]) => isSet(given[one])) ?? [];
  if (!name) return;
  const { flag }: Setting = settingsTable[name];
  const label = flag === undefined ? name : `--${flagName(name)}`;
  const hint = `${instead[name] ?? `Leave out ${label}.`} With --with proffer, it applies.`;
  throw new ProfferError("usage", `${label} cannot apply to the agent ${agent.name}: ${reason}.`, hint);
}

/** What the user has to know about the settings that come from files and variables. */
export function unfitNotices({ settings }: Context, agent: OtherAgent, hasGates: boolean): string[] {
  const lifted = reasonsFor(agent).filter(([name]) => safeguards.includes(name) && isSet(settings[name]));
  const isAdvisory = settings.rules.some(({ kind, effect }) => effect === "ask" || !["read", "edit"].includes(kind));
  return [
    ...lifted.map(([name, reason]) => `The setting ${name} does not hold for the agent ${agent.name}: ${reason}.`),
    isAdvisory &&
      `Permission rules that ask, or that name commands and tools, hold only for the calls that ${agent.name} asks about.`,
    hasGates && `Extensions cannot stop or change the calls of the agent ${agent.name}.`,
  ].filter((notice) => typeof notice === "string");
}
