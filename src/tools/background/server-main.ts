/**
 * The entry of the process that starts an MCP server in its sandbox. The first line of stdin says what to start, since
 * arguments can be read by other processes and the launcher, which is not confined, must not get the server's variables.
 * The rest of stdin goes to the server, up to a NUL byte, which closes the server's stdin.
 */

import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { codeOf } from "../../base/errors.ts";
import { keepEngineLean } from "../../base/lean-engine.ts";
import { signalGroup } from "../../base/programs.ts";
import { prepareHome } from "../../sandbox/home-mirror.ts";
import type { ServerSetup } from "../protocol.ts";

let server: ChildProcess | undefined;
let firstLine = "";

function start({ command, args, cwd, variables, home }: ServerSetup): ChildProcess {
  if (home) prepareHome(home);
  const env = { ...process.env, PWD: cwd, ...variables };
  return spawn(command, args, { cwd, env, detached: true, stdio: ["pipe", "inherit", "inherit"] })
    .on("error", (error) => {
      const cause = !existsSync(cwd)
        ? `there is no folder ${cwd}`
        : codeOf(error) === "ENOENT"
          ? "not found"
          : codeOf(error);
      process.stderr.write(`Cannot run ${command}: ${cause}.\n`, () => process.exit(127));
    })
    .on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal ?? "SIGKILL"]));
}

process.stdin
  .setEncoding("utf8")
  .on("data", (chunk: string) => {
    let text = chunk;
    if (!server) {
      firstLine += chunk;
      const end = firstLine.indexOf("\n");
      if (end < 0) return;
      server = start(JSON.parse(firstLine.slice(0, end)));
      server.stdin?.on("error", () => {});
      text = firstLine.slice(end + 1);
    }
    if (text.endsWith("\0")) server.stdin?.end(text.slice(0, -1));
    else server.stdin?.write(text);
  })
  .on("close", () => process.exit(0));

// Without a launcher, nothing else would stop the server.
process.on("exit", () => server?.pid && signalGroup(server.pid, "SIGKILL"));
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => process.exit(1));
void keepEngineLean();
