/** The tool process's side of all that runs between calls: services, and the jobs that commands left behind. */
import { readFileSync } from "node:fs";
import { attempt } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { signalGroup } from "../../base/programs.ts";
import { oneLine } from "../../base/text.ts";
import type { Control, Service, VerbCall } from "../protocol.ts";
import type { Shell } from "../shell/shell.ts";
import type { Answer } from "../verb.ts";
import { Services } from "./services.ts";

const portTaken = /EADDRINUSE|address already in use|port \d+ (is|was) (already )?in use/i;

const procFile = (path: string): string => attempt(() => readFileSync(`/proc/${path}`, "utf8")) ?? "";

/** The launcher adopts what a command leaves behind, even a daemon. So the jobs are the launcher's other children. */
function adoptedCommands(): string[] {
  return procFile(`${process.ppid}/task/${process.ppid}/children`)
    .split(" ")
    .filter((pid) => pid && Number(pid) !== process.pid)
    .map((pid) => procFile(`${pid}/cmdline`).replaceAll("\0", " "));
}

export class Background {
  readonly #services: Services;

  constructor(
    private readonly shell: Shell,
    root: string,
    private readonly env: Env,
  ) {
    this.#services = new Services(root, env);
  }

  /** Runs a command once the services are up, and adds what the model should know about them and about ports. */
  async around(services: readonly Service[], signal: AbortSignal, run: () => Promise<Answer>): Promise<Answer> {
    const problems = await this.#services.ensure(services, signal);
    const answer = await run();
    const { PORT } = this.env;
    const isTaken = PORT && portTaken.test(answer.text);
    const notes = [problems, isTaken && `Other runs share this machine's ports. Yours is $PORT (${PORT}).`];
    return { ...answer, text: [answer.text, ...notes.flatMap((note) => (note ? `[${note}]` : []))].join("\n") };
  }

  async control(control: Control, { services = [], number }: VerbCall, signal: AbortSignal): Promise<Answer> {
    switch (control) {
      case "start-services":
        return { text: await this.#services.ensure(services, signal) };
      case "stop-services":
        await this.#services.stop();
        return { text: "" };
      case "adopted-jobs":
      case "own-jobs": {
        const adopted = control === "adopted-jobs" ? adoptedCommands() : [];
        const jobs = adopted.length > 0 ? adopted : [...this.shell.jobs.values()];
        return { text: jobs.map((command) => oneLine(command, 100)).join("\n") };
      }
      case "list-jobs":
        return { text: JSON.stringify(this.shell.commandJobs.list()) };
      case "job-output":
        return { text: this.shell.commandJobs.output(number) };
      case "stop-job":
        return { text: "", failed: !(await this.shell.commandJobs.stop(number)) };
      case "pause":
      case "resume":
        this.signalAll(control === "pause" ? "SIGSTOP" : "SIGCONT");
        return { text: "" };
    }
  }

  signalAll(signal: NodeJS.Signals): void {
    for (const group of [...this.shell.jobs.keys(), ...this.#services.groups]) signalGroup(group, signal);
  }
}
