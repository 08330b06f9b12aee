/** Carries what a server sends to a run's client, with as few copies as there can be. */
import { spawn } from "node:child_process";
import type { OnReadOpts, Socket } from "node:net";
import { attempt } from "../base/files.ts";

/** Node's own reads take 64 kB each, into a new buffer. */
const readBytes = 1024 * 1024;
/** Starting the launcher costs about as much as copying this much. */
const spliceAfterBytes = 8 * 1024 * 1024;
/** These processes run outside the sandbox and its limits. */
const maxSplices = 16;
let splices = 0;

/**
 * Hands the rest of a download to the launcher. When that exits, `far` resumes and sees the end of the stream. If the
 * launcher cannot start, `far` goes on copying.
 */
function splice(launcher: string, far: Socket, client: Socket): void {
  const child = attempt(() =>
    spawn(launcher, ["--splice"], { env: {}, detached: true, stdio: ["pipe", "ignore", "ignore", far, client] }),
  );
  child?.on("error", () => {});
  // Node stops reading a socket that it passes on, but what the client sends is still the host's to carry.
  client.resume();
  if (!child?.pid) return void far.resume();
  splices++;
  child.once("exit", () => splices--);
  client.once("close", () => child.kill());
  child.once("exit", (status) => (status === 0 ? far.resume() : client.destroy()));
}

/** TLS hands over all that it has decrypted, also after a request to pause, so each piece has to be copied. */
export function copyingInto(client: Socket, far: () => Socket): OnReadOpts {
  const buffer = Buffer.allocUnsafeSlow(readBytes);
  client.on("drain", () => far().resume());
  return { buffer, callback: (length) => client.write(Buffer.from(buffer.subarray(0, length))) };
}

/** Every read goes into one buffer, so the next has to wait until the client has taken all of it. */
export function readingInto(client: Socket, far: () => Socket, launcher?: string): OnReadOpts {
  const buffer = Buffer.allocUnsafeSlow(readBytes);
  let untilSplice = spliceAfterBytes;
  const goOn = (error?: Error | null): void => {
    if (error) return;
    if (!launcher || untilSplice > 0 || splices >= maxSplices) return void far().resume();
    untilSplice = Number.POSITIVE_INFINITY;
    splice(launcher, far(), client);
  };
  const callback = (length: number): boolean => {
    untilSplice -= length;
    client.write(buffer.subarray(0, length), goOn);
    return false;
  };
  return { buffer, callback };
}
