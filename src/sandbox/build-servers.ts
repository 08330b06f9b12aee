/**
 * Some build tools hand their work to a server that stays up between builds. One that the user started is not confined,
 * and in the `namespace` tier it would take the worktree's path to mean the checkout. So a run starts its own.
 */
import { join } from "node:path";
import type { Env } from "../base/programs.ts";

export function buildServerVariables(env: Env, scratch: string): Env {
  const registry = `"-Dorg.gradle.daemon.registry.base=${join(scratch, "gradle-daemons")}"`;
  return {
    GRADLE_OPTS: `${env.GRADLE_OPTS ?? ""} ${registry}`.trim(),
    MSBUILDDISABLENODEREUSE: "1",
    // MSBuild's processes meet at sockets in /tmp, whatever TMPDIR says, and wait for ever where they cannot.
    // It keeps to one process only if it sees one processor.
    ...(scratch === "/tmp" ? {} : { DOTNET_PROCESSOR_COUNT: "1", UseSharedCompilation: "false" }),
  };
}
