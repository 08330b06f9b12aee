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
const maxPollMs = 20;

/** `end` means that all writers have closed the pipe. */
type Drained = "data" | "nothing" | "end";

interface Reader {
  isClosed(): boolean;
  close(): void;
}

export interface Pipe {
  /** For the command's stdout and stderr. The caller closes it. */
  writeEnd: number;
  /** Takes what the command left in the pipe. Whatever background jobs write afterwards goes to `later`, or is dropped. */
  finish(later?: (bytes: Buffer) => void): void;
}

/** Has the event loop report new data. */
function readOnEvents(fd: number, take: (length: number) => boolean): Reader {
  const options: SocketConstructorOpts & { onread: OnReadOpts } = {
    fd,
    writable: false,
    onread: { buffer, callback: take },
  };
  const socket = new Socket(options).on("error", () => {}).resume();
  return { isClosed: () => socket.destroyed, close: () => socket.destroy() };
}

/**
 * Reads on a timer. On macOS a FIFO holds 8 KiB, and kqueue hears of a write only once it has returned (`fifo_write` in
 * XNU), so a larger write would wait for ever for a reader that waits for events.
 */
function readOnTimer(fd: number, drain: () => Drained): Reader {
  let closed = false;
  let lastData = performance.now();
  const close = (): void => {
    if (!closed) closeSync(fd);
    closed = true;
  };
  function poll(): void {
    if (closed) return;
    const found = drain();
    if (found === "data") lastData = performance.now();
    const quietMs = performance.now() - lastData;
    if (found === "end") close();
    // A writer that was blocked refills the pipe much sooner than any timer fires.
    else if (quietMs < 1) setImmediate(poll);
    else setTimeout(poll, Math.min(quietMs, maxPollMs));
  }
  setImmediate(poll);
  return { isClosed: () => closed, close };
}

/** Opens a real pipe through a FIFO. Node's own pipes are sockets, on which `echo >/dev/stdout` fails. */
export function openPipe(path: string, sink: (bytes: Buffer) => void, polled = process.platform === "darwin"): Pipe {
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
  let receiver: typeof sink | undefined = sink;
  const take = (length: number): boolean => {
    receiver?.(buffer.subarray(0, length));
    return true;
  };

  /** Reads what is in the pipe. */
  function drain(): Drained {
    let total = 0;
    try {
      while (total <= maxPipeBytes) {
        const length = readSync(readEnd, buffer);
        if (length === 0) return "end";
        take(length);
        total += length;
      }
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
    }
    return total > 0 ? "data" : "nothing";
  }
  const reader = polled ? readOnTimer(readEnd, drain) : readOnEvents(readEnd, take);

  function finish(later?: typeof sink): void {
    if (reader.isClosed() || drain() === "end") reader.close();
    // A background job still holds this FIFO, so the next command needs another.
    else rmSync(path, { force: true });
    receiver = later;
  }
  return { writeEnd, finish };
}
