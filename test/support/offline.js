// Runs a program in a network namespace with nothing but loopback. Linux only.
import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Runs a Node script there with no environment but PATH, and gives the JSON that it prints. */
export async function runOffline(script, ...args) {
  const inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", process.execPath, script, ...args];
  const options = { env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` }, maxBuffer: 2 ** 26 };
  const { stdout } = await promisify(execFile)("unshare", [process.getuid() === 0 ? "-n" : "-rn", ...inside], options);
  return JSON.parse(stdout);
}
