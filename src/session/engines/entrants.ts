/** Lists the attempts when one task is run several times at once, with `--attempts` or a list in `--with`. */
import { ProfferError } from "../../base/errors.ts";
import type { Context } from "../../settings/context.ts";
import { mostAttempts, type SettingName } from "../../settings/table.ts";
import { ownEngine } from "../backends/backend.ts";
import type { Origin } from "../history.ts";

/** These settings choose proffer's own gateway, and mean nothing to an agent with its own log-in. */
const gatewaySettings: readonly SettingName[] = [
  ...(["model", "endpoint", "api", "provider", "fallback"] as const),
  ...(["thinking", "contextWindow", "stallTimeoutSecs"] as const),
];

/** The agents that `--with` lists. A command line with arguments is one agent, whatever commas it has. */
export function agentsListedIn(text = ""): string[] {
  const items = text.split(",").map((item) => item.trim());
  const agents = items.some((item) => /[\s"'\\]/.test(item)) ? [text] : items;
  return agents.filter(Boolean);
}

type Entry = Pick<Context, "given" | "settings"> & { origin: Origin };

/** A follow-up goes on with its session's agent, unless the caller names others. */
const agentsOf = ({ given, settings, origin }: Entry): string[] =>
  agentsListedIn(origin.kind === "new" ? settings.with : given.with);

export const hasRivals = (entry: Entry): boolean => (entry.settings.attempts ?? 1) > 1 || agentsOf(entry).length > 1;

/** The settings of each attempt. With both flags, each agent makes that many. */
export function entrantsOf(entry: Entry): Array<Pick<Context, "given" | "settings">> {
  const { given, settings } = entry;
  const { attempts = 1 } = settings;
  const agents = agentsOf(entry);
  if (agents.length < 2) return Array.from({ length: attempts }, () => ({ given, settings }));
  if (agents.length * attempts > mostAttempts) {
    const message = `That makes ${agents.length * attempts} attempts, and the most is ${mostAttempts}.`;
    throw new ProfferError("usage", message, "List fewer agents, or lower --attempts.");
  }
  const includesOwn = agents.includes(ownEngine);
  if (given.model && !includesOwn && new Set(agents).size > 1) {
    const hint = "Leave it out, and each agent uses the model of its own settings.";
    throw new ProfferError("usage", "--model cannot name one model for several agents.", hint);
  }
  return agents.flatMap((agent) => {
    const own = { ...given, with: agent };
    if (includesOwn && agent !== ownEngine) for (const name of gatewaySettings) delete own[name];
    return Array.from({ length: attempts }, () => ({ given: own, settings: { ...settings, with: agent } }));
  });
}
