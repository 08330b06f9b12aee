// Runs a program in a network namespace with nothing but loopback. Linux only.
import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** The arguments of `spawn` that run a Node script there, with no environment but PATH and `env`. */
export function offline(script, args, env) {
  const inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", process.execPath, script, ...args];
  const options = { env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin`, ...env } };
  return ["unshare", [process.getuid() === 0 ? "-n" : "-rn", ...inside], options];
}

/** Runs a Node script there, and gives the JSON that it prints. */
export async function runOffline(script, ...args) {
  const [program, words, options] = offline(script, args);
  const { stdout } = await promisify(execFile)(program, words, { ...options, maxBuffer: 2 ** 26 });
  return JSON.parse(stdout);
}
