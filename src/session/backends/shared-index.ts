import { existsSync } from "node:fs";
import { setPriority } from "node:os";
import { inBackground, unlessAborted } from "../../base/concurrency.ts";
import type { Env } from "../../base/programs.ts";
import { IndexProcess } from "../../code-index/index-process.ts";
import { languageOf } from "../../code-index/languages.ts";
import { builtMarker, type IndexLocation } from "../../code-index/store/location.ts";
import type { Git } from "../../git/git.ts";

/** A run that is over sooner than this never starts a build that nobody asked for. */
const headStartMs = 3000;
/** Fewer source files are indexed in a second or two, which is not worth a process that may never be needed. */
const manyFiles = 500;
const lowestPriority = 19;

async function isLarge(git: Git, tree: string): Promise<boolean> {
  return (await git.records(["ls-tree", "-r", "--name-only", "-z", tree])).filter(languageOf).length >= manyFiles;
}

/**
 * Adds a run's baseline to the shared code index, which the run itself can only read. The first build of a large
 * project starts by itself. Other builds are quick, and wait until a verb needs them.
 */
export class SharedIndex {
  #source: { git: Git; tree: string } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #build: { asked: boolean; stopped: AbortController; ended: Promise<void> } | undefined;

  constructor(
    readonly location: IndexLocation,
    private readonly env: Env,
  ) {}

  /** Names the baseline's raw `tree`, which `git` can read, as the one to index. */
  offer(git: Git, tree: string): void {
    this.#source = { git, tree };
    this.#timer = setTimeout(() => {
      if (!this.#build && !existsSync(builtMarker(this.location))) this.#start(false);
    }, headStartMs).unref();
  }

  /** It never fails, because the run parses whatever the shared index lacks. */
  async built(signal: AbortSignal): Promise<void> {
    if (!this.#build?.asked) this.#start(true);
    if (this.#build) await unlessAborted(signal, this.#build.ended).catch(() => {});
  }

  /** A process cannot raise its priority again, so a low-priority build is replaced once a verb waits for it. */
  #start(asked: boolean): void {
    if (!this.#source) return;
    const { git, tree } = this.#source;
    const earlier = this.#build;
    const stopped = new AbortController();
    const setup = { location: this.location, root: "", writable: true, ripgrep: "" };
    const builder = new IndexProcess(setup, { PATH: this.env.PATH });
    const build = async (): Promise<void> => {
      earlier?.stopped.abort();
      await earlier?.ended;
      if (!asked && !(await isLarge(git, tree))) return;
      const request = { tree, gitDir: git.cwd, env: git.env, urgent: asked };
      const done = inBackground(builder.request("tree", request, stopped.signal));
      if (!asked && builder.pid) setPriority(builder.pid, lowestPriority);
      await done;
    };
    const end = (): Promise<void> => builder.stop();
    this.#build = { asked, stopped, ended: build().then(end, end) };
  }

  /** Resolves once no build is running. What a build had saved stays. */
  async stop(): Promise<void> {
    clearTimeout(this.#timer);
    this.#source = undefined;
    this.#build?.stopped.abort();
    await this.#build?.ended;
  }
}
