/** The last rows of the screen: where the work is, and what it has used. */
import { oneLine } from "../../base/text.ts";
import type { Footer, State } from "../state.ts";
import { clip, dot, dotted, type Line, type Span, span, spread, textWidth, widthOf } from "../text/line.ts";

export function amount(tokens: number): string {
  return tokens < 1000
    ? `${tokens}`
    : tokens < 999_950
      ? `${(tokens / 1000).toFixed(1)}k`
      : `${(tokens / 1e6).toFixed(1)}M`;
}

/** The rule below the editor names the folder and its branch. A long path loses its first folders. */
export function placeRule({ folder, branch }: Footer, width: number): Line {
  const onBranch = branch ? [dot, ...clip([span(branch, "muted")], Math.floor(width / 3))] : [];
  const room = width - widthOf(onBranch) - 8;
  let parts = folder.split("/");
  const name = (): string => (parts.join("/") === folder ? folder : `…/${parts.join("/")}`);
  while (parts.length > 1 && textWidth(name()) > Math.min(room, width / 2)) parts = parts.slice(1);
  const place =
    folder && room > 4 ? [span(" "), ...clip([span(name(), "muted")], room), ...onBranch, span(" ──", "border")] : [];
  return [span("─".repeat(Math.max(0, width - widthOf(place))), "border"), ...place];
}

/** The parts that the footer drops, in this order, until it fits. */
const steps = ["nothing", "sandbox word", "tier", "context word", "speed", "cache", "tokens"] as const;

function factsOf(footer: Footer, without: readonly string[], modelWidth: number): Line {
  const { model, thinking, tier, input, output, cost, context, cached, speed } = footer;
  const has = (part: (typeof steps)[number]): boolean => !without.includes(part);
  const muted = (text: string): Span => span(text, "muted");
  const facts = [
    model ? muted(oneLine(model, modelWidth)) : span("no model: /setup", "warning"),
    thinking && muted(has("context word") || thinking === "off" ? `thinking ${thinking}` : thinking),
    tier === "off"
      ? span("no sandbox", "warning")
      : tier && has("tier") && muted(has("sandbox word") ? `sandbox ${tier}` : tier),
    context !== null &&
      span(`${has("context word") ? "context " : ""}${Math.ceil(context * 100)}%`, context > 0.8 ? "warning" : "muted"),
    input + output > 0 && has("tokens") && muted(`↑${amount(input)} ↓${amount(output)}`),
    cached !== null && has("cache") && muted(`cache ${Math.floor(cached * 100)}%`),
    speed !== null && has("speed") && muted(`${amount(Math.round(speed))} tok/s`),
    cost !== null && muted(`$${cost.toFixed(cost < 1 ? 3 : 2)}`),
  ];
  return dotted(facts);
}

export function footerRow({ footer, title }: State, width: number): Line {
  let facts: Line = [];
  for (let taken = 1; taken <= steps.length; taken++) {
    facts = factsOf(footer, steps.slice(0, taken), Math.max(12, Math.floor(width * 0.4)));
    if (widthOf(facts) <= width) break;
  }
  const room = width - widthOf(facts) - 4;
  return spread(facts, room > 20 ? clip([span(title, "muted")], room) : [], width);
}
