/** The calls that may run in plan mode. A verb that is not known to change nothing is refused. */
import { verbNamed } from "../../tools/verb-table.ts";

/** Among these, `mcp` is held to read-only tools, and `delegate` to read-only subagents. */
const harmless = ["ask", "delegate", "help", "mcp", "skill", "tasks", "wait", "web-search"];

/** Undefined if the verb may run. `isAdded` says that it is an extension's, whose code may do anything. */
export function refusalInPlanMode(name: string, isAdded: boolean): string | undefined {
  if (!isAdded && (verbNamed(name)?.effect === "reads" || harmless.includes(name))) return undefined;
  return "Not run: plan mode is read-only. Put this step in your plan.";
}
