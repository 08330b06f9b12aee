/** Runs the services of the settings inside the tool process's sandbox, so that they share its network and its files. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, fstatSync, mkdirSync, openSync, readSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import { ifPresent } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { signalGroup } from "../../base/programs.ts";
import type { Service } from "../protocol.ts";

const retryMs = 100;
/** One check may take this long, so that a check which hangs is tried again. */
const checkMs = 30_000;
const tailBytes = 1500;
/** Most servers end on SIGTERM. PostgreSQL waits for its clients then, and ends on SIGINT. */
const stopSteps = [
  ["SIGTERM", 1000],
  ["SIGINT", 3000],
] as const;

const isAlive = (child: ChildProcess): boolean => child.pid !== undefined && signalGroup(child.pid, 0);
const hasExited = (child: ChildProcess): boolean => child.exitCode !== null || child.signalCode !== null;

function endOfLog({ folder }: Service): string {
  const fd = ifPresent(() => openSync(join(folder, "log"), "r"));
  if (fd === undefined) return "";
  const bytes = Buffer.alloc(tailBytes);
  const length = readSync(fd, bytes, 0, tailBytes, Math.max(0, fstatSync(fd).size - tailBytes));
  closeSync(fd);
  return `The end of ${join(folder, "log")}:\n${bytes.toString("utf8", 0, length).trimEnd() || "(empty)"}`;
}

async function accepts(host: string, port: number): Promise<boolean> {
  const socket = connect(port, host);
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

export class Services {
  readonly #started = new Map<string, { child: ChildProcess; isReady: boolean; deadline: number }>();

  constructor(
    private readonly root: string,
    private readonly env: Env,
  ) {}

  /** The process groups of the services that were started. */
  get groups(): number[] {
    return [...this.#started.values()].flatMap(({ child }) => (isAlive(child) ? (child.pid ?? []) : []));
  }

  /** Starts, in their order, those that do not run, and waits until each is ready. Returns what went wrong. */
  ensure(services: readonly Service[], signal: AbortSignal): Promise<string> {
    return this.#ensure(services, signal).catch((error) => `The services cannot be started: ${messageOf(error)}`);
  }

  async #ensure(services: readonly Service[], signal: AbortSignal): Promise<string> {
    const problems: string[] = [];
    for (const service of services) {
      let state = this.#started.get(service.name);
      if (!state || (await this.#isDown(service, state.child, state.isReady, signal))) {
        if (state?.isReady)
          problems.push(`The service ${service.name} had ended, and was restarted. ${endOfLog(service)}`);
        if (state?.child.pid) signalGroup(state.child.pid, "SIGKILL");
        const child = this.#spawn(service, service.command, "log");
        state = { child, isReady: false, deadline: Date.now() + service.timeoutSecs * 1000 };
        this.#started.set(service.name, state);
      }
      while (!state.isReady && !signal.aborted) {
        const { child, deadline } = state;
        state.isReady = await this.#isReady(service, deadline, signal);
        const hasFailed = hasExited(child) && child.exitCode !== 0;
        if (state.isReady) break;
        if (hasFailed || Date.now() >= deadline) {
          const cause = hasFailed
            ? `ended (${child.signalCode ?? `exit code ${child.exitCode}`}) before it was ready`
            : `was not ready within ${service.timeoutSecs} s`;
          problems.push(`The service ${service.name} ${cause}. ${endOfLog(service)}`);
          break;
        }
        await sleep(retryMs);
      }
    }
    return problems.join("\n");
  }

  /** Asks each to end, the last one first, so that it can leave its data in order. The host kills what remains. */
  async stop(): Promise<void> {
    for (const group of this.groups.reverse()) {
      for (const [signal, ms] of stopSteps) {
        signalGroup(group, signal);
        for (const end = Date.now() + ms; signalGroup(group, 0) && Date.now() < end; ) await sleep(10);
      }
    }
  }

  /** A command that exits with 0 may have put its server into the background, so only the check can tell. */
  async #isDown(service: Service, child: ChildProcess, wasReady: boolean, signal: AbortSignal): Promise<boolean> {
    if (!hasExited(child)) return false;
    return child.exitCode !== 0 || (wasReady && !(await this.#isReady(service, 0, signal)));
  }

  async #isReady(service: Service, deadline: number, signal: AbortSignal): Promise<boolean> {
    if (!service.ready) return (await accepts("127.0.0.1", service.port)) || accepts("::1", service.port);
    const check = this.#spawn(service, service.ready, "ready.log");
    const end = (): boolean => check.pid !== undefined && signalGroup(check.pid, "SIGKILL");
    const timer = setTimeout(end, Math.min(checkMs, Math.max(2000, deadline - Date.now())));
    signal.addEventListener("abort", end);
    const [code] = await once(check, "exit").catch(() => []);
    signal.removeEventListener("abort", end);
    clearTimeout(timer);
    return code === 0;
  }

  #spawn({ folder, port }: Service, command: string, logName: "log" | "ready.log"): ChildProcess {
    mkdirSync(folder, { recursive: true });
    const log = openSync(join(folder, logName), logName === "log" ? "a" : "w");
    const env = { ...this.env, PORT: String(port), SERVICE_DIR: folder };
    const child = spawn("bash", ["-c", "--", command], {
      cwd: this.root,
      env,
      detached: true,
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    // A program that cannot be started has a negative exit code, which `ensure` reports.
    return child.on("error", () => {});
  }
}
