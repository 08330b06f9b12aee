import { existsSync } from "node:fs";
import { join } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { shellWord } from "../base/text.ts";
import { type Repository, refuseUnfinishedOperation } from "../git/repository.ts";
import { insideRunVariable } from "../sandbox/environment.ts";
import type { Context } from "../settings/context.ts";
import { whyUnwritable } from "../settings/writable.ts";

export function refuseNesting({ env }: Pick<Context, "env">): void {
  if (!env[insideRunVariable]) return;
  throw new ProfferError("usage", "This is inside a proffer run, and runs do not nest.", "Do the task in this run.");
}

/** Another agent's sandbox often keeps `.git` read-only. This fails early, before a model is paid for work that cannot be saved. */
function refuseReadOnlyRepository({ commonDir }: Repository): void {
  const refs = existsSync(join(commonDir, "reftable")) ? "reftable" : join("refs", "proffer");
  const why = ["objects", refs].map((folder) => whyUnwritable(join(commonDir, folder, "new"))).find(Boolean);
  if (!why) return;
  const message = `${commonDir} is read-only (${why}), so a proposal could not be saved there.`;
  const hint = `The caller's sandbox must allow writing to ${commonDir}: proffer adds objects and refs/proffer/. For Codex, pass --add-dir ${shellWord(commonDir)}.`;
  throw new ProfferError("usage", message, hint);
}

/**
 * With `--base`, the state of the checkout does not matter. With `--read-only` there is no proposal to save, unless the
 * run `carries` earlier work.
 */
export function refuseUnfitRepository(
  repository: Repository,
  { settings, resolving }: Context & { resolving?: { kind: string } },
  carries = false,
): void {
  if (settings.readOnly && !carries) return;
  if (!settings.base && resolving?.kind !== "operation") {
    refuseUnfinishedOperation(
      repository,
      "`proffer resolve` resolves its conflicts, and a new run with --read-only can look at them.",
    );
  }
  refuseReadOnlyRepository(repository);
}
