/** Runs a task that comes from an issue or a pull request. */
import { readFileSync } from "node:fs";
import { ProfferError } from "../base/errors.ts";
import type { Source } from "../forge/source.ts";
import { type Fetched, fetchSource } from "../operations/fetch-source.ts";
import type { Origin } from "../session/history.ts";
import { run } from "../session/one-shot.ts";
import type { Context } from "../settings/context.ts";
import { cancelOnSignals } from "../terminal/signals.ts";
import { refuseRun, runHeadless } from "./headless.ts";

export async function runFromForge(
  words: readonly string[],
  origin: Origin,
  context: Context,
  { issue, pull }: { issue?: string; pull?: string },
): Promise<number> {
  const { cwd, env, settings } = context;
  const read = async (): Promise<Fetched> => {
    if (issue !== undefined && pull !== undefined) {
      throw new ProfferError("usage", "--from-issue and --from-pr each name a source.", "Pass only one of them.");
    }
    // The action fetches in a step of its own, so that the step in which the model works has no token.
    if (env.PROFFER_INPUT_FETCHED) return JSON.parse(readFileSync(env.PROFFER_INPUT_FETCHED, "utf8"));
    const kind: Source["kind"] = issue === undefined ? "pull request" : "issue";
    return fetchSource({
      kind,
      number: issue ?? pull ?? "",
      publishes: Boolean(settings.pr),
      cwd,
      env,
      signal: cancelOnSignals(),
    });
  };
  const fetched = await read().catch((error) => refuseRun(error, settings.json));
  if (typeof fetched === "number") return fetched;
  const { source, brief, notices } = fetched;
  settings.notices.push(...notices);
  const base = context.given.base ?? fetched.base ?? settings.base;
  return runHeadless(words, origin, { ...context, source, settings: { ...settings, base } }, (options) =>
    run({
      ...options,
      task: options.task.trim() ? options.task : fetched.task,
      attachments: [...(options.attachments ?? []), { type: "text", text: brief }],
    }),
  );
}
