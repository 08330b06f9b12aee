import { messageOf, ProfferError } from "../base/errors.ts";
import { type Env, type Finished, type ProgramOptions, runProgram } from "../base/programs.ts";
import { type GitPath, splitRecords } from "./paths.ts";

type Input = ProgramOptions["input"];

/** These settings keep git from running the user's programs, writing beside their index, or trusting a stale one. */
const overrides = [
  "core.hooksPath=/dev/null",
  "hook.reference-transaction.enabled=false",
  "hook.post-index-change.enabled=false",
  "core.fsmonitor=false",
  "core.splitIndex=false",
  "core.untrackedCache=false",
  "core.safecrlf=false",
  "core.ignoreStat=false",
  "core.trustctime=true",
  "core.checkStat=default",
  "index.sparse=false",
  // Deleting a ref locks packed-refs, and so does every other run that ends at the same time.
  "core.packedRefsTimeout=5000",
  "protocol.allow=never",
].flatMap((setting) => ["-c", setting]);

/** Inherited git variables that say where config and programs are. The others, set for hooks, name a repository. */
const inheritable = /^GIT_(CONFIG_(?!PARAMETERS)|CEILING_DIRECTORIES|DISCOVERY_ACROSS|EXEC_PATH|ATTR_NOSYSTEM)/;

const common = {
  GIT_NO_REPLACE_OBJECTS: "1",
  GIT_NO_LAZY_FETCH: "1",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_FLUSH: "0",
  GIT_TERMINAL_PROMPT: "0",
  GIT_AUTHOR_NAME: "proffer",
  GIT_AUTHOR_EMAIL: "proffer@localhost",
  GIT_COMMITTER_NAME: "proffer",
  GIT_COMMITTER_EMAIL: "proffer@localhost",
};

const commandIn = (args: readonly string[]): string => `git ${args.find((arg) => /^[a-z][a-z-]+$/.test(arg))}`;

/** Makes the error for a git command that ended with a status that its caller has no meaning for. */
export function gitFailure(args: readonly string[], { status, stderr }: Finished): Error {
  return new Error(`${commandIn(args)} failed: ${stderr || `status ${status}`}`);
}

/** A script that wraps git reports a signal as 128 plus its number. Git itself uses 128, 129 and 255. */
export const wasKilled = ({ status }: Finished): boolean => status === null || (status > 129 && status < 255);

/** Formats the input for a command that reads one item a line. */
export const asLines = (items: readonly string[]): string => items.map((item) => `${item}\n`).join("");

/** Git was killed or could not start, so the call says nothing about the repository. */
export class GitInterrupted extends Error {}

/** A `catch` handler for a command that git may refuse. It throws again if git was killed or could not start. */
export function unlessInterrupted(error: unknown): undefined {
  if (error instanceof GitInterrupted || error instanceof ProfferError) throw error;
}

/** Runs git commands in one folder with one environment. */
export class Git {
  private constructor(
    readonly cwd: string,
    readonly env: Env,
    private readonly flags: readonly string[] = overrides,
    private readonly warningsFail = false,
  ) {}

  /** Sees the repository around `cwd` with the user's own configuration. */
  static asUser(cwd: string, env: Env): Git {
    const kept = Object.entries(env).filter(([name]) => !name.startsWith("GIT_") || inheritable.test(name));
    return new Git(cwd, { ...Object.fromEntries(kept), ...common });
  }

  /** Reads no configuration but that of `gitDir`, which proffer wrote. */
  static sealed(gitDir: string, env: Env): Git {
    const nothingElse = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_ATTR_NOSYSTEM: "1" };
    return new Git(gitDir, { PATH: env.PATH, GIT_DIR: gitDir, ...nothingElse, ...common });
  }

  with(env: Env): Git {
    return new Git(this.cwd, { ...this.env, ...env }, this.flags);
  }

  /** Returns a copy with one more setting, which the programs that git starts see too. */
  setting(name: string, value: string): Git {
    return new Git(this.cwd, this.env, [...this.flags, "-c", `${name}=${value}`]);
  }

  /** Returns a copy whose commands fail if they write to stderr. */
  failingOnWarnings(): Git {
    return new Git(this.cwd, this.env, this.flags, true);
  }

  /** Returns a copy that works on the files in `folder` through the index `indexFile`. */
  over(folder: string, indexFile: string): Git {
    return new Git(folder, { ...this.env, GIT_WORK_TREE: folder, GIT_INDEX_FILE: indexFile }, this.flags);
  }

  /** Runs git and leaves its exit status to the caller. It throws if git could not start or was killed. */
  async attempt(args: readonly string[], options: Omit<ProgramOptions, "env" | "cwd"> = {}): Promise<Finished> {
    const { env, cwd } = this;
    const finished = await runProgram("git", [...this.flags, ...args], { ...options, env, cwd }).catch((cause) => {
      if (cause instanceof ProfferError) throw cause;
      throw new GitInterrupted(`${commandIn(args)} could not start: ${messageOf(cause)}`, { cause });
    });
    const overLimit = finished.stdout.length > (options.outputLimit ?? Number.POSITIVE_INFINITY);
    if (wasKilled(finished) && !overLimit) throw new GitInterrupted(`${commandIn(args)} was killed by a signal`);
    return finished;
  }

  /** Runs a command that exits with 1 for "no" or "not found", and returns null for that. Other failures throw. */
  async lookUp(args: readonly string[], input?: Input): Promise<string | null> {
    const finished = await this.attempt(args, { input });
    if (finished.status === 1) return null;
    if (finished.status !== 0) throw gitFailure(args, finished);
    return finished.stdout.toString().trimEnd();
  }

  async bytes(args: readonly string[], input?: Input, output?: number): Promise<Buffer> {
    const finished = await this.attempt(args, { input, output });
    if (finished.status === 0 && !(this.warningsFail && finished.stderr)) return finished.stdout;
    throw gitFailure(args, finished);
  }

  async text(args: readonly string[], input?: Input): Promise<string> {
    return (await this.bytes(args, input)).toString().trimEnd();
  }

  /** Runs a command that has `-z`, and splits its output. */
  async records(args: readonly string[], input?: Input): Promise<GitPath[]> {
    return splitRecords(await this.bytes(args, input));
  }
}
