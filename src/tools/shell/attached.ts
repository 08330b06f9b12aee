/** Runs the user's own program in the tool process's sandbox, with the host at the other end of its input and output. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, mkdirSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { onAbort } from "../../base/concurrency.ts";
import { attempt, canAccess } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { signalGroup } from "../../base/programs.ts";
import { type AttachedCommand, attachedStreams, firstStreamFd } from "../protocol.ts";
import type { Answer } from "../verb.ts";

const isProgram = (path: string): boolean =>
  Boolean(attempt(() => statSync(path).isFile())) && canAccess(path, constants.X_OK);

/** Looks for the program as `execvp` will. */
function whyUnrunnable(program: string, cwd: string, { PATH = "/usr/bin:/bin" }: Env): string | undefined {
  if (!program.includes("/")) {
    return PATH.split(":").some((folder) => isProgram(resolve(cwd, folder, program))) ? undefined : "it is not on PATH";
  }
  const path = resolve(cwd, program);
  if (isProgram(path)) return undefined;
  return canAccess(path, constants.F_OK) ? "it is not an executable file" : "the run has no such file";
}

/** The answer has an exit code, or the name of a signal as `killedBy`, or else says why nothing was started. */
export async function runAttached(
  { command, folder, launcher, kinds, rows, columns }: AttachedCommand,
  root: string,
  env: Env,
  signal: AbortSignal,
): Promise<Answer & { killedBy?: string; notStarted?: boolean }> {
  const cwd = resolve(root, folder);
  // Git knows no empty folders, so the one that the user is in may be missing.
  attempt(() => mkdirSync(cwd, { recursive: true }));
  const problem = canAccess(`${cwd}/`, constants.X_OK)
    ? whyUnrunnable(command[0] ?? "", cwd, env)
    : `${folder} is not a folder in the worktree`;
  if (problem) return { text: problem, failed: true, notStarted: true };

  const fds = attachedStreams.map((_, at) => firstStreamFd + at);
  const relay = launcher ? [launcher, "--attach", kinds, String(rows), String(columns)] : [];
  const [program = "", ...args] = [...relay, ...command];
  const stdio = launcher ? fds : fds.slice(0, 3);
  if (signal.aborted) return { text: "it was cancelled", failed: true, notStarted: true };
  const child = spawn(program, args, { cwd, env: { ...env, PWD: cwd }, detached: true, stdio });
  for (const fd of fds) closeSync(fd);
  const signalAll = (name: NodeJS.Signals): void => void (child.pid && signalGroup(child.pid, name));
  // Without a launcher, nothing else would end what the program leaves behind.
  process.once("exit", () => signalAll("SIGKILL"));
  const stopListening = onAbort(signal, () => signalAll("SIGTERM"));
  const [exitCode, killedBy] = await once(child, "exit").finally(stopListening);
  return { text: "", exitCode, killedBy: killedBy ?? undefined };
}
