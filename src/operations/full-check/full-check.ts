/** Shows that proffer works on this machine, by running it on a throw-away repository with no model. */
import { release, tmpdir } from "node:os";
import { withTimeout } from "../../base/concurrency.ts";
import { messageOf } from "../../base/errors.ts";
import { existing } from "../../base/files.ts";
import { version } from "../../base/installation.ts";
import { runProgram } from "../../base/programs.ts";
import { oneLine } from "../../base/text.ts";
import { redactorFor } from "../../sessions/redact.ts";
import { type Context, tierFor } from "../../settings/context.ts";
import { checksFor } from "./checks.ts";
import { Rig } from "./rig.ts";

export interface Outcome {
  name: string;
  status: "ok" | "failed" | "skipped";
  detail: string;
}

/** It names no folder, repository or gateway of the user's, so it can be pasted in public. */
export interface FullCheck {
  ok: boolean;
  machine: Record<string, string>;
  checks: Outcome[];
}

const limitSeconds = 55;

export async function checkFully(context: Context, cancelled: AbortSignal): Promise<FullCheck> {
  const { env, folders } = context;
  const signal = withTimeout(cancelled, limitSeconds * 1000);
  const versionOf = (program: string): Promise<string> =>
    runProgram(program, ["--version"], { env: { PATH: env.PATH } }).then(
      ({ stdout }) => /\d+\.\d+\S*/.exec(stdout.toString())?.[0] ?? "unknown",
      () => "missing",
    );
  const machine = {
    proffer: version(),
    system: `${process.platform} ${release()} ${process.arch}`,
    tools: `Node ${process.versions.node}, git ${await versionOf("git")}, bash ${await versionOf("bash")}`,
    sandbox: "none",
  };
  const checks: Outcome[] = [];
  let rig: Rig | undefined;
  function fail(name: string, error: unknown): void {
    const hide = (text: string, paths: Array<string | undefined>, as: string): string =>
      [...existing(paths), ...paths].reduce<string>((all, path) => (path?.[1] ? all.replaceAll(path, as) : all), text);
    const seen = signal.aborted ? `the checks did not end within ${limitSeconds} s` : messageOf(error);
    const text = hide(hide(seen, [rig?.folder, tmpdir()], "$TMPDIR"), [folders.home], "~");
    checks.push({ name, status: "failed", detail: oneLine(redactorFor(context).data(text), 400) });
  }
  try {
    const tier = await tierFor(context);
    machine.sandbox = "abi" in tier ? `${tier.name}, Landlock ABI ${tier.abi}` : tier.name;
    rig = new Rig(env, tier.name, signal);
    await rig.listen();
    for (const { name, shows, skipped, run } of checksFor(rig, tier)) {
      if (cancelled.aborted) break;
      try {
        if (!skipped) await run();
        checks.push({ name, status: skipped ? "skipped" : "ok", detail: skipped ?? shows });
      } catch (error) {
        fail(name, error);
      }
    }
  } catch (error) {
    fail("start", error);
  } finally {
    rig?.close();
  }
  cancelled.throwIfAborted();
  return { ok: checks.every(({ status }) => status !== "failed"), machine, checks };
}
