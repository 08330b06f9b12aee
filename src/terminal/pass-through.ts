/** Passes proffer's own stdin, stdout, stderr and terminal through to a confined command. */
import { closeSync, fstatSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { isatty } from "node:tty";
import { stripVTControlCharacters } from "node:util";
import type { CommandIo, Link } from "../session/engines/command-worker.ts";
import type { Wiring } from "../tools/protocol.ts";
import { JobControl } from "./job-control.ts";
import { printNote, stderr, stdout } from "./print.ts";
import { UserTerminal } from "./user-terminal.ts";

const tailBytes = 4000;

function isSameFile(one: number, other: number): boolean {
  const [a, b] = [fstatSync(one), fstatSync(other)];
  return a.dev === b.dev && a.ino === b.ino;
}

/** A reader that has left breaks the command's pipe, as it would without proffer between them. */
function forward(from: Readable, to: Writable): void {
  from.pipe(to, { end: false });
  to.once("error", () => from.destroy());
}

export class PassThrough implements CommandIo {
  #link: Link | undefined;
  #terminal: UserTerminal | undefined;
  #job: JobControl | undefined;
  #tail = Buffer.alloc(0);
  #endsMidLine = false;
  /** proffer's own messages, held back while the command has the terminal. */
  readonly #held: Array<() => void> = [];

  /** `output` takes the command's stdout. */
  constructor(private readonly output: typeof stdout | typeof stderr) {}

  get wasInterrupted(): boolean {
    return this.#job?.wasInterrupted ?? false;
  }

  get lastOutput(): string {
    const text = stripVTControlCharacters(this.#tail.toString()).replaceAll("\r\n", "\n");
    // A word that was cut may be the end of a secret, which could no longer be recognised.
    return this.#tail.length < tailBytes ? text : text.replace(/^\S*/, "");
  }

  /** Prints now, unless that would disturb a full-screen program. */
  whenFree(print: () => void): void {
    if (this.#terminal?.hasKeyboard || this.#held.length > 0) this.#held.push(print);
    else print();
  }

  async connect(link: Link): Promise<Wiring> {
    const { output } = this;
    const { streams } = link;
    const terminal = link.hasRelay ? UserTerminal.find() : undefined;
    [this.#link, this.#terminal] = [link, terminal];
    if (!link.hasRelay && isatty(0) && isatty(output.fd))
      printNote("The command gets no terminal here, so a full-screen program will not work.");

    const [input, out, errors] = [0, output.fd, stderr.fd].map((fd) => (terminal && isatty(fd) ? "t" : "p"));
    // One pipe for both keeps their order.
    const isJoined = isSameFile(output.fd, stderr.fd);
    for (const stream of Object.values(streams)) stream.on("error", () => {});
    if (input === "p") process.stdin.on("error", () => streams.stdin.end()).pipe(streams.stdin);
    forward(streams.stdout, output);
    forward(streams.stderr, stderr);
    this.#remember(streams.stdout, isJoined);
    this.#remember(streams.stderr, true);
    const kinds = `${input}${out}${errors === "p" && isJoined ? "o" : errors}`;
    if (!terminal) return { kinds: `${kinds}-`, rows: 0, columns: 0 };

    this.#remember(streams.terminal, errors === "t");
    const target = fstatSync(stdout.fd);
    const isShared = target.isFIFO() || target.isSocket();
    this.#job = new JobControl(terminal, { ...streams, whilePaused: link.whilePaused, isShared });
    // As Node exits, it gives each terminal that is still open the settings that it had at the start. Those may be a pager's.
    if (isShared) process.once("exit", () => terminal.hasKeyboard || [0, 2].filter(isatty).forEach(closeSync));
    // In a pipeline the keyboard may be a pager's, so the command gets it only once it turns to the terminal.
    const takesKeyboard = input === "t" && !isShared;
    const [size] = await Promise.all([terminal.size(), takesKeyboard && this.#job.giveKeyboard()]);
    return { kinds: `${kinds}${takesKeyboard ? "f" : "b"}`, ...size };
  }

  async disconnect(): Promise<void> {
    if (this.#link) process.stdin.unpipe(this.#link.streams.stdin);
    await this.#job?.end();
    if (this.#endsMidLine) stderr.write("\n");
    for (const print of this.#held.splice(0)) print();
  }

  #remember(stream: Readable, reachesStderr: boolean): void {
    stream.on("data", (bytes: Buffer) => {
      const end = bytes.subarray(-tailBytes);
      this.#tail = Buffer.concat([this.#tail, end]).subarray(-tailBytes);
      const text = reachesStderr && stripVTControlCharacters(end.toString("latin1"));
      if (text) this.#endsMidLine = !/[\r\n]$/.test(text);
    });
  }
}
