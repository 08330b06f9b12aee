import { spawn } from "node:child_process";
import { codeOf, ProfferError } from "./errors.ts";

export type Env = Readonly<Record<string, string | undefined>>;

export interface Finished {
  /** Null when a signal ended the program. */
  status: number | null;
  stdout: Buffer;
  stderr: string;
}

export interface ProgramOptions {
  env: Env;
  cwd?: string;
  /** Bytes for stdin, or a file descriptor to read them from. */
  input?: Buffer | string | number;
  /** A file descriptor that takes stdout. */
  output?: number;
  /** The program is killed once its stdout passes this many bytes. */
  outputLimit?: number;
  /** The program is ended once it has run for this long. */
  timeoutMs?: number;
}

/** Drops relative PATH entries such as `node_modules/.bin`, which in a worktree would run the agent's files. */
function withSafePath(env: Env): Env {
  const folders = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  return { ...env, PATH: [...folders, "/usr/bin", "/bin"].join(":") };
}

/** Runs a program on the host, in a process group of its own: Ctrl+C must not stop git halfway through saving work. */
export function runProgram(program: string, args: readonly string[], options: ProgramOptions): Promise<Finished> {
  const { cwd, input, output, outputLimit = Number.POSITIVE_INFINITY } = options;
  const env = withSafePath(options.env);
  return new Promise((resolve, reject) => {
    const stdin = typeof input === "number" ? input : input === undefined ? "ignore" : "pipe";
    const child = spawn(program, args, {
      env,
      cwd,
      detached: true,
      timeout: options.timeoutMs,
      stdio: [stdin, output ?? "pipe", "pipe"],
    });
    const chunks: Buffer[] = [];
    let size = 0;
    let stderr = "";
    child.stdout?.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > outputLimit) child.kill("SIGKILL");
    });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-4000);
    });
    // If the program exits without reading its input, the exit status reports the failure.
    child.stdin?.on("error", () => {}).end(input);
    child.on("error", (error) => {
      const hint = `Install ${program} and put it on PATH.`;
      reject(codeOf(error) === "ENOENT" ? new ProfferError("usage", `Cannot run ${program}: not found.`, hint) : error);
    });
    child.on("close", (status) => resolve({ status, stdout: Buffer.concat(chunks), stderr: stderr.trim() }));
  });
}

/** Signals a process group, and returns whether it still has a member. */
export function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}
