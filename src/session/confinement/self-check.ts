import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ProfferError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { ToolProcess } from "../../tools/tool-process.ts";
import type { Slot } from "../../workspace/slot.ts";

/** Has the tool process write inside and outside the sandbox, and checks the disk instead of trusting its reply. */
export async function selfCheck(
  tools: ToolProcess,
  slot: Pick<Slot, "tree" | "scratch" | "path">,
  readOnly: boolean,
  signal: AbortSignal,
): Promise<void> {
  // Inside .git, so that the probe is in no proposal even if proffer is killed right now.
  const inside = join(readOnly ? slot.scratch : join(slot.tree, ".git"), "self-check");
  const outside = slot.path("self-check");
  const text = await tools.tryToWrite([inside, outside], signal);
  const [wroteInside, wroteOutside] = [inside, outside].map((path) => existsSync(path));
  for (const path of [inside, outside]) rmSync(path, { force: true });
  signal.throwIfAborted();
  if (wroteInside && !wroteOutside) return;
  const fault = wroteOutside
    ? "a write outside the worktree went through"
    : `a write inside failed (${oneLine(text, 300)})`;
  const hint = "Run `proffer workspace doctor`. To run without confinement, pass --no-sandbox.";
  throw new ProfferError("failed", `The sandbox failed its self-check: ${fault}.`, hint);
}
