/** `apply --verify`: runs a command on today's files plus a proposal, in the worktree and sandbox that a run would have. */

import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { exactLine, shellWord, someOf } from "../base/text.ts";
import { showPath } from "../git/paths.ts";
import { openRepository } from "../git/repository.ts";
import { installCommands } from "../lending/install-commands.ts";
import type { Verifier } from "../proposal/apply.ts";
import { accessOf, type Context, tierFor } from "../settings/context.ts";
import { withoutKeys } from "../settings/gateways.ts";
import { Workspace } from "./backends/workspace.ts";
import { gateFor } from "./confinement/network.ts";
import { refuseNesting } from "./preconditions.ts";
import { limitingFlags } from "./remembered-settings.ts";

export function landingVerifier(command: string, context: Context, notify: (message: string) => void): Verifier {
  const access = accessOf(context.settings);
  if (!command.trim())
    throw new ProfferError("usage", "The --verify command is empty.", "Give one, such as `npm test`.");
  if (access !== "full") {
    throw new ProfferError("usage", `With --${access}, proffer runs no command.`, "Leave out --verify.");
  }
  refuseNesting(context);
  const settings = { ...context.settings, base: undefined, verify: undefined };
  return async (runId, writes, signal = new AbortController().signal) => {
    const [repository, tier] = await together([openRepository(context.cwd, context.env), tierFor(context)]);
    const workspace = await Workspace.open({
      ...{ repository, tier, signal, notify, inherited: writes, disposable: true },
      context: { ...context, settings, env: withoutKeys(context.env, settings), gate: await gateFor(context, notify) },
      identity: { runId: newId(), sessionId: newId(), model: "none", task: `Verify ${runId}` },
    });
    try {
      await workspace.ready;
      if (workspace.conflicts.length > 0) {
        const message = `Nothing was applied: the copy for --verify lacks these files, or has others: ${someOf(workspace.conflicts.map(showPath))}.`;
        throw new ProfferError("refused", message, "If they are not ignored or hidden, run the same command again.");
      }
      const { exitCode, text } = await workspace.tools.shell(command, { number: 1, signal });
      signal.throwIfAborted();
      if (exitCode === 0) return;
      const ending = exitCode === null ? "was stopped" : `exits ${exitCode}`;
      const install = installCommands(
        workspace.slot.tree,
        writes.map(({ path }) => path),
      );
      const installing =
        install.length > 0 && !settings.setup
          ? `It changes a manifest, and the copy has only your packages, so try --verify ${shellWord([...install, command].join(" && "))}. `
          : "";
      const flags = [`--verify ${shellWord(command)}`, ...limitingFlags(settings)];
      throw new ProfferError(
        "unverified",
        `Nothing was applied: \`${exactLine(command, 200)}\` ${ending} on your files plus ${runId}:\n${text.trimEnd()}`,
        `${installing}To have it fixed on today's files, run \`proffer resolve ${runId} "Fix what fails" ${flags.join(" ")}\`.`,
      );
    } finally {
      await workspace.release(false);
    }
  };
}
