import { type ChildProcess, fork } from "node:child_process";
import { onAbort } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { packageFile } from "../base/installation.ts";
import type { Env } from "../base/programs.ts";
import type { Message, Progress, Requests, Setup } from "./protocol.ts";

/** In a build the parsers keep every core busy, so helper threads and longer compiles only take time from them. */
const buildFlags = ["--single-threaded-gc", "--no-turbo-inlining"];

/**
 * A handle on the process that holds the index. Parsers and their memory stay out of its parent, it is cancelled by
 * ending it, and it ends by itself with its parent. It starts with the first request, and again after any end.
 */
export class IndexProcess {
  #life: { child: ChildProcess; ended: Promise<void> } | undefined;

  constructor(
    private readonly setup: Setup,
    private readonly env: Env,
  ) {}

  get pid(): number | undefined {
    return this.#life?.child.pid;
  }

  #start(): { child: ChildProcess; ended: Promise<void> } {
    const child = fork(packageFile("dist", "index-process.cjs"), [JSON.stringify(this.setup)], {
      cwd: "/",
      execArgv: this.setup.writable ? buildFlags : [],
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      // The user's options are meant for their own programs, and ONNX Runtime would report its use to its maker.
      env: { ...this.env, NODE_OPTIONS: undefined, ORT_DISABLE_TELEMETRY: "1" },
    });
    const ended = new Promise<unknown>((resolve) => child.on("exit", resolve).on("error", resolve)).then(() => {
      if (this.#life?.child === child) this.#life = undefined;
    });
    return { child, ended };
  }

  /** One request at a time. */
  async request<K extends keyof Requests>(
    type: K,
    details: Requests[K]["with"],
    signal: AbortSignal,
    onProgress?: (progress: Progress) => void,
  ): Promise<Requests[K]["gives"]> {
    this.#life ??= this.#start();
    const { child, ended } = this.#life;
    const stopListening = onAbort(signal, () => child.kill("SIGKILL"));
    const answered = new Promise<Exclude<Message, { type: "progress" }>>((resolve) => {
      child.on("message", (message: Message) =>
        message.type === "progress" ? onProgress?.(message.progress) : resolve(message),
      );
    });
    child.send({ type, ...details });
    const message = await Promise.race([answered, ended]);
    stopListening();
    child.removeAllListeners("message");
    if (message && message.type === "done") return message.result as Requests[K]["gives"];
    if (message) throw new ProfferError("failed", message.message, message.hint);
    if (signal.aborted) throw new ProfferError("cancelled", "Cancelled.", "");
    const fate = child.signalCode ?? `status ${child.exitCode}`;
    throw new ProfferError("failed", `The index process ended (${fate}).`, "Try again: that starts a new one.");
  }

  async stop(): Promise<void> {
    this.#life?.child.kill("SIGKILL");
    await this.#life?.ended;
  }
}
