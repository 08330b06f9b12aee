import { ProfferError } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { removeStaleSockets } from "../../control/sockets.ts";
import { collectGarbage, listWorktrees } from "../../operations/gc.ts";
import { pruneSessions } from "../../operations/prune.ts";
import { setUp } from "../../session/backends/warm-up.ts";
import { print, printJson, printTable } from "../../terminal/print.ts";
import { type Command, jsonFlag } from "../command.ts";
import { doctorCommand } from "./doctor.ts";

export const workspaceCommands: Command[] = [
  doctorCommand,
  {
    name: "workspace setup",
    about: "build the sandbox launcher if needed, and prepare a worktree ahead of time",
    settings: ["noSandbox"],
    flags: jsonFlag,
    async run({ flags, context }) {
      const ready = await setUp(context());
      if (flags.json) return void printJson(ready);
      print(`The sandbox tier is ${ready.sandbox}.`);
      print(
        ready.worktree ? `A worktree is ready: ${ready.worktree}` : "Run it in a repository to prepare a worktree.",
      );
    },
  },
  {
    name: "workspace list",
    about: "list worktrees: in use (live), left by a crash (dead), kept, or ready for reuse (pooled)",
    flags: jsonFlag,
    async run({ flags, context }) {
      const worktrees = await listWorktrees(context());
      if (flags.json) printJson(worktrees);
      else if (worktrees.length === 0) print("no worktrees");
      else printTable(worktrees.map(({ run_id, state, project, path }) => [run_id, state, project, path]));
    },
  },
  {
    name: "workspace gc",
    about: "save the changes of crashed or killed runs as proposals, then remove unused worktrees",
    flags: jsonFlag,
    async run({ flags, context }) {
      const collected = { ...(await collectGarbage(context())), pruned_sessions: await pruneSessions(context()) };
      await removeStaleSockets(context().folders.data);
      const { rescued, doubts = [], notices = [], kept, removed, failures, pruned_sessions } = collected;
      if (flags.json) printJson(collected);
      else {
        for (const { proposal_ref } of rescued) print(`Rescued ${proposal_ref}`);
        for (const { run_id, message } of doubts) print(`Run ${run_id}: ${message}`);
        for (const notice of notices) print(notice);
        for (const { path, reason } of kept) print(`Kept ${path}: ${reason}`);
        print(`Removed ${count(removed.length, "worktree")} and ${count(pruned_sessions.length, "session")}.`);
      }
      if (failures) {
        const hint = "Fix the cause, then run the command again.";
        throw new ProfferError("failed", `Not everything could be removed: ${failures.join("; ")}`, hint);
      }
    },
  },
];
