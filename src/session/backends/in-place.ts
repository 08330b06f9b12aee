/** The backend that edits a folder directly. Its tools are confined to that folder, and it makes no proposal. */
import { realpathSync, statSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { ProfferError } from "../../base/errors.ts";
import { ifPresent } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { oneLine } from "../../base/text.ts";
import { openRepository } from "../../git/repository.ts";
import { type Context, tierFor } from "../../settings/context.ts";
import type { Backend, BackendPlan } from "./backend.ts";
import { type Site, startInPlaceTools } from "./in-place-tools.ts";

/** Outside git, the folder is a project of its own. */
export async function siteOf(cwd: string, env: Env): Promise<Site> {
  if (!isAbsolute(cwd) || cwd.includes("\0") || !ifPresent(() => statSync(cwd))?.isDirectory()) {
    throw new ProfferError("usage", `"${oneLine(cwd, 200)}" is not a folder.`, "Give the absolute path of one.");
  }
  const folder = realpathSync.native(cwd);
  const repository = await openRepository(folder, env).catch((error) => {
    // A usage error means that the folder is in no repository, or that git is not installed.
    if (!(error instanceof ProfferError)) throw error;
    return undefined;
  });
  const { project, commonDir } = repository ?? { project: basename(folder) || "root", commonDir: folder };
  return { folder, repository, project, commonDir };
}

export async function inPlace(context: Context, site: Site): Promise<BackendPlan<Backend>> {
  const tier = await tierFor(context);
  return {
    project: site.repository ?? { ...site, root: site.folder, subfolder: "" },
    async start({ history, stored, reporter }) {
      await stored;
      const { tools, ready, close } = await startInPlaceTools(context, tier, site, reporter.notify);
      const news = history.branch.some(({ type }) => type === "checkpoint")
        ? ["You now edit the user's folder itself. It lacks your earlier changes unless they were applied."]
        : [];
      return {
        prepare: async () => ({ tools, ready, news: news.pop() }),
        save: async () => ({ runId: null, proposal: null, patch: null, unchanged: false }),
        close: () => close().then(() => null),
      };
    },
  };
}
