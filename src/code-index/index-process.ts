import { type ChildProcess, fork } from "node:child_process";
import { onAbort } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { packageFile } from "../base/installation.ts";
import type { Env } from "../base/programs.ts";
import type { IndexMessage, IndexRequests, IndexSetup, Progress } from "./protocol.ts";

/** During a build the parsers use every core, so GC threads and longer compiles would only slow them down. */
const buildFlags = ["--single-threaded-gc", "--no-turbo-inlining"];

/**
 * A handle on the process that holds the index, which keeps the parsers and their memory out of the parent. The process
 * starts on demand, is killed to cancel a request, and exits when its parent does.
 */
export class IndexProcess {
  #running: { child: ChildProcess; ended: Promise<void> } | undefined;

  constructor(
    private readonly setup: IndexSetup,
    private readonly env: Env,
  ) {}

  get pid(): number | undefined {
    return this.#running?.child.pid;
  }

  #start(): { child: ChildProcess; ended: Promise<void> } {
    const child = fork(packageFile("dist", "index-process.cjs"), [JSON.stringify(this.setup)], {
      cwd: "/",
      execArgv: this.setup.writable ? buildFlags : [],
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      // NODE_OPTIONS is meant for the user's own programs, and ONNX Runtime sends telemetry unless it is disabled.
      env: { ...this.env, NODE_OPTIONS: undefined, ORT_DISABLE_TELEMETRY: "1" },
    });
    const ended = new Promise<unknown>((resolve) => child.on("exit", resolve).on("error", resolve)).then(() => {
      if (this.#running?.child === child) this.#running = undefined;
    });
    return { child, ended };
  }

  /** Sends a request. The caller must wait for the result before it sends another. */
  async request<K extends keyof IndexRequests>(
    type: K,
    details: IndexRequests[K]["with"],
    signal: AbortSignal,
    onProgress?: (progress: Progress) => void,
  ): Promise<IndexRequests[K]["gives"]> {
    this.#running ??= this.#start();
    const { child, ended } = this.#running;
    const stopListening = onAbort(signal, () => child.kill("SIGKILL"));
    const answered = new Promise<Exclude<IndexMessage, { type: "progress" }>>((resolve) => {
      child.on("message", (message: IndexMessage) =>
        message.type === "progress" ? onProgress?.(message.progress) : resolve(message),
      );
    });
    child.send({ type, ...details });
    const message = await Promise.race([answered, ended]);
    stopListening();
    child.removeAllListeners("message");
    if (message && message.type === "done") return message.result as IndexRequests[K]["gives"];
    if (message) throw new ProfferError("failed", message.message, message.hint);
    if (signal.aborted) throw new ProfferError("cancelled", "Cancelled.", "");
    const cause = child.signalCode ?? `status ${child.exitCode}`;
    throw new ProfferError("failed", `The index process ended (${cause}).`, "Try again: that starts a new one.");
  }

  async stop(): Promise<void> {
    this.#running?.child.kill("SIGKILL");
    await this.#running?.ended;
  }
}
