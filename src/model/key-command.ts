/** A provider's `apiKeyCommand`: it runs on the host, once for the process, and again when its key is refused. */
import { spawn } from "node:child_process";
import type { Env } from "../base/programs.ts";
import { signalGroup } from "../base/programs.ts";
import { obtainedSecrets } from "../base/secrets.ts";
import { GatewayError } from "./faults.ts";
import type { Credentials } from "./gateway.ts";

const timeoutSecs = 60;
const maxBytes = 16 * 1024;

/** Runs the command and returns the key. No error message quotes its standard output, which may hold the key. */
function run(command: string, cwd: string | undefined, env: Env): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", command], { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    let [output, complaint] = ["", ""];
    const kill = (): void => void (child.pid && signalGroup(child.pid, "SIGKILL"));
    const fail = (problem: string): void =>
      reject(new GatewayError("denied", `its apiKeyCommand ${problem}${complaint.trim() && `: ${complaint.trim()}`}`));
    const stop = (problem: string): void => {
      kill();
      fail(problem);
    };
    const timer = setTimeout(() => stop(`did not end within ${timeoutSecs} s`), timeoutSecs * 1000);
    process.once("exit", kill);
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      if (output.length > maxBytes) stop("printed far more than a key");
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      complaint = (complaint + text).slice(-400);
    });
    child.on("error", (error) => fail(`could not start (${error.message})`));
    // A helper may leave an agent behind that holds its pipes open.
    child.on("exit", () => setTimeout(() => [child.stdout.destroy(), child.stderr.destroy()], 1000).unref());
    child.on("close", (status, signal) => {
      clearTimeout(timer);
      process.off("exit", kill);
      const key = output.trim();
      if (key && key.length <= maxBytes) obtainedSecrets.add(key);
      if (status !== 0) fail(`ended with ${signal ?? `status ${status}`}`);
      else if (!key) fail("printed no key");
      else if (!/^[ -~]+$/.test(key)) fail("must print only the key, on one line");
      else resolve(key);
    });
  });
}

const runs = new Map<string, { pending: Promise<string>; key?: string }>();

export function keyCommand(command: string, cwd: string | undefined, env: Env): Credentials {
  const id = JSON.stringify([command, cwd]);
  return {
    async obtain() {
      const latest = runs.get(id) ?? { pending: run(command, cwd, env) };
      runs.set(id, latest);
      try {
        latest.key = await latest.pending;
        return latest.key;
      } catch (error) {
        if (runs.get(id) === latest) runs.delete(id);
        throw error;
      }
    },
    // Requests that were refused together share one new run.
    forget: (refused) => void (runs.get(id)?.key === refused && runs.delete(id)),
  };
}
