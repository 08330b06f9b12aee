// What the tests of landing share.
import { expect } from "vitest";
import { bash, done, world } from "../support/index.js";

export const numbered = (length, edits = {}) =>
  Array.from({ length }, (_, at) => `${edits[at + 1] ?? `line ${at + 1}`}\n`).join("");

/** A world whose user has a git identity, with `propose` for a run that is one command. */
export async function landingWorld(files, options) {
  const w = await world({ files, ...options });
  w.sh("git config user.name Owner && git config user.email owner@example.com");
  w.propose = async (command, title = "Do the task", args = []) => {
    const { result, stderr } = await w.run([bash(command), done(title)], { args });
    expect(result.status, stderr).toBe("proposal");
    return result.run_id;
  };
  w.listed = async () => JSON.parse((await w.proffer(["proposals", "--json"])).stdout);
  w.states = async () => Object.fromEntries((await w.listed()).map(({ run_id, state }) => [run_id, state]));
  /** Runs a command that has to exit with `status`, and returns all that it printed. */
  w.exits = async (status, args, more) => {
    const finished = await w.proffer(args, more);
    expect(finished.status, finished.stdout + finished.stderr).toBe(status);
    return finished.stdout + finished.stderr;
  };
  /** The files, and what git makes of them. The index's bytes may differ, since git refreshes its stat data. */
  w.state = () => [
    Object.entries(w.fingerprint()).filter(([name]) => !name.startsWith(".git/")),
    w.sh("git rev-parse HEAD; git ls-files --stage"),
  ];
  return w;
}
