import { fstatSync, writeFileSync } from "node:fs";
import { codeOf } from "../base/errors.ts";
import { stderr, stdout } from "./print.ts";

/** Node writes to a file with one call and ignores a short count, so output that fills the disk would be cut silently. */
function writeWhole(chunk: Buffer, _encoding: string, done: (error?: Error) => void): void {
  let failure: Error | undefined;
  try {
    writeFileSync(stdout.fd, chunk);
  } catch (error) {
    failure = error as Error;
  }
  done(failure);
}

export const flush = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((done) => stream.write("", done));

/**
 * Keeps a failed write from ending the process, since a run's proposal still has to be saved. The returned function
 * flushes stdout and returns its first error. It ignores a closed pipe or terminal.
 */
export function watchOutput(): () => Promise<Error | undefined> {
  let first: Error | undefined;
  stderr.on("error", () => {});
  stdout.on("error", (error) => {
    first ??= error;
  });
  const target = fstatSync(stdout.fd);
  if (!stdout.isTTY && (target.isFile() || target.isCharacterDevice())) stdout._write = writeWhole;
  return async () => {
    const last = await flush(stdout);
    const error = first ?? stdout.errored ?? last;
    const readerLeft = stdout.isTTY || codeOf(error) === "EPIPE" || codeOf(error) === "ECONNRESET";
    return error instanceof Error && !readerLeft ? error : undefined;
  };
}
