import { type ChildProcess, spawn } from "node:child_process";
import { join } from "node:path";
import type { Env } from "../../base/programs.ts";
import { signalGroup } from "../../base/programs.ts";
import { CommandJobs } from "../background/command-jobs.ts";
import type { Places } from "../paths.ts";
import { Command, type CommandOptions, type CommandResult } from "./command.ts";

/** Runs commands at the root, each in a process group of its own, with no terminal and an empty stdin. */
export class Shell {
  /** Takes the end of the output of the command that is being waited for, if the host wants it. */
  onTail: ((text: string) => void) | undefined;
  readonly commandJobs = new CommandJobs();
  /** Maps each process group to its command. */
  readonly #groups = new Map<number, string>();
  /** The commands that were left running, by the number of the call that started them. */
  readonly #unfinished = new Map<number, Command>();
  /** Making a FIFO takes a process, so each is used again once its command has ended. */
  readonly #busyPipes = new Set<number>();

  constructor(
    private readonly places: Places,
    private readonly env: Env,
  ) {}

  /** Returns when the program itself exits, even if it leaves other processes running. */
  async run(program: string, args: string[], options: CommandOptions, env = this.env): Promise<CommandResult> {
    const { root, outputs } = this.places;
    const command = new Command(outputs, options.number);
    const startedAt = Date.now();
    let pipe = 0;
    while (this.#busyPipes.has(pipe)) pipe++;
    this.#busyPipes.add(pipe);
    const launch = (output: number): ChildProcess =>
      spawn(program, args, { cwd: root, env, detached: true, stdio: ["ignore", output, output] });
    await command.start(launch, join(outputs, `pipe-${process.pid}-${pipe}`), () => this.#busyPipes.delete(pipe));
    if (command.group !== undefined) this.#groups.set(command.group, args.at(-1) ?? "");
    const result = await this.#collect(command, options.number, options);
    // The group of a command that was ended may not have been reaped yet.
    const mayGoOn = result.ending.kind === "exited" || result.ending.kind === "running";
    if (mayGoOn) this.commandJobs.keep(options.number, args.at(-1) ?? "", command, startedAt);
    return result;
  }

  /** The numbers of the calls whose commands can be waited for. */
  get unfinished(): number[] {
    return [...this.#unfinished.keys()];
  }

  /** Goes on waiting for the command of the call `started`, or ends it. Gives nothing if there is none. */
  wait(started: number, options: CommandOptions, end: boolean): Promise<CommandResult> | undefined {
    const command = this.#unfinished.get(started);
    if (end) command?.end("ended");
    return command && this.#collect(command, started, options);
  }

  async #collect(command: Command, started: number, options: CommandOptions): Promise<CommandResult> {
    this.#unfinished.delete(started);
    command.tail.reportTo(this.onTail);
    const result = await command.collect(options).finally(() => command.tail.reportTo(undefined));
    if (result.ending.kind === "running") this.#unfinished.set(started, command);
    this.#forgetEmptyGroups();
    return result;
  }

  /** The process groups that still have a member, with their commands. */
  get jobs(): ReadonlyMap<number, string> {
    this.#forgetEmptyGroups();
    return this.#groups;
  }

  /** The id of an empty group can be reused by an unrelated process. */
  #forgetEmptyGroups(): void {
    for (const known of this.#groups.keys()) if (!signalGroup(known, 0)) this.#groups.delete(known);
  }
}
