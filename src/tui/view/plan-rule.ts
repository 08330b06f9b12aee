/** The rules around the editor, which say so while plan mode is on. */
import type { State } from "../state.ts";
import { clip, type Line, span, widthOf } from "../text/line.ts";

export const planPlaceholders = {
  on: "Describe what to plan",
  ready: 'Say "go ahead", or ask for changes to the plan',
};

export const planRule = (width: number): Line => [span("─".repeat(Math.max(0, width)), "accent")];

export function planBanner({ plan, activity, overlay }: State, width: number): Line {
  const name = [...planRule(2), span(" Plan mode ", "heading"), span("read-only ", "accent")];
  const ways = plan === "ready" && !activity ? [span(" /go", "accent"), span(" carries it out ·", "muted")] : [];
  const keys = [...ways, span(" /plan", "accent"), span(" leaves ", "muted"), ...planRule(2)];
  const right = !overlay && widthOf([...name, ...keys]) < width ? keys : [];
  return clip([...name, ...planRule(width - widthOf([...name, ...right])), ...right], width);
}
