// Real projects with their real toolchains and registries. `.ci/toolchains` installs the programs.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { linuxTiers, runCommands, unprivileged } from "../sandbox/settings.js";
import { createWorld, fingerprint } from "../support/index.js";
import { toolchainEnv } from "./toolchains.js";

/** An idle Gradle daemon of the user's writes to its log every ten seconds. */
const ownDaemonLog = /\/\.gradle\/daemon\/[^/]+\/daemon-\d+\.out\.log /;

/** All that is the user's: the checkout with its ignored folders, and the home folder with its caches. */
export function belongings(w) {
  const inHome = readdirSync(w.home).filter((entry) => entry !== "proffer");
  const folders = [w.repo, ...inHome.map((entry) => join(w.home, entry))];
  return folders
    .flatMap((folder) => Object.entries(fingerprint(folder)).map(([name, state]) => `${join(folder, name)} ${state}`))
    .filter((line) => !ownDaemonLog.test(line));
}

/**
 * `install` is what the user ran before, in the checkout. `source` holds `a + b`, which the tests of another package or
 * module depend on, and they fail with `failure` once it is `a - b`. `more` are other commands that have to work.
 * `env` gives the user's variables for a world, and `stop` ends the build servers that the user's own commands left.
 */
export function describeProject(name, { files, install = "true", check, source, failure, more = {}, env, stop }) {
  describe(name, () => {
    let w;
    beforeAll(async () => {
      w = await createWorld({ uid: unprivileged, files, env: toolchainEnv });
      Object.assign(w.env, env?.(w));
      w.sh(`${install} && ${check}`);
      w.commit();
    });
    afterAll(async () => {
      try {
        if (stop) w?.sh(stop);
      } finally {
        await w?.close();
      }
    });

    test.each(linuxTiers)(
      "in the %s tier its tests pass, and fail once the worktree's code is broken",
      async (tier) => {
        const before = belongings(w);
        const commands = {
          check,
          breaks: `sed -i 's/a + b/a - b - 0/' ${source}`,
          broken: check,
          fixes: `git checkout ${source}`,
          ...more,
          again: check,
        };
        const { worked, outputs, result } = await runCommands(w, commands, { env: { PROFFER_SANDBOX: tier } });
        const transcript = Object.entries(outputs).map(([step, output]) => `\n--- ${step}\n${output}`);
        expect(worked, transcript.join("")).toEqual(Object.keys(commands).filter((step) => step !== "broken"));
        expect(outputs.broken).toMatch(failure);
        expect(result.stat).toBeNull();
        expect(belongings(w)).toEqual(before);
      },
    );
  });
}
