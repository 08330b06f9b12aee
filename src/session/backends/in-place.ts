/** A session that edits a folder directly: confined to it, with each call put to the user first, and no proposal. */
import { realpathSync, statSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Ending } from "../../agent/loop.ts";
import { Meter } from "../../agent/meter.ts";
import { together } from "../../base/concurrency.ts";
import { ProfferError } from "../../base/errors.ts";
import { ifPresent } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { oneLine } from "../../base/text.ts";
import { openRepository } from "../../git/repository.ts";
import { type Call, note, type UserContent } from "../../model/messages.ts";
import { type Context, modelFor, tierFor } from "../../settings/context.ts";
import { folderNotices } from "../../settings/folders.ts";
import type { Preview, ToolResult } from "../../tools/tool-process.ts";
import { ratesForCap } from "../cost-cap.ts";
import { Customisations } from "../customisations.ts";
import { Agent } from "../engines/loop-engine.ts";
import { History, type Origin } from "../history.ts";
import { refuseNesting } from "../preconditions.ts";
import type { Reporter } from "../reporter.ts";
import { type InPlaceTools, type Site, startInPlaceTools } from "./in-place-tools.ts";

interface InPlacePrompt {
  task: string;
  attachments: UserContent[];
  source: string;
  signal: AbortSignal;
  /** Whether the call may run. For an edit, the preview says what it would do. It never rejects. */
  permit(call: Call, preview: Preview | undefined, signal: AbortSignal): Promise<boolean>;
}

const denied =
  "The user did not allow this call, and it was not run. Do not try it in another way: ask, or go on without it.";
const movedOn = "Not run: the files changed while the user was looking at this edit. Read them again.";

/** Outside git, the folder is a project of its own. */
export async function siteOf(cwd: string, env: Env): Promise<Site> {
  if (!isAbsolute(cwd) || cwd.includes("\0") || !ifPresent(() => statSync(cwd))?.isDirectory()) {
    throw new ProfferError("usage", `"${oneLine(cwd, 200)}" is not a folder.`, "Give the absolute path of one.");
  }
  const folder = realpathSync.native(cwd);
  const repository = await openRepository(folder, env).catch(() => undefined);
  const { project, commonDir } = repository ?? { project: basename(folder) || "root", commonDir: folder };
  return { folder, repository, project, commonDir };
}

/** The caller lets one prompt finish before the next, and before it closes the session. */
export class InPlaceSession {
  readonly meter = new Meter();
  readonly agent: Agent;
  /** What the model is told with the next prompt. */
  readonly #news: string[] = [];

  private constructor(
    readonly context: Context,
    readonly site: Site,
    readonly history: History,
    readonly customisations: Customisations,
    private readonly runner: InPlaceTools,
    { emit }: Reporter,
  ) {
    this.agent = new Agent(modelFor(context), history.conversation(), customisations.system, emit);
    history.writer.onFailure = (message) => emit({ type: "notice", message });
    if (history.branch.findLast(({ type }) => type === "checkpoint")) {
      this.#news.push("You now edit the user's folder itself. It lacks your earlier changes unless they were applied.");
    }
    for (const message of [...folderNotices(context.folders), ...context.settings.notices])
      customisations.notify(message);
    customisations.announce();
  }

  static async open(context: Context, site: Site, origin: Origin, reporter: Reporter): Promise<InPlaceSession> {
    refuseNesting(context);
    // Without a model it is refused before anything is made.
    modelFor(context);
    const history = new History(context, site, origin, reporter.redactor);
    try {
      const [tier] = await together([tierFor(context), history.open(""), reporter.startLog(history.id)]);
      const project = site.repository ?? { ...site, root: site.folder, subfolder: "" };
      const customisations = await Customisations.open({ context, mode: "acp", reporter, project });
      return new InPlaceSession(
        context,
        site,
        history,
        customisations,
        await startInPlaceTools(context, tier, site),
        reporter,
      );
    } catch (error) {
      history.writer.close();
      throw error;
    }
  }

  get model(): string {
    return this.agent.budget.model.gateway.model;
  }

  /** It counts from the next request on. */
  set model(model: string) {
    this.agent.budget.model = modelFor({ ...this.context, settings: { ...this.context.settings, model } });
  }

  async prompt({ task, attachments, source, signal, permit }: InPlacePrompt): Promise<Ending> {
    const { maxTurns, deadlineSecs } = this.context.settings;
    const text = await this.customisations.expand(task, signal);
    if (text === null) return { kind: "finished" };
    const { conversation, model } = this.agent.budget;
    const meter = new Meter(this.meter, this.context.settings);
    meter.rates = await ratesForCap(this.context, model, this.customisations);
    if (conversation.messages.length === 0) this.history.writer.rename(oneLine(task, 72));
    conversation.addTask(
      { role: "user", source, content: [{ type: "text", text }, ...attachments] },
      this.agent.system,
    );
    if (this.#news.length > 0) conversation.add(note(`(${this.#news.splice(0).join(" ")})`));
    const { intercept, notes } = this.customisations.hooksFor({ tools: this.runner.tools, conversation });
    const { ending } = await this.agent.work({
      runner: this.runner,
      meter,
      signal,
      maxTurns,
      deadline: deadlineSecs === undefined ? undefined : Date.now() + deadlineSecs * 1000,
      notes,
      intercept: (call, proceed, stop) => this.#ifPermitted(call, () => intercept(call, proceed, stop), permit, stop),
    });
    return ending;
  }

  async close(): Promise<void> {
    await this.runner.close();
    this.history.writer.close();
  }

  async #ifPermitted(
    call: Call,
    proceed: () => Promise<ToolResult>,
    permit: InPlacePrompt["permit"],
    signal: AbortSignal,
  ): Promise<ToolResult> {
    const preview = (): Promise<Preview | undefined> => this.runner.tools.preview(call.input, signal);
    const shown = await preview();
    const allowed = !signal.aborted && (await permit(call, shown, signal));
    // What was allowed is the diff that was shown, and the user may have saved the file since.
    const same = allowed && isDeepStrictEqual(shown, await preview());
    if (signal.aborted) return { text: "Cancelled before it started.", failed: true };
    return same ? proceed() : { text: allowed ? movedOn : denied, failed: true };
  }
}
