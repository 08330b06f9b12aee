import { execFileSync } from "node:child_process";
import { closeSync, constants, mkdirSync, openSync, readSync, rmSync } from "node:fs";
import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { dirname } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { entryAt } from "../../base/files.ts";

/** Every pipe reads into this one buffer, so memory stays flat however much a command prints. */
const buffer = Buffer.allocUnsafe(64 * 1024);
/** The default limit on a pipe's capacity on Linux. Any data beyond it must come from a background job. */
const maxPipeBytes = 1024 * 1024;

export interface Pipe {
  /** For the command's stdout and stderr. The caller closes it. */
  writeEnd: number;
  /** Takes what the command left in the pipe. Whatever background jobs write later is read and dropped. */
  finish(): void;
}

/** Opens a real pipe through a FIFO. Node's own pipes are sockets, on which `echo >/dev/stdout` fails. */
export function openPipe(path: string, sink: (bytes: Buffer) => void): Pipe {
  if (!entryAt(path)?.isFIFO()) {
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { force: true });
    execFileSync("/bin/sh", ["-c", 'command -p mkfifo -m 600 "$0"', path]);
  }
  const readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  let writeEnd: number;
  try {
    writeEnd = openSync(path, constants.O_WRONLY);
  } catch (error) {
    closeSync(readEnd);
    throw error;
  }
  let finished = false;
  const take = (length: number): boolean => {
    if (!finished) sink(buffer.subarray(0, length));
    return true;
  };
  const options: SocketConstructorOpts & { onread: OnReadOpts } = {
    fd: readEnd,
    writable: false,
    onread: { buffer, callback: take },
  };
  const socket = new Socket(options).on("error", () => {}).resume();

  /** Reads what is in the pipe, and returns whether all writers have closed it. */
  function drain(): boolean {
    try {
      for (let total = 0; total <= maxPipeBytes; ) {
        const length = readSync(readEnd, buffer);
        if (length === 0) return true;
        take(length);
        total += length;
      }
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
    }
    return false;
  }

  function finish(): void {
    if (socket.destroyed || drain()) socket.destroy();
    // A background job still holds this FIFO, so the next command needs another.
    else rmSync(path, { force: true });
    finished = true;
  }
  return { writeEnd, finish };
}
