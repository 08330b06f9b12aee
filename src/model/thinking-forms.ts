/** The ways to ask the Messages API for a level of thinking. Each generation of models accepts different ones. */
import { fields } from "./assembly.ts";
import type { ThinkingForm, ThinkingLevel } from "./wire.ts";

const efforts = ["low", "medium", "high", "xhigh", "max"] as const;
const budgets = { low: 2048, medium: 8192, high: 16_384, xhigh: 24_576, max: 30_000 };

/** The version in a name such as `claude-opus-4-5-20251101` or `us.anthropic.claude-3-7-sonnet`, as 4.5 or 3.7. */
export function claudeVersion(model: string): number | undefined {
  const [, major, minor = "0"] = /claude-(?:[a-z]+-)?(\d{1,2})(?!\d)(?:[-.](\d)(?!\d))?/i.exec(model) ?? [];
  return major ? Number(`${major}.${minor}`) : undefined;
}

/** Reads one capability from the model list. Returns undefined if it is not listed. */
function supports(capabilities: unknown, ...path: string[]): boolean | undefined {
  const { supported } = fields(path.reduce((value, name) => fields(value)[name], capabilities));
  return typeof supported === "boolean" ? supported : undefined;
}

/** Whether a model thinks although the request does not ask it to. Claude does from version 5 on. */
export function thinksByDefault(model: string, capabilities: unknown): boolean {
  const version = claudeVersion(model);
  return version === undefined ? supports(capabilities, "thinking", "types", "adaptive") === true : version >= 5;
}

function formsOf(level: ThinkingLevel, model: string, capabilities: unknown): ThinkingForm[] {
  // A model that cannot stop thinking is asked to think as little as it can.
  if (level === "off") return [{ type: "disabled" }, { type: "between_tools" }, { type: "adaptive", effort: "low" }];
  const offered = efforts
    .slice(0, efforts.indexOf(level) + 1)
    .filter((effort) => supports(capabilities, "effort", effort) !== false);
  const adaptive = [...new Set([offered.at(-1), offered.findLast((effort) => efforts.indexOf(effort) <= 2)])].map(
    (effort): ThinkingForm => ({ type: "adaptive", effort }),
  );
  const budget: ThinkingForm = { type: "enabled", budget: budgets[level] };
  return (claudeVersion(model) ?? 5) < 4.6 ? [budget, ...adaptive] : [...adaptive, budget];
}

/** The forms to try for a level, best first. Those that the model list rules out are left out. */
export function thinkingForms(level: ThinkingLevel, model: string, capabilities: unknown): ThinkingForm[] {
  const isListed = supports(capabilities, "thinking", "types", "adaptive") !== undefined;
  return formsOf(level, model, capabilities).filter(
    // Lists that know nothing of `between_tools` come from servers that do not take it.
    ({ type }) => supports(capabilities, "thinking", "types", type) ?? !(isListed && type === "between_tools"),
  );
}
