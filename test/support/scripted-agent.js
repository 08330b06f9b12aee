// How a test uses acp-agent.js.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";

/**
 * Installs the agent in the world's HOME, and takes proffer's own model away. Returns the value for `--with`, to which
 * options can be added.
 */
export function installAgent(world, { keepsModel = false } = {}) {
  const outfile = join(world.home, "bin", "scripted.cjs");
  const entryPoints = [join(import.meta.dirname, "acp-agent.js")];
  buildSync({ entryPoints, outfile, bundle: true, platform: "node", banner: { js: `#!${process.execPath}` } });
  chmodSync(outfile, 0o755);
  if (!keepsModel) for (const name of ["PROFFER_MODEL", "PROFFER_API_KEY"]) delete world.env[name];
  return outfile;
}

/** A task for the agent. Each argument has the steps for one prompt: this one, then each repair. */
export const steps = (...rounds) => `Do this.\nSTEPS ${JSON.stringify(rounds)}`;

export const report = (title) => ({ say: `Title: ${title}\nStatus: done\nIt is done.` });
