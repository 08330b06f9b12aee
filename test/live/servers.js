import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "../support/world.js";

/** Where the servers and the model are, after installing what is missing. */
export function installed(model = "SmolLM2-360M-Instruct") {
  const folder = process.env.PROFFER_LIVE_FOLDER ?? join(homedir(), ".cache", "proffer-live");
  mkdirSync(folder, { recursive: true });
  execFileSync("sh", [join(import.meta.dirname, "install.sh"), folder, model], { stdio: "inherit" });
  return folder;
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** The flags with which llama-server and LiteLLM are told where to listen. */
export const listenOn = (port) => ["--host", "127.0.0.1", "--port", String(port)];

/**
 * Starts a server with an empty environment, and waits until `health` answers. `configure(port, home)` gives its
 * `args` and `env`, which must make it listen on that port of 127.0.0.1.
 */
export async function serve(program, health, configure) {
  const port = await freePort();
  const home = mkdtempSync(join(tmpdir(), "proffer-live-"));
  const { args, env } = configure(port, home);
  const options = { cwd: home, env: { PATH: "/usr/bin:/bin", HOME: home, ...env } };
  const child = spawn(program, args, options);
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (log += chunk));
  const url = `http://127.0.0.1:${port}`;
  const stop = async () => {
    // Ollama ends the process that holds its model only if it is given the chance.
    if (child.kill("SIGTERM")) await once(child, "exit");
    rmSync(home, { recursive: true, force: true });
  };
  await until(async () => {
    if (child.exitCode !== null) throw new Error(`${program} ended:\n${log.slice(-3000)}`);
    return (await fetch(url + health).catch(() => null))?.ok;
  }, 300_000);
  return { url, stop, options, log: () => log };
}

/** Makes a built-in provider, at this server's address, the only way in which the world reaches a model. */
export function useProvider(world, provider, settings) {
  for (const name of ["PROFFER_ENDPOINT", "PROFFER_MODEL", "PROFFER_API_KEY"]) delete world.env[name];
  world.settings({ provider: "live", providers: { live: provider }, ...settings });
  return world;
}
